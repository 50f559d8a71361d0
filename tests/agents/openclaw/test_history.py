import json
import sqlite3

import pytest
import zstandard

from selftuned.agents.host import Host
from selftuned.agents.openclaw import database
from selftuned.agents.openclaw.adapter import build
from selftuned.agents.openclaw.prompts import typed_request
from selftuned.base.errors import SelftuneError
from tests.agents.pi.sessions import START, Reader, Script, listing

NOTES = "/skills/folder/SKILL.md"
SNAPSHOT = {"skillsSnapshot": {"prompt": listing(("release-notes", "Writes notes", NOTES)), "version": 0}}
CONTEXT = 'Conversation info (untrusted metadata):\n```json\n{\n  "chat_id": "1"\n}\n```'


class Store:
    def __init__(self, path):
        path.parent.mkdir(parents=True)
        self.path, self.connection = path, sqlite3.connect(path, isolation_level=None)
        self.connection.executescript("""
            PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
            CREATE TABLE session_nodes (session_key PRIMARY KEY, current_session_id, entry_json, spawned_by);
            CREATE TABLE session_windows (session_id PRIMARY KEY, session_key, created_at, spawned_by);
            CREATE TABLE transcript_events (session_id, seq, event_json, created_at, event_zstd,
                PRIMARY KEY (session_id, seq));
        """)

    def save(self, script, key="agent:main:main", parent=None, count=None):
        run = self.connection.execute
        run("REPLACE INTO session_nodes VALUES (?, ?, ?, ?)", (key, script.name, json.dumps(SNAPSHOT), parent))
        run("REPLACE INTO session_windows VALUES (?, ?, ?, NULL)", (script.name, key, script.entries[0]["timestamp"]))
        run("DELETE FROM transcript_events WHERE session_id = ?", (script.name,))
        for seq, entry in enumerate(script.entries[:count]):
            text = json.dumps(entry)
            plain, packed = (text, None) if len(text) < 1024 else (None, zstandard.compress(text.encode()))
            written = hash(entry["timestamp"])
            run("INSERT INTO transcript_events VALUES (?, ?, ?, ?, ?)", (script.name, seq, plain, written, packed))


@pytest.fixture
def store(home):
    store = Store(home / ".openclaw/agents/main/agent/openclaw-agent.sqlite")
    yield store
    store.connection.close()


def reader(home):
    return Reader(build(Host({"HOME": str(home)})).history)


def busy_session():
    script = Script().message("user", "write it up").read(NOTES).answer("Written.")
    script.user("[OpenClaw heartbeat poll]").read("/skills/other/SKILL.md").answer("Nothing.")
    script.user("from a timer", provenance={"kind": "internal_system"}).answer("Nothing.")
    script.user("use $release_notes").read(NOTES).call("apply_patch", {"input": "*** Add File: a/SKILL.md\n+x"})
    return script.user("log " * 500).answer("Fine.")


def test_a_database_gives_typed_prompts_their_uses_and_the_listing(home, store):
    store.save(busy_session())
    store.save(Script("timer").user("a task").read(NOTES), "agent:main:cron:1")
    found = reader(home).sync()
    assert found.texts() == ["write it up", "use $release_notes", ("log " * 500).strip()]
    assert found.loads() == [("release-notes", "read", "write it up"), ("release-notes", "user", "use $release_notes")]
    assert [(it.answer, it.edited) for it in found.activities[:2]] == [("Written.", []), ("", ["/work/a/SKILL.md"])]
    assert [(it.session, it.entries[0].description) for it in found.listings] == [("one", "Writes notes")]
    assert found.listings[0].at < START
    assert [session.id for session in found.sessions] == ["one"]


@pytest.mark.parametrize("allowance", [1, 700, 1 << 20])
def test_reading_event_by_event_or_in_small_batches_gives_the_same_records(home, store, monkeypatch, allowance):
    script, pieces = busy_session(), reader(home)
    store.save(Script("two", START + 100).user("hello").answer("Hello.").user("bye"), "agent:main:other")
    store.save(script)
    whole = reader(home).sync()
    monkeypatch.setattr(database, "BYTES_PER_READ", allowance)
    assert reader(home).sync().records == whole.records
    for count in range(1, len(script.entries) + 1):
        store.save(script, count=count)
        pieces.sync()
    assert pieces.records == whole.records


def test_only_the_last_turn_is_read_again_unless_the_transcript_was_rewritten(home, store):
    script, found = busy_session(), reader(home)
    store.save(script)
    found.sync()
    source = found.history.source_at(f"{store.path}-wal")
    assert found.history.read(source, found.cursors[source.path]).prompts == []
    store.save(script.user("next"))
    assert [it.text[:4] for it in found.history.read(source, found.cursors[source.path]).prompts] == ["log ", "next"]
    store.save(Script(at=START + 500).user("afresh"))
    assert found.sync().texts()[-1] == "afresh"


def test_a_subagents_uses_go_to_the_session_that_spawned_it(home, store):
    store.save(Script().user("delegate"))
    store.save(Script("child", START + 5).user("a task"), "agent:main:subagent:a", "agent:main:main")
    store.save(Script("deeper", START + 9).user("a part").read(NOTES), "agent:main:subagent:b", "agent:main:subagent:a")
    store.save(Script("orphan", START + 20).user("a task").read(NOTES), "agent:main:subagent:c", "agent:far:main")
    store.save(Script("later", START + 50).user("a new day"))
    found = reader(home).sync()
    assert ([it.id for it in found.sessions], found.texts()) == (["one", "later"], ["delegate", "a new day"])
    assert [(use.session, use.name, use.prompt_key) for use in found.uses] == [("one", "release-notes", None)]


def test_a_turn_outlasts_a_command_but_does_not_take_in_a_later_run(home, store):
    script, found = Script().user("write it up"), reader(home)
    script.user("/status", excludeFromContext=True).answer("Running.")
    store.save(script)
    found.sync()
    for run, path in (("first", NOTES), ("announcement", "/skills/other/SKILL.md")):
        for entry in script.read(path).entries[-2:]:
            entry["message"]["__openclaw"] = {"runId": run}
    store.save(script)
    assert (found.sync().texts(), found.loads()) == (["write it up"], [("release-notes", "read", "write it up")])


def test_damage_is_counted_once_and_a_strange_database_is_reported(home, store):
    store.save(Script().user("kept").answer("x" * 2000).answer("Fine."))
    store.connection.execute("UPDATE transcript_events SET event_zstd = x'00' WHERE event_json IS NULL")
    found = reader(home).sync().sync()
    assert (found.texts(), found.damaged) == (["kept"], 1)
    store.save(busy_session().answer("More.").answer("More.").answer("More."))
    store.connection.execute("""UPDATE transcript_events SET event_json = '{"type": "turn"}'""")
    with pytest.raises(SelftuneError, match="format"):
        reader(home).sync()


def test_legacy_files_give_the_same_records_as_their_import(home, store):
    folder = home / ".openclaw/agents/main/sessions"
    busy_session().save(folder / "one.jsonl")
    Script("child", START + 2).user("a task").read("/skills/part/SKILL.md").save(folder / "child.jsonl")
    Script("timer", START + 300).user("a task").save(folder / "timer.jsonl")
    Script("old", START - 50).user("before the reset").save(folder / "old.jsonl.reset.2026-02-01T10-00-00.000Z")
    for name in ("gone.jsonl.deleted.2026-02-01T10-00-00.000Z", "one.trajectory.jsonl"):
        Script("no", START - 90).user("never read").save(folder / name)
    index = {
        "agent:main:main": {"sessionId": "one", **SNAPSHOT},
        "agent:main:subagent:a": {"sessionId": "child", "spawnedBy": "agent:main:main"},
        "agent:main:cron:1": {"sessionId": "timer"},
    }
    (folder / "sessions.json").write_text(json.dumps(index))
    legacy = reader(home).sync()
    assert [it.id for it in legacy.sessions] == ["old", "one"]
    assert [(it.session, it.name) for it in legacy.uses] == [("one", "part"), *[("one", "release-notes")] * 2]
    store.save(busy_session())
    assert reader(home).sync().records == legacy.records


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (f"{CONTEXT}\n\n[Sat 2026-02-28 12:00 GMT+7] hello", "hello"),
        (f"hello\n\n{CONTEXT}", "hello"),
        (f"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\n{CONTEXT}\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\nhello", "hello"),
        ("Sender: ⟦openclaw:ctx⟧\n```json\n{}\n```\n\nhello\n\nContext: ⟦openclaw:ctx⟧\nthe topic", "hello"),
        ("[Telegram Sam id:1 +1h 2026-01-28 01:11 UTC] hello\n[message_id: 7]", "hello"),
        ("System: [2026-02-01 10:00:00] Exec completed\n\nhello", "hello"),
        ('Use the "deck" skill for this request.\n\nUser input:\nfor Q3', "/skill deck for Q3"),
        ("[2026-01-28 01:11] ERROR: why?", "[2026-01-28 01:11] ERROR: why?"),
        ("[Sat 2026-02-28 12:00 UTC] [Subagent Context] You are a subagent.", None),
        ("[cron:1 daily] tidy up", None),
        (CONTEXT, None),
        ("/status", None),
        ("/think: high", None),
        ("/new", None),
        ("/new plan my week", "plan my week"),
        ("/tools/build.sh fails", "/tools/build.sh fails"),
    ],
)
def test_the_prompt_is_what_was_typed(stored, typed):
    request = typed_request(stored)
    assert (request and request.text) == typed


@pytest.mark.parametrize(
    ("prompt", "mode"),
    [("/skill home now", "user"), ("/home", "user"), ("try $home.", "user"), ("$HOME", "read"), (r"\$home", "read")],
)
def test_a_skill_is_the_users_only_if_they_called_for_it(home, store, prompt, mode):
    store.save(Script().user(prompt).read("/skills/home/SKILL.md"))
    assert reader(home).sync().loads() == [("home", mode, prompt)]
