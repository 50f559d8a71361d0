import json
import socket
import tempfile
from pathlib import Path

import pytest

from selftuned.agents.host import Host
from selftuned.agents.pi.adapter import build
from tests.agents.listener import HINT, REASON, install, listening
from tests.agents.pi.sessions import Reader, write_skill
from tests.programs import pi
from tests.standin import Edit, Load, Read, Shell, Write


@pytest.fixture
def agent(home):
    return build(Host({"HOME": str(home)}))


@pytest.mark.agent
def test_hooks_agree_with_the_transcript_and_a_guard_stops_edits(home, agent, model_server, tmp_path):
    pi.configure(home, model_server.url)
    deck = write_skill(home / pi.SKILLS / "folder", name="deck")
    guarded = write_skill(home / pi.SKILLS / "guarded")
    before = guarded.read_bytes()
    edits = Edit(guarded, "steps", "leaps"), Write(guarded, "gone"), Shell(f"echo gone > {guarded}")
    model_server.script("quarter", Load("deck"), Read(deck), Read("absent/SKILL.md"), *edits, Write("free.txt", "ok"))
    model_server.script("again", Read(deck))
    with listening(agent.hooks) as events:
        pi.run(home, model_server.url, "show the quarter", tmp_path, "--", "", "/skill:deck  again")
    found = Reader(agent.history).sync()
    assert found.loads() == [("deck", "read", "show the quarter"), ("deck", "user", "/skill:deck again")]
    assert [(it.session, it.prompt.text) for it in events if it.prompt] == [
        (it.session, it.text) for it in found.prompts
    ]
    assert {use.key if use.mode == "read" else use.name for it in events for use in it.uses} == {
        found.uses[0].key,
        "deck",
    }
    assert [event.moment for event in events].count("stop") == 2
    assert HINT in model_server.requests[0].texts
    assert max((request.results for request in model_server.requests), key=len)[3:6] == [REASON] * 3
    assert (guarded.read_bytes(), (tmp_path / "free.txt").read_text()) == (before, "ok")


@pytest.mark.agent
@pytest.mark.parametrize("daemon", ["dead", "hung"])
def test_pi_carries_on_without_the_daemon(home, agent, model_server, tmp_path, daemon):
    pi.configure(home, model_server.url)
    model_server.script("note", Write("note.txt", "ok"))
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as silent:
        silent.bind(f"{folder}/s")
        if daemon == "hung":
            silent.listen()
        install(agent.hooks, Path(folder, "s"))
        done = pi.run(home, model_server.url, "a note", tmp_path)
    assert (done.code, done.stderr, (tmp_path / "note.txt").read_text()) == (0, "", "ok")


@pytest.mark.parametrize("file", [None, "/h/sessions/--work--/run/child/a.jsonl"])
def test_unsaved_sessions_and_subagents_are_guarded_but_not_recorded(agent, file):
    def parse(**fields):
        return agent.hooks.parse(json.dumps({"at": 1, "session": "s", "cwd": "/w", "file": file, **fields}).encode(), 1)

    assert parse(moment="prompt", prompt="a task") is None
    assert parse(moment="before_edit", call={"name": "write", "arguments": {"path": "a"}}).edits == ["/w/a"]
