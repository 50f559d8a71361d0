import json
import socket
import tempfile
from pathlib import Path

import psutil
import pytest

from selftuned.agents.cline.adapter import build
from selftuned.agents.host import Host
from tests.agents.listener import HINT, REASON, install, listening
from tests.agents.timeline import Timeline
from tests.programs import cline, execute
from tests.standin import Edit, Load, Read, Shell, Tool, Write

SKILL = "---\nname: {}\ndescription: Unrelated\n---\nSteps.\n"


@pytest.fixture
def agent(home, model_server):
    cline.configure(home, model_server.url)
    for name in ("pptx", "notes", "guarded"):
        (home / cline.SKILLS / name).mkdir(parents=True)
        (home / cline.SKILLS / name / "SKILL.md").write_text(SKILL.format(name))
    yield build(Host({"HOME": str(home)}))
    homes = [(process.info["environ"] or {}).get("HOME") for process in psutil.process_iter(["environ"])]
    assert str(home) not in homes, "the hub daemon outlived its run"


@pytest.mark.agent
@pytest.mark.slow
def test_the_plugin_and_the_session_files_tell_the_same_story(agent, home, model_server):
    guarded = home / cline.SKILLS / "guarded/SKILL.md"
    delegate = Tool("spawn_agent", {"systemPrompt": "Help", "task": "subtask"})
    reads = Read(guarded), Read(home / "absent/SKILL.md")
    attempts = Edit("guarded/SKILL.md", "Steps", "None"), Shell(f"rm {guarded}")
    model_server.script("first", Load("absent"), Load("pptx"), Load("notes"), *reads, *attempts, delegate)
    model_server.script("subtask", Read(home / cline.SKILLS / "notes/SKILL.md"))
    execute(["git", "init"], {"HOME": str(home)}, home)
    with listening(agent.hooks) as events:
        cline.run(home, model_server.url, "/pptx first thing", home / cline.SKILLS)
    seen = Timeline(agent.history).sync()
    prompts = [(it.prompt.session, it.prompt.text, it.prompt.turn) for it in events if it.prompt]
    uses = [(use.session, use.name, use.mode, use.turn) for event in events for use in event.uses]
    assert seen.texts == ["/pptx first thing"]
    assert sorted(seen.loads) == [("guarded", "read"), ("notes", "model"), ("notes", "read"), ("pptx", "user")]
    assert prompts == [(it.session, it.text, it.turn) for it in seen.prompts.values()]
    assert sorted(uses) == sorted((use.session, use.name, use.mode, use.turn) for use in seen.uses.values())
    assert [event.session for event in events if event.moment == "stop"] == list(seen.sessions)
    assert sum(REASON in result for result in model_server.requests[-1].results) == 2
    assert [event.edits for event in events if event.edits] == [[str(guarded)]] * 2
    assert guarded.read_text() == SKILL.format("guarded")
    assert HINT in json.dumps(model_server.requests[0].body)


@pytest.mark.agent
@pytest.mark.slow
@pytest.mark.parametrize("daemon", ["dead", "hung"])
def test_a_daemon_that_does_not_answer_harms_nothing(agent, home, model_server, daemon):
    model_server.script("go on", Load("pptx"), Write(home / "made.txt", "x"))
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as silent:
        silent.bind(f"{folder}/s")
        if daemon == "hung":
            silent.listen(32)
        install(agent.hooks, Path(folder, "s"))
        finished = cline.run(home, model_server.url, "go on", home)
    assert (finished.code, (home / "made.txt").read_text()) == (0, "x")


def test_a_plugin_that_was_turned_off_is_an_obstacle(home):
    settings = home / "settings.json"
    hooks = build(Host({"HOME": str(home), "CLINE_GLOBAL_SETTINGS_PATH": str(settings)})).hooks
    assert hooks.obstacle() is None
    settings.write_text(json.dumps({"disabledPlugins": [str(home / ".cline/plugins/selftune.js")]}))
    assert "disabledPlugins" in hooks.obstacle()
