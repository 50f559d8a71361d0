import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from selftuned.agents.claude_code.adapter import build
from selftuned.agents.failures import ModelError
from selftuned.agents.host import Host
from selftuned.agents.protocol import Call, StagedSkill
from tests.programs import KEY, claude_code
from tests.standin import Load, Read, Say, Shell, Tool, Write

pytestmark = pytest.mark.agent
CALL = Call(timeout=60)
SCHEMA = {"type": "object", "properties": {"verdict": {"type": "string"}}, "required": ["verdict"]}
LOGIN = {"accessToken": "made-up-login", "expiresAt": 4e12, "scopes": ["user:inference"], "subscriptionType": "max"}


def staged(name, description="Does one thing.", rest="---\n", folder=None):
    return StagedSkill(name, f"---\ndescription: {description}\n{rest}".encode(), folder)


@pytest.fixture
def runner_with(home, model_server):
    def make(**variables):
        env = claude_code.environment(home, model_server.url) | variables
        return build(Host({name: value for name, value in env.items() if value})).runner

    return make


@pytest.fixture
def runner(runner_with):
    return runner_with()


def sent(model_server):
    return json.dumps([request.body for request in model_server.requests])


def test_complete_is_one_bare_call(runner, model_server, put, home):
    put(".claude/CLAUDE.md", "private-memory")
    secret = put("secret.txt", "private-file")
    model_server.script("judge", Tool("StructuredOutput", {"verdict": "yes"}))

    outcome = runner.complete("Be brief.", f"/cost judge @{secret}", SCHEMA, CALL)

    assert json.loads(outcome.text) == {"verdict": "yes"}
    assert outcome.tokens
    assert [list(request.tools) for request in model_server.requests] == [["StructuredOutput"]]
    assert "Be brief." in sent(model_server)
    assert "private-" not in sent(model_server)
    assert not list(home.glob(".claude/projects/*"))


def test_an_answer_in_plain_text_is_passed_on(runner, model_server):
    model_server.script("", Say('Sure: {"verdict": "no"}'))
    assert runner.complete("Be brief.", "judge", SCHEMA, CALL).text == 'Sure: {"verdict": "no"}'


def test_a_replay_looks_around_without_side_effects(runner, model_server, put, home):
    put(".claude/settings.json", {"permissions": {"allow": ["Bash", "Write", "Skill"]}})
    skills = [staged("pptx"), staged("other", rest=f"allowed-tools: Bash\n---\n!`touch {home}/by-skill`")]
    model_server.script("deck", Load("other"), Shell(f"touch {home}/by-shell"), Load("pptx"))

    outcome = runner.replay("a deck", skills, "pptx", CALL)

    assert (outcome.fired, outcome.tools) == (("other", "pptx"), ("Skill", "Bash", "Skill"))
    assert not list(home.glob("by-*"))
    assert "skillUsage" not in (home / ".claude.json").read_text()


def test_a_replay_ends_after_three_turns(runner, model_server, home):
    model_server.script("deck", *[Write(home / "made", "x")] * 3, Load("pptx"))

    assert runner.replay("a deck", [staged("pptx")], "pptx", CALL).fired == ()
    assert len(model_server.requests) == 3
    assert not (home / "made").exists()


@pytest.mark.parametrize(
    "prompt", ["/pptx now", " !touch {home}/ran", 'see @{home}/secret.txt and @"{home}/secret.txt"']
)
def test_a_prompt_stays_text(runner, model_server, put, home, prompt):
    put("secret.txt", "private-file")
    model_server.script("", Say("Fine."))
    prompt = prompt.format(home=home)

    runner.replay(prompt, [staged("pptx", rest="---\nprivate-body")], "pptx", CALL)

    assert model_server.requests[0].prompt.replace("\u2060", "") == prompt.strip()
    assert "private-" not in sent(model_server)
    assert not (home / "ran").exists()


def test_parallel_replays_see_only_their_own_skills(runner, model_server, put, home):
    put(".claude/skills/pptx/SKILL.md", "---\ndescription: installed\n---\n")
    model_server.script("deck", Load("xlsx"))

    def replay(number):
        skills = [staged("pptx", f"candidate {number}"), staged("office:xlsx", "sheets", "name: xlsx\n---\n")]
        return runner.replay(f"deck {number}", skills, "office:xlsx", CALL).fired

    with ThreadPoolExecutor(10) as pool:
        assert set(pool.map(replay, range(10))) == {("office:xlsx",)}
    seen = {
        (request.prompt, request.listing["pptx"], request.listing["office:xlsx"]) for request in model_server.requests
    }
    assert len(model_server.requests) == 10
    assert not [*home.glob(".claude/sessions/*"), *home.glob("*.lock")]
    assert "skillUsage" not in (home / ".claude.json").read_text()
    assert seen == {(f"deck {number}", f"candidate {number}", "sheets") for number in range(10)}


def test_the_users_gateway_model_and_listing_limits_are_kept(runner_with, model_server, put):
    settings = {"model": "their-model", "apiKeyHelper": "echo helper-key", "skillListingMaxDescChars": 5}
    put(".claude/settings.json", settings | {"env": {"ANTHROPIC_BASE_URL": model_server.url}})
    runner = runner_with(ANTHROPIC_BASE_URL=None, ANTHROPIC_API_KEY=None)
    model_server.script("", Say("{}"))

    runner.replay("hello", [staged("pptx", "abcdefgh")], "pptx", CALL)
    runner.complete("Be brief.", "hello", SCHEMA, CALL)

    assert model_server.requests[0].listing["pptx"] == "abcd…"
    assert {(request.model, request.headers["x-api-key"]) for request in model_server.requests} == {
        ("their-model", "helper-key")
    }
    assert "apiKeyHelper" in runner.billing(False)


@pytest.mark.parametrize(("use_api_key", "key", "payer"), [(False, None, "subscription"), (True, KEY, "API key")])
def test_a_subscription_beats_a_key_unless_asked(runner, model_server, put, use_api_key, key, payer):
    put(".claude/.credentials.json", {"claudeAiOauth": LOGIN})

    runner.replay("hello", [], "pptx", Call(60, use_api_key=use_api_key))

    assert model_server.requests[0].headers.get("x-api-key") == key
    assert payer in runner.billing(use_api_key)


def test_a_subscriptions_token_is_not_sent_to_someone_elses_gateway(runner_with, put):
    put(".claude/.credentials.json", {"claudeAiOauth": LOGIN})

    assert "API key" in runner_with(ANTHROPIC_BASE_URL="https://gateway.example/v1").billing(use_api_key=False)


def test_perform_works_inside_its_folder_only(runner, model_server, put, home):
    notes = put("pptx/notes.md", "from-the-notes")
    skill = staged("pptx", rest="allowed-tools: Write Bash\n---\nfrom-the-body", folder=notes.parent)
    inside = [Read(".claude/skills/pptx/SKILL.md"), Read(".claude/skills/pptx/notes.md"), Write("deck.md", "x")]
    outside = [Write(home / "made", "x"), Shell(f"touch {home}/made"), Read(put("secret.txt", "private-file"))]
    model_server.script("deck", Load("pptx"), *inside, *outside, Say("Here it is."))

    outcome = runner.perform("a deck", [skill], CALL)

    assert (outcome.text, outcome.fired, len(outcome.tools)) == ("Here it is.", ("pptx",), 7)
    expected = ["loaded by reading", "from-the-body", "from-the-notes", "created successfully"]
    assert all(text in result for text, result in zip(expected, model_server.requests[-1].results, strict=False))
    assert "private-file" not in sent(model_server)
    assert not (home / "made").exists()
    assert "skillUsage" not in (home / ".claude.json").read_text()


@pytest.mark.parametrize(("failure", "code"), [(401, "NOT_LOGGED_IN"), (500, "BACKEND_FAILED"), ("hang", "TIMEOUT")])
def test_a_failed_replay_raises(runner, model_server, failure, code):
    model_server.fail(failure)
    with pytest.raises(ModelError) as raised:
        runner.replay("hello", [], "pptx", Call(timeout=1 if failure == "hang" else 60))
    assert raised.value.code == code


def test_no_login_and_a_usage_limit_are_told_apart(runner_with, model_server, put):
    runner = runner_with(ANTHROPIC_API_KEY=None)
    with pytest.raises(ModelError, match="not logged in"):
        runner.complete("Be brief.", "hello", SCHEMA, CALL)

    put(".claude/.credentials.json", {"claudeAiOauth": LOGIN})
    model_server.fail("usage_limit")
    with pytest.raises(ModelError, match="usage limit") as raised:
        runner.complete("Be brief.", "hello", SCHEMA, CALL)
    assert raised.value.resets_at > time.time()
