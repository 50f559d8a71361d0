import json
import socket
import tempfile
from pathlib import Path

import pytest

from selftuned.agents.codex.hooks import CodexHooks
from selftuned.agents.protocol import Relay
from selftuned.base.bundled import bundled
from tests.agents.listener import HINT, REASON, listening
from tests.programs import codex
from tests.standin import Edit, Shell

HEADER = "---\nname: slides\ndescription: Make decks.\n---\n"
THEIRS = '{\n    "hooks": {\n        "Stop": [{"hooks": [{"type": "command", "command": "true"}]}]\n    }\n}\n'


class WithRelay(CodexHooks):
    def install(self, relay):
        return super().install(Relay(bundled("hooks/selftune-relay"), relay.socket))


def install(agent, address="/nowhere/socket"):
    changes = WithRelay(agent.hooks.setup).install(Relay(Path(), Path(address)))
    for change in changes:
        change.apply()
    return changes


def parse(agent, **fields):
    return agent.hooks.parse(json.dumps({"session_id": "s", "turn_id": "t", "cwd": "/work", **fields}).encode(), 1.0)


def test_install_appends_once_and_uninstall_restores_the_bytes(agent, home):
    agent.hooks.path.write_text(THEIRS)
    install(agent)
    assert json.loads(agent.hooks.path.read_text())["hooks"]["Stop"][0]["hooks"][0]["command"] == "true"
    assert not any(change.needed for change in install(agent))
    assert [path.name for path in (home / ".codex").iterdir()] == ["hooks.json"]
    for change in agent.hooks.uninstall():
        change.apply()
    assert agent.hooks.path.read_text() == THEIRS


@pytest.mark.parametrize(
    ("command", "response", "names"),
    [
        ("head -50 skills/pptx/SKILL.md", HEADER, ["slides"]),
        ("cat skills/a/SKILL.md skills/b/SKILL.md", HEADER * 2, ["a", "b"]),
        ("cat ~/.codex/plugins/cache/acme/office/1.0/skills/pptx/SKILL.md", HEADER, ["office:slides"]),
        ("cat skills/pptx/SKILL.md", "cat: skills/pptx/SKILL.md: No such file or directory", []),
        ("grep description skills/pptx/SKILL.md", "description: Make decks.", []),
    ],
)
def test_only_a_read_that_succeeded_is_a_use(agent, command, response, names):
    event = parse(agent, tool_name="Bash", tool_input={"command": command}, tool_response=response)
    assert [use.name for use in (event.uses if event else [])] == names


def test_machine_text_and_a_subagents_task_are_not_prompts(agent):
    assert parse(agent, prompt="<hook_prompt hook_run_id='1'>Go on.</hook_prompt>").prompt is None
    assert parse(agent, prompt="draft the notes", agent_id="child").prompt is None
    assert parse(agent, prompt="<b>bold</b> is not rendered").prompt.text == "<b>bold</b> is not rendered"


@pytest.mark.agent
def test_each_obstacle_is_found_by_asking_codex(real, home):
    assert "selftune codex install" in real.hooks.obstacle()
    install(real)
    assert "until you trust them" in real.hooks.obstacle()

    with (home / ".codex/config.toml").open("a") as config:  # what the user's "yes" in Codex writes
        for hook in real.hooks.ask_codex(real.hooks.setup.program())["hooks"]:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
    assert real.hooks.obstacle() is None

    install(real, "/another/socket")
    assert "until you trust them" in real.hooks.obstacle()
    real.hooks.path.write_text(real.hooks.path.read_text().replace("{", '{"_readme": "",', 1))
    assert "_readme" in real.hooks.obstacle()


@pytest.mark.agent
def test_a_guard_stops_a_patch_and_a_shell_edit_but_no_other_file(real, home, add_skill, model_server):
    guarded, free = add_skill("project/guarded"), add_skill("project/free")
    edits = [
        Edit(guarded, "Steps.", "New."),
        Shell("sed -i s/Steps/New/ guarded/SKILL.md"),
        Edit(free, "Steps.", "New."),
    ]
    model_server.script("reword", *edits)

    with listening(WithRelay(real.hooks.setup)) as events:
        codex.run(home, model_server.url, "reword both", home / "project")

    assert ("Steps." in guarded.read_text(), "New." in free.read_text()) == (True, True)
    assert [event.moment for event in events] == ["prompt", *["before_edit"] * 3, "stop"]
    assert [REASON.rstrip(".") in result for result in model_server.requests[-1].results] == [True, True, False]
    assert HINT in model_server.requests[0].texts


@pytest.mark.agent
@pytest.mark.parametrize("daemon", ["dead", "hung"])
def test_a_daemon_that_does_not_answer_harms_nothing(real, home, add_skill, model_server, daemon):
    skill = add_skill("project/guarded")
    model_server.script("reword", Edit(skill, "Steps.", "New."))
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as silent:
        silent.bind(f"{folder}/s")
        if daemon == "hung":
            silent.listen()
        install(real, f"{folder}/s")
        assert codex.run(home, model_server.url, "reword it", home / "project").code == 0
    assert "New." in skill.read_text()
