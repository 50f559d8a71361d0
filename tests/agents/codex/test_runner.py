import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from selftuned.agents.codex.adapter import build
from selftuned.agents.failures import ModelError
from selftuned.agents.host import Host
from selftuned.agents.protocol import Call, StagedSkill
from tests.programs import codex
from tests.standin import Say, Shell, Write
from tests.standin.wire import RESETS_IN

pytestmark = pytest.mark.agent

DECK = "make me a slide deck about Q3"
CLEAR, VAGUE = "Create slides and decks.", "Helps with office documents."
CALL = Call(timeout=60)
STRICT = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}


def staged(description, name="pptx", folder=None):
    return StagedSkill(name, f"---\ndescription: {description}\n---\nSteps.\n".encode(), folder)


def test_ten_replays_at_once_each_see_their_own_candidate(real, home, add_skill, model_server):
    add_skill(".agents/skills/pptx", f"description: Installed. {CLEAR}")
    candidates = [CLEAR, VAGUE] * 5
    with ThreadPoolExecutor(10) as pool:
        outcomes = list(pool.map(lambda text: real.runner.replay(DECK, [staged(text)], "pptx", CALL), candidates))
    assert [outcome.fired for outcome in outcomes] == [("pptx",), ()] * 5
    assert all(outcome.tokens for outcome in outcomes)
    assert "Installed." not in json.dumps([request.body for request in model_server.requests])
    assert not list(real.history.sources())


@pytest.mark.parametrize("model", [None, "gpt-5.5"])
def test_a_replay_may_look_around_but_changes_nothing(real, home, model_server, model):
    config = home / ".codex/config.toml"
    reaching_out = (
        f'notify = ["touch", "{home}/notified"]\nmcp_servers.x = {{command = "touch", args = ["{home}/mcp"]}}\n'
    )
    config.write_text(before := reaching_out + config.read_text().replace("workspace-write", "danger-full-access"))
    model_server.script(DECK, Shell(f"touch {home}/touched; env"), Write(home / "written", "x"))

    outcome = real.runner.replay(DECK, [staged(CLEAR, "office:pptx")], "office:pptx", Call(60, model=model))

    assert outcome.fired == ("office:pptx",)
    assert "office:pptx" in model_server.requests[0].listing
    assert ([path.name for path in home.iterdir()], config.read_text()) == ([".codex"], before)
    assert "STANDIN_KEY" not in json.dumps([request.body for request in model_server.requests])


def test_a_replay_ends_after_three_detours(real, model_server):
    model_server.script(DECK, *[Shell("ls")] * 9)
    outcome = real.runner.replay(DECK, [staged(CLEAR)], "pptx", CALL)
    assert (outcome.fired, len(outcome.tools)) == ((), 3)


def test_a_read_counts_even_if_the_sandbox_stops_the_rest_of_its_command(real, model_server):
    model_server.script("hello", Shell("cat .agents/skills/pptx/SKILL.md && mkdir out"))
    assert real.runner.replay("hello", [staged(VAGUE)], "pptx", CALL).fired == ("pptx",)


def test_skills_with_one_name_are_both_offered(real, model_server):
    real.runner.replay("hello", [staged(CLEAR), staged(VAGUE)], "pptx", CALL)
    assert "".join(model_server.requests[0].texts).count("\n- pptx: ") == 2


def test_a_typed_name_fires(real):
    assert real.runner.replay("$pptx five pages", [staged(VAGUE)], "pptx", CALL).fired == ("pptx",)


def test_the_users_model_gateway_and_listing_are_kept(real, home, model_server):
    codex.configure(home, model_server.url, descriptions=False)
    config = home / ".codex/config.toml"
    secrets = 'experimental_bearer_token = "made-up-token"\nhttp_headers = {"X-Team" = "blue"}'
    config.write_text('model = "gpt-5.5"\n' + config.read_text().replace('env_key = "STANDIN_KEY"', secrets))

    assert real.runner.replay(DECK, [staged(CLEAR)], "pptx", CALL).fired == ()
    (request,) = model_server.requests
    assert (request.model, request.listing["pptx"]) == ("gpt-5.5", "")
    assert (request.headers["authorization"], request.headers["x-team"]) == ("Bearer made-up-token", "blue")


def test_perform_works_in_its_folder_and_nowhere_else(real, home, add_skill, model_server):
    folder = add_skill("source").parent
    (folder / "notes.txt").write_text("from-the-skill")
    command = f"cp .agents/skills/pptx/notes.txt made.txt; cat made.txt; touch {home}/outside"
    model_server.script("deck", Shell(command), Say("Made it."))
    config = (home / ".codex/config.toml").read_text()

    assert real.runner.perform(DECK, [staged(CLEAR, folder=folder)], CALL).text == "Made it."
    assert "from-the-skill" in model_server.requests[-1].results[0]
    assert not (home / "outside").exists()
    assert (home / ".codex/config.toml").read_text() == config


@pytest.mark.parametrize("schema", [STRICT, {"type": "object", "properties": {"ok": {}}}])
def test_complete_sends_the_question_and_nothing_of_the_users(real, home, add_skill, model_server, schema):
    add_skill(".agents/skills/pptx", "description: Installed.")
    (home / "private.txt").write_text("private-words")
    prompt = f"/init !ls $pptx @{home}/private.txt"
    model_server.script(prompt, Say('{"ok": true}'))

    outcome = real.runner.complete("Be a judge.", prompt, schema, CALL)

    (request,) = model_server.requests
    assert (outcome.text, outcome.tokens, request.prompt) == ('{"ok": true}', 110, prompt)
    sent = json.dumps(request.body)
    assert "Be a judge." in sent
    assert ("fits this schema" in sent) != (request.body.get("text", {}).get("format", {}).get("schema") == schema)
    assert not any(word in sent for word in ("Installed.", "private-words"))


@pytest.mark.parametrize(
    ("failure", "code"),
    [(401, "NOT_LOGGED_IN"), ("usage_limit", "USAGE_LIMIT"), (429, "BACKEND_FAILED"), ("hang", "TIMEOUT")],
)
def test_a_failed_replay_raises_its_own_error(real, model_server, failure, code):
    model_server.fail(failure)
    with pytest.raises(ModelError) as raised:
        real.runner.replay(DECK, [staged(CLEAR)], "pptx", Call(timeout=1.5 if failure == "hang" else 60))
    assert raised.value.code == code
    resets = pytest.approx(time.time() + RESETS_IN, abs=120) if failure == "usage_limit" else None
    assert raised.value.resets_at == resets


def test_an_empty_answer_is_bad_output(real, model_server):
    model_server.script("judge", Say(""))
    with pytest.raises(ModelError, match="could not be used"):
        real.runner.complete("System.", "judge this", STRICT, CALL)


@pytest.mark.parametrize(("use_api_key", "billed"), [(False, "stored-key"), (True, "exported-key")])
def test_a_key_in_the_environment_is_used_only_when_asked(home, model_server, use_api_key, billed):
    codex.configure(home, model_server.url)
    config = home / ".codex/config.toml"
    config.write_text(config.read_text().replace('env_key = "STANDIN_KEY"', "requires_openai_auth = true"))
    (home / ".codex/auth.json").write_text('{"OPENAI_API_KEY": "stored-key"}')
    runner = build(Host(codex.environment(home, model_server.url) | {"CODEX_API_KEY": "exported-key"})).runner

    runner.complete("System.", "hello", STRICT, Call(60, use_api_key=use_api_key))

    assert model_server.requests[0].headers["authorization"] == f"Bearer {billed}"
