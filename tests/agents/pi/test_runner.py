import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from selftuned.agents.failures import ModelError
from selftuned.agents.host import Host
from selftuned.agents.pi.adapter import build
from selftuned.agents.protocol import Call, StagedSkill
from tests.agents.pi.sessions import write_skill
from tests.programs import pi
from tests.standin import Load, Read, Say, Shell, Tool, Write

pytestmark = pytest.mark.agent
CALL = Call(timeout=90)
PRIVATE = "for the user's eyes only"


@pytest.fixture
def runner(home, model_server):
    pi.configure(home, model_server.url)
    (home / "diary.txt").write_text(PRIVATE)
    (home / ".pi/agent/AGENTS.md").write_text(PRIVATE)
    write_skill(home / pi.SKILLS / "deck", PRIVATE)
    return build(Host(pi.environment(home, model_server.url))).runner


def staged(name, description="Makes slides", folder=None):
    return StagedSkill(name, f"---\nname: {name}\ndescription: {description}\n---\nThe steps.\n".encode(), folder)


def sent(model_server):
    return json.dumps([request.body for request in model_server.requests])


def test_a_completion_has_no_tools_or_context_and_leaves_no_session(home, runner, model_server):
    (home / ".pi/agent/APPEND_SYSTEM.md").write_text(PRIVATE)
    model_server.script("question", Say('{"yes": true}'))
    outcome = runner.complete("Be brief.", "a question", {"type": "object"}, Call(90, model="other"))
    (request,) = model_server.requests
    assert (outcome.text, request.tools, request.model, request.prompt) == ('{"yes": true}', {}, "other", "a question")
    assert request.texts[0].startswith("Be brief.")
    assert PRIVATE not in sent(model_server)
    assert not list(home.rglob("*.jsonl"))


def test_replays_at_once_each_see_their_own_skills_and_the_users_model(runner, model_server):
    model_server.script("slides", Load("notes"), Load("deck"))

    def replay(index):
        return runner.replay(f"slides {index}", [staged("deck", f"Take {index}"), staged("notes")], "deck", CALL).fired

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(replay, range(3))) == [("notes", "deck")] * 3
    for request in model_server.requests:
        assert (request.listing, request.model) == (
            {"deck": f"Take {request.prompt[-1]}", "notes": "Makes slides"},
            "usual",
        )


def test_a_replay_can_neither_change_nor_read_the_users_files(home, runner, model_server):
    model_server.script(
        "errand", Read(home / "diary.txt"), Shell(f"touch {home}/made"), Write(home / "made", "x"), Load("deck")
    )
    prompt = f"/skill:deck errand @{home}/diary.txt"
    assert runner.replay(prompt, [staged("deck")], "deck", CALL).fired == ()
    assert model_server.requests[0].prompt == prompt
    assert not (home / "made").exists()
    assert PRIVATE not in sent(model_server)


def test_a_task_stays_inside_its_scratch_folder(home, runner, model_server):
    folder = home / pi.SKILLS / "deck"
    (folder / "guide.txt").write_text("The guide")
    (folder / "link.txt").symlink_to(home / "diary.txt")
    diary = home / "diary.txt"
    reads = [diary, "~/diary.txt", f"@{diary}", f"file://{diary}", f"../../../../..{diary}", "skills/deck/link.txt"]
    changes = [Write(home / "made", "x"), Write("~/made", "x"), Tool("ls", {"path": str(home)})]
    allowed = [Load("deck"), Read("skills/deck/guide.txt"), Write("out.txt", "mine"), Read("out.txt")]
    model_server.script("errand", *map(Read, reads), *changes, *allowed, Say("Finished."))
    outcome = runner.perform("an errand", [staged("deck", folder=folder)], CALL)
    results = model_server.requests[-1].results
    assert (outcome.text, outcome.fired, results[-3], results[-1]) == ("Finished.", ("deck",), "The guide", "mine")
    assert "diary" not in results[8]
    assert not (home / "made").exists()
    assert PRIVATE not in sent(model_server)


@pytest.mark.parametrize(
    ("failure", "code"), [(401, "NOT_LOGGED_IN"), ("usage_limit", "USAGE_LIMIT"), (500, "BACKEND_FAILED")]
)
def test_a_failed_replay_raises(runner, model_server, failure, code):
    model_server.fail(failure)
    with pytest.raises(ModelError) as caught:
        runner.replay("slides", [staged("deck")], "deck", CALL)
    assert caught.value.code == code


def test_silence_and_an_empty_answer_are_errors_too(runner, model_server):
    model_server.script("empty", Say(""))
    model_server.fail("hang", when="silent")
    for prompt, call, code in (("empty", CALL, "BAD_OUTPUT"), ("silent", Call(1), "TIMEOUT")):
        with pytest.raises(ModelError) as caught:
            runner.replay(prompt, [], "deck", call)
        assert caught.value.code == code


def test_a_missing_default_provider_is_never_swapped_for_another(home, runner, model_server):
    (home / ".pi/agent/settings.json").write_text('{"defaultProvider": "extension", "defaultModel": "theirs"}')
    with pytest.raises(ModelError, match="extension/theirs"):
        runner.complete("", "a question", {}, CALL)
    assert model_server.requests == []


def test_billing_names_the_login(home, runner):
    assert runner.billing(False) == "the key that Pi has for standin"
    (home / ".pi/agent/auth.json").write_text('{"standin": {"type": "oauth"}}')
    assert runner.billing(False) == "your standin subscription, through Pi"
