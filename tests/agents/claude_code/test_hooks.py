import json
import socket
import tempfile
from pathlib import Path

import pytest

from selftuned.agents.protocol import Relay
from tests.agents import listener
from tests.programs import claude_code
from tests.standin import Load, Read, Say, Write

RELAY = Relay(Path("/my home/bin/selftune-relay"), Path("/my home/socket"))


def parse(agent, **payload):
    return agent.hooks.parse(json.dumps({"session_id": "s1", "cwd": "/app", **payload}).encode(), 1.0)


def test_install_replaces_the_typescript_hooks_and_keeps_the_users(agent, put):
    commands = [
        "node /p/bin/run-hook.cjs /p/cli/selftune/hooks/session-stop.ts",
        "say done",
        "npx selftune hook skill-eval",
    ]
    handlers = [{"type": "command", "command": command} for command in commands]
    path = put(".claude/settings.json", {"hooks": {"Stop": [{"hooks": handlers}, {"hooks": handlers[:1]}]}})

    agent.hooks.install(RELAY)[0].apply()

    theirs, ours = json.loads(path.read_text())["hooks"]["Stop"]
    assert theirs == {"hooks": [handlers[1]]}
    assert [ours["hooks"][0][key] for key in ("command", "args")] == [
        str(RELAY.program),
        ["/my home/socket", "claude_code"],
    ]


def test_hooks_that_are_turned_off_are_an_obstacle(agent, put):
    assert agent.hooks.obstacle() is None
    put(".claude/settings.json", {"disableAllHooks": True})
    assert "disableAllHooks" in agent.hooks.obstacle()


def test_payloads_written_by_hand_need_no_event_name(agent):
    assert parse(agent, user_prompt="/pptx a deck").prompt.text == "/pptx a deck"
    assert parse(agent, tool_name="Edit", tool_input={"file_path": "a/SKILL.md"}).edits == ["/app/a/SKILL.md"]
    assert parse(agent, tool_name="Read", tool_input={"file_path": "/a/SKILL.md"}).uses[0].name == "a"
    assert parse(agent, tool_name="Read", tool_input={"file_path": "/a/notes.md"}) is None
    assert parse(agent).moment == "stop"


@pytest.mark.parametrize(
    "payload", [{"prompt": "<task-notification>"}, {"prompt": "/init"}, {"prompt": "a", "agent_id": "1"}]
)
def test_machine_text_is_never_a_prompt(agent, payload):
    assert parse(agent, hook_event_name="UserPromptSubmit", **payload).prompt is None


def test_two_prompts_of_one_turn_have_their_own_keys(agent):
    assert len({parse(agent, prompt=text, prompt_id="p1").prompt.key for text in ("a", "b", "a")}) == 2


def test_a_reply_never_makes_a_finished_turn_go_on(agent):
    assert json.loads(agent.hooks.reply(parse(agent, prompt="a"), "user", "model")) == {
        "systemMessage": "user",
        "hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": "model"},
    }
    assert agent.hooks.reply(parse(agent), "", "model") == b""


@pytest.mark.agent
def test_the_programs_hooks_and_transcripts_agree(agent, put, home, model_server):
    relay = put("my bin/selftune-relay", '#!/bin/sh\ncat > "$1.$$"\n')
    relay.chmod(0o700)
    notes = put(".claude/skills/notes/SKILL.md", "---\nname: jot\ndescription: x\n---\n")
    claude_code.configure(home, model_server.url)
    agent.hooks.install(Relay(relay, home / "payload"))[0].apply()
    model_server.script("first", Load("absent"), Load("notes"), Read(notes), Write(home / "out", "x"), Say("Fine."))
    for prompt in ("first", "/jot   second"):
        claude_code.run(home, model_server.url, prompt, home)

    events = [agent.hooks.parse(path.read_bytes(), 0) for path in home.glob("payload.*")]
    batches = [agent.history.read(source, b"") for source in agent.history.sources()]

    prompts = sorted((p.text, p.session, p.turn) for batch in batches for p in batch.prompts)
    assert [prompt[0] for prompt in prompts] == ["/notes second", "first"]
    assert sorted((p.text, p.session, p.turn) for event in events if (p := event.prompt)) == prompts
    by_hook, by_sync = (
        sorted((u.mode, u.name, u.turn) for part in parts for u in part.uses) for parts in (events, batches)
    )
    assert by_hook == by_sync
    assert [use[0] for use in by_hook] == ["model", "read", "user"]
    assert [path for event in events for path in event.edits] == [str(home / "out")]
    assert sum(event.moment == "stop" for event in events) == 2


@pytest.mark.agent
def test_a_guard_stops_an_edit_and_a_hint_reaches_the_model(agent, home, model_server):
    claude_code.configure(home, model_server.url)
    model_server.script("edit", Write(home / "guarded/SKILL.md", "x"), Write(home / "free/SKILL.md", "x"))

    with listener.listening(agent.hooks):
        claude_code.run(home, model_server.url, "edit", home)

    assert [path.parent.name for path in home.glob("*/SKILL.md")] == ["free"]
    assert listener.REASON in model_server.requests[-1].results[0]
    assert any(listener.HINT in text for text in model_server.requests[0].texts)


@pytest.mark.agent
@pytest.mark.parametrize("is_hung", [False, True])
def test_a_dead_or_hung_daemon_harms_nothing(agent, home, model_server, is_hung):
    claude_code.configure(home, model_server.url)
    model_server.script("edit", Write(home / "out", "x"))
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as daemon:
        daemon.bind(f"{folder}/s")
        if is_hung:
            daemon.listen()
        listener.install(agent.hooks, Path(folder, "s"))
        done = claude_code.run(home, model_server.url, "edit", home)

    assert (done.code, done.stderr, (home / "out").read_text()) == (0, "", "x")
