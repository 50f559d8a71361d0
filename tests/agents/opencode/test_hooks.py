import json
import socket
import tempfile
from pathlib import Path

import pytest

from selftuned.agents.host import Host
from selftuned.agents.opencode.adapter import build
from tests.agents.listener import HINT, REASON, install, listening
from tests.agents.timeline import Timeline
from tests.programs import opencode
from tests.standin import Edit, Load, Read, Shell, Tool, Write

pytestmark = pytest.mark.agent

SKILL = "---\nname: {}\ndescription: Unrelated\n---\nSteps.\n"


@pytest.fixture
def agent(home, model_server):
    opencode.configure(home, model_server.url)
    for name in ("pptx", "guarded"):
        (home / ".opencode/skills" / name).mkdir(parents=True)
        (home / ".opencode/skills" / name / "SKILL.md").write_text(SKILL.format(name))
    return build(Host({"HOME": str(home)}))


def test_the_plugin_and_the_database_tell_the_same_story(agent, home, model_server):
    guarded = home / ".opencode/skills/guarded/SKILL.md"
    delegate = Tool("task", {"description": "Help", "prompt": "subtask", "subagent_type": "general"})
    attempts = Edit(guarded, "Steps", "None"), Write(guarded, ""), Shell(f"rm {guarded}")
    model_server.script("first", Load("absent"), Read(guarded), *attempts, delegate)
    model_server.script("subtask", Load("pptx"))
    patch = f"*** Begin Patch\n*** Delete File: {guarded.relative_to(home)}\n*** End Patch"
    model_server.script("second", Load("pptx"), Tool("apply_patch", {"patchText": patch}))
    with listening(agent.hooks) as events:
        opencode.run(home, model_server.url, "first thing", home)
        refusals = model_server.requests[-1].results.count(REASON)
        opencode.run(
            home, model_server.url, "", home, "-c", "--fork", "-m", "standin/gpt-5", "--command", "pptx", "second"
        )
    seen = Timeline(agent.history).sync()
    prompts = [(it.prompt.session, it.prompt.text, it.prompt.turn) for it in events if it.prompt]
    uses = [(use.session, use.name, use.mode, use.path) for event in events for use in event.uses]
    assert seen.texts == ["first thing", "/pptx second"]
    assert sorted(seen.loads) == [("guarded", "read"), ("pptx", "model"), ("pptx", "user")]
    assert prompts == [(it.session, it.text, it.turn) for it in seen.prompts.values()]
    assert sorted(uses) == sorted((use.session, use.name, use.mode, use.path) for use in seen.uses.values())
    assert [event.session for event in events if event.moment == "stop"] == list(seen.sessions)
    assert (refusals, model_server.requests[-1].results[-1]) == (3, REASON)
    assert guarded.read_text() == SKILL.format("guarded")
    assert HINT in json.dumps(model_server.requests[0].body)


@pytest.mark.parametrize("daemon", ["dead", "hung"])
def test_a_daemon_that_does_not_answer_harms_nothing(agent, home, model_server, daemon):
    model_server.script("go", Load("pptx"), Write(home / "made.txt", "x"))
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as silent:
        silent.bind(f"{folder}/s")
        if daemon == "hung":
            silent.listen(32)
        install(agent.hooks, Path(folder, "s"))
        finished = opencode.run(home, model_server.url, "go", home)
    assert (finished.code, finished.stderr, (home / "made.txt").read_text()) == (0, "", "x")
