import json
import pickle
import random

import pytest

from selftuned.agents.host import Host
from selftuned.agents.pi.adapter import build
from selftuned.base.errors import SelftuneError
from tests.agents.pi.sessions import START, Reader, Script, listing

DECK = "/skills/deck/SKILL.md"
INLINED = f'<skill name="deck" location="{DECK}">\nReferences are relative to /skills/deck.\n\nBody\n</skill>'


@pytest.fixture
def folder(home):
    return home / ".pi/agent/sessions/--work--"


def reader(home, **env):
    return Reader(build(Host({"HOME": str(home), **env})).history)


def read(home, folder, script):
    script.save(folder / "a.jsonl")
    return reader(home).sync()


def busy_session():
    script = Script().message("system", "", sections={"skills": listing(("slides", "Decks &amp; talks", DECK))})
    script.user("make a deck").read(DECK).call("bash", {"command": "make"}, isError=True).answer("Ready.")
    script.add("compaction", summary="A summary").add("custom_message", content="A hint")
    script.message("bashExecution", None, command="ls")
    return script.user("reword it").call("edit", {"path": "notes/SKILL.md"}).answer("Done.")


def test_a_session_gives_prompts_uses_totals_and_its_listing(home, folder):
    found = read(home, folder, busy_session())
    assert [(session.id, session.cwd, session.at) for session in found.sessions] == [("one", "/work", START)]
    assert found.texts() == ["make a deck", "reword it"]
    assert found.loads() == [("slides", "read", "make a deck")]
    assert [(it.name, it.description, it.path) for it in found.listings[0].entries] == [
        ("slides", "Decks & talks", DECK)
    ]
    first, second = found.activities
    assert (first.tools, first.errors, first.input_tokens, first.output_tokens) == ({"read": 1, "bash": 1}, 1, 100, 5)
    assert (first.steps, first.answer, first.finished, first.compacted) == (["bash make"], "Ready.", True, True)
    assert second.edited == ["/work/notes/SKILL.md"]


@pytest.mark.parametrize("seed", range(10))
def test_reading_in_any_pieces_gives_the_same_records(home, folder, seed):
    script = busy_session()
    whole, pieces, data = read(home, folder, script), reader(home), script.lines()
    for end in [*sorted(random.Random(seed).sample(range(len(data)), 8)), len(data)]:
        (folder / "a.jsonl").write_bytes(data[:end])
        pieces.sync()
    assert (pieces.records, pieces.damaged) == (whole.records, 0)


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (INLINED, "/skill:deck"),
        (f"{INLINED}\n\nfor Q3\nand Q4", "/skill:deck for Q3\nand Q4"),
        (
            '<file name="/work/a.txt">\nprivate\n</file>\n<file name="/work/b.png"></file>\nsum up',
            "@/work/a.txt @/work/b.png sum up",
        ),
        ("what is a <skill> tag?", "what is a <skill> tag?"),
        ("cut \ud83d", "cut \ufffd"),
    ],
)
def test_the_prompt_is_what_was_typed(home, folder, stored, typed):
    assert read(home, folder, Script().user(stored)).texts() == [typed]


def test_a_typed_command_and_the_read_that_follows_are_one_use(home, folder):
    assert read(home, folder, Script().user(INLINED).read(DECK)).loads() == [("deck", "user", "/skill:deck")]


def test_every_way_to_read_a_skill_counts_once_and_only_if_it_worked(home, folder):
    script = Script().user("go").read("a/SKILL.md").read("/work/a/SKILL.md").read("~/b/SKILL.md")
    script.call("bash", {"command": "cat c/SKILL.md"}).read("missing/SKILL.md", isError=True).read("README.md")
    nested = [
        {"name": "read", "arguments": {"path": f"{status}/SKILL.md"}, "status": status} for status in ("ok", "error")
    ]
    script.call("codemode", {}, nestedCalls={"calls": nested}).call("read", {"path": ["odd"]}).call("read", "{broken")
    found = read(home, folder, script)
    paths = ["/work/a/SKILL.md", f"{home}/b/SKILL.md", "/work/c/SKILL.md", "/work/ok/SKILL.md"]
    assert ([use.path for use in found.uses], found.damaged) == (paths, 0)


def test_later_system_messages_change_the_listing_only_if_they_say_so(home, folder):
    script = (
        busy_session().message("system", "", sections={"cwd": "/work"}).message("system", "", sections={"skills": None})
    )
    assert [len(shown.entries) for shown in read(home, folder, script).listings] == [1, 0]


def test_both_branches_of_a_rewind_are_kept(home, folder):
    script = Script().user("first try").answer("No.").user("second try")
    script.entries[-1]["parentId"] = None
    found = read(home, folder, script.read(DECK))
    assert (found.texts(), found.loads()) == (["first try", "second try"], [("deck", "read", "second try")])


def test_a_fork_repeats_keys_and_unrelated_sessions_never_do(home, folder):
    parent = Script().user("make a deck").read(DECK)
    fork = Script("fork", START + 50, parentSession=str(parent.save(folder / "b.jsonl")))
    fork.entries += parent.entries[1:]
    Script("other", START + 100).user("make a deck").save(folder / "c.jsonl")
    found = read(home, folder, fork.user("shorter"))
    assert [(it.session, it.copied) for it in found.prompts] == [("one", False), ("fork", False), ("other", False)]
    assert [use.session for use in found.uses] == ["one"]


def test_the_first_format_has_no_ids_and_no_listing(home, folder):
    script = Script().message("user", "plain text").read(DECK).message("user", "plain text")
    for entry in script.entries[1:]:
        del entry["id"], entry["parentId"]
    found = read(home, folder, script)
    assert (found.texts(), found.loads(), found.listings) == (["plain text"] * 2, [("deck", "read", "plain text")], [])


def test_a_damaged_line_is_counted_and_a_strange_file_is_reported(home, folder):
    path = Script().user("kept").add("message", message={"role": 5}).add("never_seen", cwd=1).save(folder / "a.jsonl")
    found = reader(home).sync()
    assert (found.texts(), found.damaged) == (["kept"], 1)
    path.write_text('{"type": "turn", "said": "hello"}\n' * 30)
    with pytest.raises(SelftuneError, match="format"):
        reader(home).sync()


def test_every_session_folder_is_read_but_not_an_extensions_subagents(home):
    for place in ("moved/sessions/--work--", "named", "chosen", "moved/sessions/--work--/run/child"):
        Script(place).user(place).add("label").save(home / place / "a.jsonl")
    (home / "moved/settings.json").write_text(json.dumps({"sessionDir": "~/chosen"}))
    history = reader(home, PI_CODING_AGENT_DIR="~/moved", PI_CODING_AGENT_SESSION_DIR="~/named", KEY="private").history
    assert b"private" not in pickle.dumps(history)
    assert [it.id for it in Reader(pickle.loads(pickle.dumps(history))).sync().sessions] == [
        "chosen",
        "moved/sessions/--work--",
        "named",
    ]
