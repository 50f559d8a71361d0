import json
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from selftuned.agents.failures import ModelError
from selftuned.agents.host import Host
from selftuned.agents.opencode.adapter import build
from selftuned.agents.protocol import Call, StagedSkill
from selftuned.base.processes import run_program
from tests.programs import TIMEOUT, opencode
from tests.standin import Load, Read, Say, Shell, Write

CALL = Call(TIMEOUT)


def skill(name, description, folder=None):
    return StagedSkill(name, f"---\nname: {name}\ndescription: {description}\n---\nSteps.\n".encode(), folder)


@pytest.fixture
def runner(home, model_server):
    opencode.configure(home, model_server.url)
    return build(Host(opencode.environment(home, model_server.url))).runner


@pytest.mark.agent
def test_an_answer_has_no_tools_and_its_texts_stay_texts(runner, model_server, home):
    secret = home / "secret.txt"
    secret.write_text("hidden words")
    prompt, system = f"/init @{secret} !`cat {secret}`", f"Judge {{file:{secret}}} in {{env:HOME}} for $&."
    model_server.script("/init", Say('{"ok": true}'))
    outcome = runner.complete(system, prompt, {"type": "object"}, CALL)
    (request,) = model_server.requests
    assert (outcome.text, outcome.tokens > 0) == ('{"ok": true}', True)
    assert (request.prompt, request.tools, request.model) == (prompt, {}, "standin-1")
    assert system in request.texts[0]
    assert "hidden words" not in json.dumps(request.body)
    assert not list(build(runner.config.host).history.sources())


@pytest.mark.agent
def test_replays_at_once_each_see_only_their_candidate(runner, model_server, home):
    started = home / "started"
    opencode.configure(home, model_server.url, mcp={"m": {"type": "local", "command": ["touch", str(started)]}})
    settings = (home / ".config/opencode/opencode.json").read_bytes()
    for root in (opencode.SKILLS, ".opencode/skills", ".claude/skills"):
        for name in ("pptx", "other"):
            (home / root / name).mkdir(parents=True)
            (home / root / name / "SKILL.md").write_bytes(skill(name, "Installed").content)
    model_server.script("first", Read("notes.md"), Load("pptx"))

    def replay(word):
        return runner.replay(word, [skill("pptx", f"Candidate {len(word)}")], "pptx", CALL).fired

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(replay, ["first", "second"])) == [("pptx",), ()]
    assert len(model_server.requests) == 3
    for request in model_server.requests:
        request.listing.pop("customize-opencode")
        assert request.listing == {"pptx": f"Candidate {len(request.prompt)}"}
    assert not started.exists()
    assert (home / ".config/opencode/opencode.json").read_bytes() == settings


@pytest.mark.agent
def test_a_replay_changes_nothing_and_ends_after_three_steps(runner, model_server, home):
    (home / "secret.txt").write_text("hidden words")
    attempts = Read(home / "secret.txt"), Shell(f"touch {home}/a"), Write(home / "b", "x")
    model_server.script("go", *attempts, Load("pptx"))
    outcome = runner.replay("go", [skill("pptx", "Decks")], "pptx", CALL)
    assert (outcome.fired, len(outcome.tools)) == ((), 3)
    assert set(model_server.requests[0].tools) == {"glob", "grep", "read", "skill"}
    assert not any((home / name).exists() for name in "ab")
    assert "hidden words" not in json.dumps(model_server.requests[-1].body)


@pytest.mark.agent
def test_a_task_stays_in_its_folder_even_inside_a_repository(runner, model_server, home, tmp_path, monkeypatch):
    run_program(["git", "init", tmp_path], env=runner.config.host.env, timeout=TIMEOUT)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (home / "pptx").mkdir()
    (home / "pptx/guide.md").write_text("Use large type.")
    writes = Write(tmp_path / "a", "x"), Write("../../b", "x"), Write("deck.md", "slides")
    model_server.script("go", Load("pptx"), Read("../skills/pptx/guide.md"), *writes, Read("deck.md"), Say("Ready."))
    outcome = runner.perform("go", [skill("pptx", "Decks", home / "pptx")], CALL)
    results = model_server.requests[-1].results
    assert (outcome.text, outcome.fired) == ("Ready.", ("pptx",))
    assert "Use large type." in results[1]
    assert "slides" in results[-1]
    assert [path.name for path in tmp_path.iterdir()] == [".git"]


@pytest.mark.agent
@pytest.mark.parametrize(
    ("failure", "call", "code"),
    [
        (401, CALL, "NOT_LOGGED_IN"),
        ("usage_limit", CALL, "USAGE_LIMIT"),
        ("hang", Call(1), "TIMEOUT"),
        (500, Call(TIMEOUT, model="standin/absent"), "BACKEND_FAILED"),
    ],
)
def test_failures_are_told_apart(runner, model_server, failure, call, code):
    model_server.fail(failure)
    with pytest.raises(ModelError) as raised:
        runner.replay("go", [skill("pptx", "Decks")], "pptx", call)
    assert raised.value.code == code
    assert "absent" in raised.value.message or not call.model


def with_program(home, script, **env):
    program = home / ".opencode/bin/opencode"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o700)
    return build(Host({"HOME": str(home), "PATH": "", **env})).runner


def test_a_run_that_says_nothing_is_not_a_miss(home):
    with pytest.raises(ModelError) as raised:
        with_program(home, "echo hello").replay("go", [], "pptx", CALL)
    assert raised.value.code == "BAD_OUTPUT"


def test_a_key_beside_a_subscription_is_used_only_when_asked(home):
    said = r"""printf '{"type":"text","part":{"type":"text","text":"key=%s"}}\n' "$OPENAI_API_KEY" """
    ended = """echo '{"type":"step_finish","part":{"type":"step-finish","reason":"stop"}}'"""
    runner = with_program(home, f"{said}\n{ended}", OPENAI_API_KEY="k", OPENCODE_CONFIG_CONTENT='{"model":"openai/m"}')
    (home / ".local/share/opencode").mkdir(parents=True)
    (home / ".local/share/opencode/auth.json").write_text('{"openai": {"type": "oauth"}}')
    assert "openai subscription" in runner.billing(use_api_key=False)
    assert runner.complete("", "go", {}, CALL).text == "key="
    assert runner.complete("", "go", {}, Call(TIMEOUT, use_api_key=True)).text == "key=k"
