"""PATH holds only stand-ins here, so the account's own service manager and crontab are out of reach."""

import contextlib
import json
import os
import plistlib
import pwd
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selftune_client import service
from selftuned.agents.host import Host
from selftuned.base.errors import SelftuneError
from selftuned.setup.checks.service import check_service
from selftuned.setup.service import crontab, units
from selftuned.setup.service.old_schedules import remove_old_schedules
from selftuned.setup.service.schedule import (
    ScheduleRequest,
    install_schedule,
    install_service,
    list_schedule,
    remove_schedule,
)
from tests.box import eventually

ODD = 'o\'brien & "co" 100% $HOME <é>\\'
OLD_BLOCK = "# BEGIN SELFTUNE\nPATH=/x\n*/30 * * * *  selftune sync\n# END SELFTUNE\n"
THEIRS = "MAILTO=me\n0 1 * * * backup # selftune too\n"


def provide(place, *programs):
    folder = place.home / "fake"
    folder.mkdir(exist_ok=True)
    for program in programs:
        (folder / program).write_text(
            f"#!{sys.executable} -IS\n{Path(__file__).with_name('fake_manager.py').read_text()}"
        )
        (folder / program).chmod(0o700)
    place.env["PATH"] = str(folder)
    return folder


def own_the_home(box):
    """In every Python process that has this HOME, it is the account's."""
    script = "import os, pwd, types\npwd.getpwuid = lambda _: types.SimpleNamespace(pw_dir=os.environ['HOME'])\n"
    (box.home / "fake/sitecustomize.py").write_text(script)
    box.env["PYTHONPATH"] = str(box.home / "fake")
    box.state.mkdir()
    (box.state / "service.env").write_text(f"PYTHONPATH={box.home / 'fake'}\n")
    (box.home / ".claude").mkdir()


@pytest.fixture
def account(bench, monkeypatch):
    monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_dir=str(bench.home)))
    bench.fake = provide(bench, "crontab")
    bench.restart()
    return bench


def pid_of(box):
    return box.json("daemon", "status")["pid"]


def is_supervised(pid):
    return service.SUPERVISED in psutil.Process(pid).environ()


@pytest.mark.parametrize("program", ["systemctl", "launchctl"])
def test_init_hands_over_and_the_manager_keeps_the_daemon(box, program):
    fake = provide(box, program)
    own_the_home(box)
    unit = Path(box.json("init")["service"]["entries"][0]["path"])
    first = pid_of(box)
    assert is_supervised(first)
    assert box.json("init")["service"]["changes"] == []
    assert pid_of(box) == first

    os.kill(first, signal.SIGKILL)
    eventually(lambda: box.log().count("is listening") == 3)
    assert is_supervised(pid_of(box))
    assert box.json("daemon", "stop")["stopped"]
    checks = {check["name"]: check for check in box.json("doctor")["checks"]}
    assert "restarts it after a crash" in checks["service"]["message"]

    box.text("uninstall")
    assert (unit.parent.exists(), pid_of(box), list((box.state / "bin").glob("*"))) == (False, None, [])
    assert (fake / "journal").read_text().count("Started") == 3


def test_a_restart_waits_for_launchd_to_let_go(box):
    provide(box, "launchctl")
    own_the_home(box)
    box.text("schedule", "--install")
    box.text("daemon", "restart")
    assert is_supervised(pid_of(box))


def test_an_upgrade_to_another_folder_replaces_the_service_once(box):
    provide(box, "systemctl")
    own_the_home(box)
    box.text("schedule", "--install")
    first = pid_of(box)
    moved = box.home / "new place"
    moved.symlink_to(sys.prefix)

    def newer(*words):
        script = "from selftune_client import locations, main; locations.build = lambda: '99.0.0.5'; main.main()"
        command = [moved / "bin/python", "-c", script, *words, "--json"]
        return json.loads(subprocess.run(command, env=box.env, capture_output=True, check=True).stdout)

    second = newer("daemon", "start")["pid"]
    assert second != first
    assert is_supervised(second)
    assert str(moved) in (box.state / "bin/selftuned").read_text()
    assert box.json("daemon", "start")["pid"] == second
    box.text("cron", "remove")
    assert not is_supervised(pid_of(box))


def test_a_refusal_is_shown_and_not_repeated_and_an_absent_manager_is_no_obstacle(box):
    fake = provide(box, "systemctl")
    own_the_home(box)
    unit = service.managers(box.home)["systemd"]
    unit.file.parent.mkdir(parents=True)
    unit.file.write_text(units.render(unit, box.state))
    for change in units.plan_launchers(box.state):
        change.apply()
    with contextlib.closing(sqlite3.connect(box.state / "selftune.db")) as theirs:
        theirs.execute("CREATE TABLE notes (text)")
    assert box.error("sessions")["code"] == "FOREIGN_DATABASE"
    box.text("daemon", "stop")
    assert (fake / "journal").read_text().count("Started") == 1

    (box.state / "selftune.db").unlink()
    (fake / "unreachable").touch()
    assert not is_supervised(box.json("daemon", "start")["pid"])
    assert "Failed to connect to bus" in box.run("doctor").stdout


@pytest.mark.parametrize("scratch", ["HOME", "SELFTUNE_CONFIG_DIR"])
def test_a_scratch_setup_never_calls_the_accounts_tools(box, scratch):
    fake = provide(box, "systemctl", "launchctl", "crontab")
    if scratch == "SELFTUNE_CONFIG_DIR":
        own_the_home(box)
        box.env[scratch] = str(box.home / "elsewhere")
    unit = service.managers(box.home)["systemd"].file
    unit.parent.mkdir(parents=True)
    unit.write_text("# Written by selftune.")
    assert "No service: HOME or SELFTUNE_CONFIG_DIR" in box.text("init", "--agent", "claude_code")
    assert box.error("schedule", "--install", "--format", "cron")["code"] == "NOT_THE_ACCOUNTS"
    assert [entry["format"] for entry in box.json("cron")["entries"]] == ["cron", "launchd", "systemd"]
    box.text("uninstall")
    assert unit.exists()
    assert not (fake / "calls").exists()


def test_the_files_carry_an_odd_path_whole(home):
    state, made = home / ODD / ".selftune", service.managers(home)
    launcher = str(state / "bin/selftuned")
    assert plistlib.loads(units.render(made["launchd"], state).encode())["ProgramArguments"] == [launcher]
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed")
    (unit := home / "selftune.service").write_text(units.render(made["systemd"], state))
    env = {"HOME": str(home), "XDG_RUNTIME_DIR": str(home), "PATH": os.environ["PATH"]}
    done = subprocess.run(["systemd-analyze", "--user", "verify", unit], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.text("ab %'\"$`;#*é", min_size=1))
def test_a_cron_line_gives_the_shell_each_word_whole(word):
    command = crontab.cron_line("", ["printf", "%s", word]).replace(" >/dev/null", " ")
    assert command.count("%") == command.count("\\%")
    assert subprocess.check_output(["/bin/sh", "-c", command.replace("\\%", "%")], text=True) == word


def test_a_launcher_whose_package_is_gone_does_not_make_the_manager_retry(home, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(home / "gone"))
    for change in units.plan_launchers(home / ODD):
        change.apply()
    codes = [subprocess.run([change.path], env=env).returncode for env in ({service.SUPERVISED: "1"}, {})]
    assert codes == [0, 1]


def test_cron_replaces_the_old_block_and_keeps_the_users_lines(account):
    table, runtime = account.fake / "table", account.runtime
    table.write_text(THEIRS + OLD_BLOCK)
    assert len(install_schedule(runtime, ScheduleRequest(dry_run=True)).changes) == 2
    assert table.read_text() == THEIRS + OLD_BLOCK
    line = install_schedule(runtime, ScheduleRequest()).entries[0].content
    assert "/bin/selftune run --due" in line
    assert install_schedule(runtime, ScheduleRequest(format="cron")).changes == []
    assert table.read_text() == THEIRS + line
    assert [entry.content for entry in list_schedule(runtime, ScheduleRequest()).entries] == [line]
    assert next(check_service(runtime)).status == "pass"
    remove_schedule(runtime, ScheduleRequest())
    assert table.read_text() == THEIRS
    assert next(check_service(runtime)).status == "warn"


def test_a_crontab_that_is_not_utf8_is_left_alone(account):
    (account.fake / "table").write_bytes(b"# caf\xe9\n")
    with pytest.raises(SelftuneError, match="not UTF-8"):
        install_schedule(account.runtime, ScheduleRequest(format="cron"))
    assert (account.fake / "table").read_bytes() == b"# caf\xe9\n"


def test_with_no_manager_init_says_so_and_a_failed_install_leaves_no_unit(account):
    assert "no systemd user manager or launchd here" in install_service(account.runtime).notes[0]
    with pytest.raises(SelftuneError, match="`systemctl` is missing"):
        install_schedule(account.runtime, ScheduleRequest(format="systemd"))
    assert not (account.home / ".config").exists()


def test_the_shells_keys_are_named_and_never_copied(account):
    account.env["ANTHROPIC_API_KEY"] = "made-up"
    account.restart()
    assert "ANTHROPIC_API_KEY" in install_schedule(account.runtime, ScheduleRequest()).notes[0]
    assert not any(b"made-up" in path.read_bytes() for path in account.state.rglob("*") if path.is_file())


def test_the_originals_timers_and_plists_go_and_other_files_stay(account):
    provide(account, "systemctl", "launchctl")
    old = [".config/systemd/user/selftune-sync.timer", "Library/LaunchAgents/com.selftune.orchestrate.plist"]
    for name in [*old, ".config/systemd/user/selftune-mine.timer"]:
        (account.home / name).parent.mkdir(parents=True, exist_ok=True)
        (account.home / name).touch()
    assert remove_old_schedules(Host(account.env), account.home / "scratch").removed == []
    assert remove_old_schedules(Host(account.env), account.state).removed == [str(account.home / it) for it in old]
    assert [path.name for path in account.home.glob("*/**/*selftune[-.][a-z]*.[tp]*")] == ["selftune-mine.timer"]
    assert "disable --now selftune-sync.timer" in (account.fake / "calls").read_text()


OPENCLAW = """
import json, pathlib, sys
path = pathlib.Path(sys.argv[0]).with_name("jobs.json")
jobs, verb = json.loads(path.read_text()), sys.argv[2]
given = dict(word[2:].split("=", 1) for word in sys.argv if "=" in word)
if verb == "add":
    jobs.append({"id": "new", "declarationKey": given["declaration-key"], "schedule": {"expr": given["cron"]},
                 "payload": {"argv": json.loads(given["command-argv"])}})
path.write_text(json.dumps([job for job in jobs if verb != "rm" or job["id"] != sys.argv[3]]))
print(json.dumps({"jobs": jobs, "created": True, "removed": True}))
"""


def test_an_openclaw_job_replaces_the_originals_and_is_found_again(account):
    (account.home / ".openclaw").mkdir()
    (account.fake / "openclaw").write_text(f"#!{sys.executable} -IS{OPENCLAW}")
    (account.fake / "openclaw").chmod(0o700)
    theirs = [{"id": "1", "name": "selftune-mine"}, {"id": "2", "name": "news"}]
    (jobs := account.fake / "jobs.json").write_text(json.dumps([*theirs, {"id": "3", "name": "selftune-sync"}]))
    done = install_schedule(account.runtime, ScheduleRequest(platform="openclaw"))
    assert [change.action for change in done.changes] == ["create", "remove"]
    assert list_schedule(account.runtime, ScheduleRequest()).entries == done.entries
    remove_schedule(account.runtime, ScheduleRequest())
    assert json.loads(jobs.read_text()) == theirs


def test_the_next_step_fits_a_dry_run_and_a_removal(box):
    assert "Next: selftune pi install  to do it" in (preview := box.text("pi", "install", "--dry-run"))
    assert "/reload" not in preview
    box.text("pi", "install")
    assert "Next: selftune pi install --uninstall" in box.text("pi", "install", "--uninstall", "--dry-run")
    assert "doctor" not in box.text("pi", "install", "--uninstall")


def test_init_for_one_agent_names_only_its_payer(box):
    provide(box, "claude", "codex")
    assert len(box.json("init", "--no-service")["bill"]["billed_to"]) == 2
    assert len(box.json("init", "--no-service", "--agent", "codex")["bill"]["billed_to"]) == 1
