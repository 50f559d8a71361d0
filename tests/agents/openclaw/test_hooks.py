import json
import random
from pathlib import Path

import json5
import pytest

from selftuned.agents.host import Host
from selftuned.agents.openclaw.adapter import build
from selftuned.agents.protocol import Relay
from selftuned.base.errors import SelftuneError
from tests.agents.listener import HINT, REASON, install, listening
from tests.agents.pi.sessions import Reader, write_skill
from tests.programs import openclaw
from tests.standin import Edit, Load, Tool, Write

SOCKET = Path("/run/selftune.sock")
ENTRY = {"enabled": True, "hooks": {"allowConversationAccess": True}}
CONFIGS = [
    '{\n  "gateway": {"port": 1}\n}\n',
    "// mine\n{\n  gateway: {port: 0x10, url: 'http://a/}'}, // why\n  /* plugins: {} */\n}\n// end",
    "\ufeff{\r\n\tplugins: {\r\n\t\tallow: ['other',],\r\n\t\tentries: { // none yet\r\n\t\t},\r\n\t},\r\n}\r\n",
    "{plugins: {allow: [], entries: {other: {enabled: true}}}}",
    "{}",
]


@pytest.fixture
def agent(home):
    (home / ".openclaw").mkdir()
    return build(Host({"HOME": str(home)}))


def round_trip(agent, text):
    path = agent.home / "openclaw.json"
    path.write_bytes(text.encode())
    before = json5.loads(text.removeprefix("\ufeff"))
    install(agent.hooks, SOCKET)
    plugins = before.get("plugins", {})
    plugins = plugins | {"entries": plugins.get("entries", {}) | {"selftune": ENTRY}}
    plugins |= {"allow": [*plugins["allow"], "selftune"]} if plugins.get("allow") else {}
    assert json5.loads(path.read_text("utf-8-sig")) == before | {"plugins": plugins}
    assert not any(change.needed for change in agent.hooks.install(Relay(SOCKET, SOCKET)))
    for change in agent.hooks.uninstall():
        change.apply()
    assert path.read_bytes() == text.encode()
    assert ([found for found in agent.home.rglob("*") if found.is_file()], agent.hooks.uninstall()) == ([path], [])


@pytest.mark.parametrize("text", CONFIGS)
def test_installing_adds_one_entry_and_uninstalling_restores_the_bytes(agent, text):
    round_trip(agent, text)


@pytest.mark.parametrize("seed", range(25))
def test_comments_and_white_space_may_stand_anywhere(agent, seed):
    chance = random.Random(seed)
    text = "{ a : 1. , plugins : { allow : [ 'x' , ] , 'entries' : { } } , b : null }"
    round_trip(agent, "".join(token + chance.choice(["", " ", "\n", "// }\n", "/* , */"]) for token in text.split()))


@pytest.mark.parametrize("text", ["{\n a: 1\n b: 2\n}", "{\n}\n}", "{\n\n plugins: []}"])
def test_a_config_that_cannot_be_followed_is_refused_by_line(agent, text):
    (agent.home / "openclaw.json").write_text(text)
    with pytest.raises(SelftuneError, match="line 3"):
        install(agent.hooks, SOCKET)
    assert [found.name for found in agent.home.iterdir()] == ["openclaw.json"]


def test_a_plugin_that_the_user_turned_off_stays_off_and_says_so(agent):
    (agent.home / "openclaw.json").write_text("{plugins: {entries: {selftune: {enabled: false}}}}")
    install(agent.hooks, SOCKET)
    assert "`plugins.entries.selftune.enabled` is false" in agent.hooks.obstacle()


@pytest.mark.parametrize(
    "origin",
    [{"trigger": "heartbeat"}, {"origin": "inter_session"}, {"key": "agent:a:subagent:1"}, {"key": "a:incognito-1"}],
)
def test_runs_that_are_not_the_users_are_guarded_but_not_recorded(agent, origin):
    def parse(**fields):
        return agent.hooks.parse(json.dumps({"at": 1, "session": "s", "cwd": "/w", **origin, **fields}).encode(), 1)

    assert parse(moment="prompt", prompt="a task") is None
    assert parse(moment="before_edit", call={"name": "write", "arguments": {"path": "a"}}).edits == ["/w/a"]


@pytest.mark.agent
@pytest.mark.slow
def test_hooks_agree_with_the_transcript_and_a_guard_stops_edits(home, agent, model_server):
    openclaw.configure(home, model_server.url)
    write_skill(home / openclaw.SKILLS / "deck")
    write_skill(home / openclaw.SKILLS / "folder", name="notes")
    guarded = write_skill(home / ".openclaw/workspace/skills/guarded")
    before = guarded.read_bytes()
    patch = Tool("apply_patch", {"input": "*** Begin Patch\n*** Delete File: skills/guarded/SKILL.md\n*** End Patch"})
    model_server.script("quarter", Load("deck"), Load("notes"), Edit(guarded, "steps", "x"), Write(guarded, "x"), patch)
    with listening(agent.hooks) as events:
        openclaw.run(home, model_server.url, prompt := "show the quarter with $deck", home)
    found = Reader(agent.history).sync()
    assert found.loads() == [("deck", "user", prompt), ("notes", "read", prompt)]
    assert [(it.session, it.prompt.text) for it in events if it.prompt] == [(found.sessions[0].id, prompt)]
    assert [(use.key, use.mode) for it in events for use in it.uses] == [(use.key, use.mode) for use in found.uses]
    assert {it.name: it.description for it in found.listings[0].entries} == model_server.requests[0].listing
    assert (events[-1].moment, HINT in "".join(model_server.requests[0].texts)) == ("stop", True)
    assert (model_server.requests[-1].results[2:], guarded.read_bytes()) == ([REASON] * 3, before)
