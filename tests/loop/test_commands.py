"""Terminal sessions with the real command and daemon."""

import os
import pty
import select
import subprocess
import sys

import psutil
import pytest

from tests.box import eventually
from tests.loop import topics

# Makes its terminal the controlling one, as a shell would, so that the Ctrl-C key raises SIGINT.
# A test run that was started in the background ignores that signal, and would pass this on.
ON_TERMINAL = (
    "import os, signal, sys; os.login_tty(0); signal.signal(signal.SIGINT, signal.SIG_DFL); "
    "os.execv(sys.argv[1], sys.argv[1:])"
)


def set_up(box, backend):
    box.add_skill("pptx", topics.vague("pptx"), topics.body("pptx"))
    box.state.mkdir(mode=0o700)
    (box.state / "config.toml").write_text(f"[loop]\nautonomy = true\n[models]\n{backend}\n")


def get(box, path):
    with box.http() as client:
        return client.get(path).json()


def press_ctrl_c(box, words, once_shown):
    """The exit code, and all that the terminal showed."""
    terminal, other_end = pty.openpty()
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
    command = subprocess.Popen(
        [sys.executable, "-c", ON_TERMINAL, box.program, *words], env=box.env | {"TERM": "xterm"}, **ends
    )
    shown = bytearray()

    def screen():
        while select.select([terminal], [], [], 0)[0]:
            shown.extend(os.read(terminal, 65536))
        return shown.decode(errors="replace")

    eventually(lambda: once_shown(screen()), 60)
    os.write(terminal, b"\x03")
    eventually(lambda: screen() and command.poll() is not None)
    outcome = command.returncode, screen()
    os.close(terminal)
    os.close(other_end)
    return outcome


def test_run_runs_pause_and_resume(box, model_server):
    set_up(box, f'backend = "openai"\nurl = "{model_server.url}/v1"')
    for prompt in topics.prompts("pptx", 4):
        box.add_session([prompt])
    assert box.error("run", "--skill", "ppt")["suggestion"] == "Did you mean pptx?"
    assert box.error("run", "--max-skills", "-1")["code"] == "INVALID_FLAG"
    assert box.text("orchestrate").startswith("Improved pptx.")
    assert "deployed" in box.text("runs")
    assert "4 of 4 prompts went wrong" in box.text("runs", 1)
    assert "paused" in box.text("pause")
    assert "paused" in box.text("status")
    assert "run" not in [task["name"] for task in box.json("run", "--due")["tasks"] if task["job_id"]]
    assert "may spend" in box.text("resume")
    assert "run" in [task["name"] for task in box.json("run", "--due")["tasks"] if task["job_id"]]


@pytest.mark.parametrize("following", [False, True])
def test_ctrl_c_cancels_your_own_command_but_not_a_job_that_you_follow(box, following):
    marker = box.home / "pid"
    set_up(box, f'backend = "command"\ncommand = ["sh", "-c", "echo $$ > {marker}; exec sleep 600"]')
    for prompt in topics.prompts("pptx", 4):
        box.add_session([prompt])
    box.text("sync")
    words = ["run"]
    if following:
        (job_id,) = [task["job_id"] for task in box.json("run", "--due")["tasks"] if task["name"] == "run"]
        words = ["jobs", "follow", str(job_id)]
    code, screen = press_ctrl_c(box, words, lambda screen: "%" in screen and marker.exists() and marker.read_text())
    assert (code, "Traceback" in screen) == (130, False)
    assert screen.rindex("\x1b[?25h") > screen.rindex("\x1b[?25l")  # the cursor is back
    if following:
        assert get(box, f"/jobs/{job_id}")["state"] == "running"
        assert "was cancelled" in box.text("jobs", "cancel", job_id)
    assert [job["state"] for job in get(box, "/jobs")["jobs"] if job["kind"] == "orchestrate"] == ["cancelled"]
    assert not psutil.pid_exists(int(marker.read_text()))


def test_500_stops_hold_the_cap_across_a_restart(box, model_server):
    set_up(box, f'backend = "openai"\nurl = "{model_server.url}/v1"\n[budget]\ndaily_calls = 40')
    for name in list(topics.TOPICS)[1:]:
        box.add_skill(name, topics.vague(name), topics.body(name))
    for life, names in enumerate((list(topics.TOPICS)[:5], list(topics.TOPICS)[5:]), start=1):
        box.text("daemon", "restart")
        for name in names:
            box.add_session([*topics.prompts(name, 1), f"why didn't you use the {name} skill?"], hours_ago=0.01)
        box.json("sync")
        assert len(get(box, "/runs?all=true")["runs"]) == life - 1  # not before the turn has ended
        with box.http() as client:
            for _ in range(250):
                client.post("/hooks/claude_code", json={"hook_event_name": "Stop", "session_id": "s", "cwd": "/"})
        eventually(lambda: len(get(box, "/runs?all=true")["runs"]) == life, 60)  # noqa: B023
    assert [job["kind"] for job in get(box, "/jobs")["jobs"]].count("orchestrate") == 2
    assert 0 < len(model_server.requests) <= 40


@pytest.mark.parametrize("folder", [".local/bin", ".nvm/versions/node/v22.1.0/bin"])
def test_a_daemon_with_a_bare_path_finds_the_agent_and_its_node(box, folder):
    programs = {"claude": "#!/usr/bin/env node\n", "node": f"#!/bin/sh\ntouch {box.home}/ran\n"}
    (box.home / folder).mkdir(parents=True)
    for name, text in programs.items():
        (box.home / folder / name).write_text(text)
        (box.home / folder / name).chmod(0o700)
    set_up(box, "")
    for prompt in topics.prompts("pptx", 4):
        box.add_session([prompt])
    assert box.json("run")["llmCalls"]
    assert (box.home / "ran").exists()
