import pickle
import random

import pytest

from selftuned.agents.host import Host
from selftuned.agents.opencode import database
from selftuned.agents.opencode.adapter import build
from selftuned.base.errors import SelftuneError
from tests.agents.opencode.storage import Storage, command, load, text, tool
from tests.agents.timeline import Timeline

COMPACTION = {"type": "compaction", "auto": True}


@pytest.fixture
def store(home):
    storage = Storage(home / ".local/share/opencode")
    storage.session("s")
    yield storage
    storage.database.close()


@pytest.fixture
def history(home):
    return pickle.loads(pickle.dumps(build(Host({"HOME": str(home)})).history))


def test_a_turn_gives_its_prompt_uses_and_totals(store, history):
    store.user("s", text("make a deck"), text("A file's content", synthetic=True), {"type": "file"})
    store.assistant("s", load("absent", "error"), load("pptx"))
    store.assistant("s", tool("bash", {"command": "make"}, exit=2), tool("other", {"name": [1], "command": 2}))
    store.assistant("s", text("Ready."))
    seen = Timeline(history).sync()
    (prompt,), (use,), (activity,) = seen.prompts.values(), seen.uses.values(), seen.activities.values()
    assert (prompt.text, seen.sessions["s"].cwd) == ("make a deck", "/project")
    assert (use.name, use.mode, use.path, use.prompt_key) == ("pptx", "model", "/skills/pptx/SKILL.md", prompt.key)
    assert (activity.tools, activity.errors) == ({"skill": 2, "bash": 1, "other": 1}, 2)
    assert (activity.input_tokens, activity.output_tokens) == (450, 45)
    assert (activity.steps[0], activity.answer, activity.finished) == ("bash make", "Ready.", True)


@pytest.mark.parametrize(
    ("part", "typed"),
    [
        (text('"say \\"hi\\" twice"'), ['say "hi" twice']),
        (text('"a b" or "c d"'), ['"a b" or "c d"']),
        (text("half \ud83d\u2028an emoji"), ["half \ufffd\u2028an emoji"]),
        (command("notes", ""), ["/notes"]),
        (text("Create or update `AGENTS.md` for this repository.\n\nThe goal"), []),
        (text("The following tool was executed by the user", synthetic=True), []),
        (text("A plugin's notice", ignored=True), []),
        ({"type": "subtask", "prompt": "Review"}, []),
    ],
)
def test_only_what_was_typed_is_a_prompt(store, history, part, typed):
    store.user("s", part)
    assert Timeline(history).sync().texts == typed


def test_a_command_and_the_load_that_follows_are_one_use(store, history):
    store.user("s", command("notes", "\n\nv1.2"))
    store.assistant("s", load("notes"), load("pptx"))
    seen = Timeline(history).sync()
    assert (seen.texts, seen.loads) == (["/notes v1.2"], [("notes", "user"), ("pptx", "model")])


def test_reads_and_edits_of_skill_files(store, history, home):
    store.user("s", text("tighten them"))
    store.assistant("s", tool("read", {"filePath": "a/SKILL.md"}), tool("read", {"filePath": "x/SKILL.md"}, "error"))
    store.assistant("s", tool("bash", {"command": "cat ~/b/SKILL.md; sed -i s/x/y/ c/SKILL.md", "workdir": "sub"}))
    store.assistant("s", tool("apply_patch", {"patchText": "*** Update File: a/SKILL.md\n"}))
    seen = Timeline(history).sync()
    assert [use.path for use in seen.uses.values()] == ["/project/a/SKILL.md", f"{home}/b/SKILL.md"]
    assert [it.edited for it in seen.activities.values()] == [["/project/sub/c/SKILL.md", "/project/a/SKILL.md"]]


def test_subagents_work_for_the_users_session(store, history):
    store.user("s", text("delegate"))
    store.session("child", parent="s")
    store.session("grandchild", parent="child")
    store.user("grandchild", text("Make the deck"))
    store.assistant("grandchild", load("pptx"))
    seen = Timeline(history).sync()
    assert (list(seen.sessions), seen.texts) == (["s"], ["delegate"])
    assert [(use.session, use.prompt_key) for use in seen.uses.values()] == [("s", None)]


def test_a_fork_repeats_nothing_though_call_ids_do(store, history):
    store.user("s", text("again"))
    store.assistant("s", load("pptx"))
    store.fork("s", "fork")
    store.user("fork", text("again"))
    store.assistant("fork", load("pptx"))
    seen = Timeline(history).sync()
    for records in (seen.prompts, seen.uses, seen.activities):
        assert [(record.session, record.copied) for record in records.values()] == [("s", False), ("fork", False)]


def test_a_compaction_and_its_echo_of_the_prompt_stay_in_the_turn(store, history):
    store.user("s", text("make a deck"))
    store.user("s", COMPACTION | {"overflow": True})
    store.assistant("s", text("Summary"), summary=True)
    store.user("s", text("make a deck"))
    seen = Timeline(history).sync()
    store.assistant("s", load("pptx"))
    (activity,) = seen.sync().activities.values()
    assert (seen.texts, activity.compacted, activity.used_skill) == (["make a deck"], True, True)


@pytest.mark.parametrize("vacuum", [False, True])
def test_a_prompt_in_the_rows_that_an_undo_freed_is_seen(store, history, vacuum):
    for word in "abcdefgh":
        store.user("s", text(word))
    seen = Timeline(history).sync()
    store.query("DELETE FROM message WHERE rowid IN (2, 7, 8)")
    store.query("VACUUM" if vacuum else "SELECT 1")
    for word in "ijk":
        store.user("s", text(word))
    assert seen.sync().texts == list("abcdefghijk")


def test_a_later_read_leaves_settled_turns_alone(store, history):
    for word in "abc":
        store.user("s", text(word))
        store.assistant("s", text("Done."))
    (source,) = history.sources()
    cursor = history.read(source, b"").cursor
    store.user("s", text("d"))
    assert [prompt.text for prompt in history.read(source, cursor).prompts] == ["c", "d"]


@pytest.mark.parametrize("seed", range(12))
def test_reading_in_any_pieces_gives_the_same_records(store, history, monkeypatch, seed):
    chance, live, running = random.Random(seed), Timeline(history), []
    monkeypatch.setattr(database, "MESSAGES_PER_READ", chance.randint(1, 6))
    store.session("t")
    store.session("child", parent="s")
    for _ in range(60):
        session, step = chance.choice(["s", "t", "child"]), chance.random()
        if step < 0.25:
            message = store.user(session)
            live.sync()
            store.add_parts(message, chance.choice([text("go"), command("notes", ""), COMPACTION]))
        elif step < 0.6:
            running.append(store.assistant(session, done=False))
        elif running:
            store.finish(running.pop(chance.randrange(len(running))), chance.choice([load("pptx"), text("Done.")]))
        if chance.random() < 0.5:
            live.sync()
    live.sync()
    monkeypatch.undo()
    assert live.uses
    assert live.records == Timeline(history).sync().records


def test_the_older_files_give_the_same_records_as_their_migrated_copy(store, history):
    store.user("s", command("notes", "\n\nnow"))
    store.session("child", parent="s")
    store.user("child", text("Make the deck"))
    store.assistant("child", load("pptx"))
    store.assistant("s", text("Done."))
    migrated = Timeline(history).sync()
    store.export_as_files()
    store.database.close()
    (store.folder / "opencode.db").unlink()
    assert len(migrated.uses) == 2
    assert Timeline(history).sync().records == migrated.records


def test_a_damaged_part_is_counted_once(store, history):
    store.user("s", text("go"), '{"type": "te', {"type": "never-seen"})
    seen = Timeline(history).sync()
    store.assistant("s", text("Done."))
    assert (seen.sync().texts, seen.damaged) == (["go"], 1)


@pytest.mark.parametrize(
    "change",
    ["UPDATE message SET data = '{}'", "DROP TABLE part", "INSERT INTO session_message VALUES ('m', 'new', 'user')"],
)
def test_another_format_is_reported(store, history, change):
    store.user("s", text("go"))
    store.query(change)
    seen = Timeline(history)
    with pytest.raises(SelftuneError) as raised:
        seen.sync().sync()
    assert raised.value.code == "UNKNOWN_FORMAT"


def test_overrides_move_the_database_and_its_log_belongs_to_it(store, home):
    moved = build(Host({"HOME": "/absent", "XDG_DATA_HOME": str(home / ".local/share")})).history
    named = build(Host({"HOME": "/absent", "OPENCODE_DB": str(store.folder / "opencode.db")})).history
    (before,) = moved.sources()
    assert list(named.sources()) == [before]
    store.user("s", text("go"))
    after = moved.source_at(f"{before.path}-wal")
    assert (after.path, after.stamp != before.stamp) == (before.path, True)
    assert moved.source_at(f"{before.path}-shm") is None
