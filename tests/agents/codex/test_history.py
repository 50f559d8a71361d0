"""The fixtures are trimmed rollouts that real versions of Codex wrote against a stand-in model."""

import json
from pathlib import Path

import pytest
import zstandard

from selftuned.agents.codex.adapter import build
from selftuned.agents.host import Host
from selftuned.agents.records import Listed
from selftuned.base.errors import SelftuneError

FIXTURES = Path(__file__).parent / "fixtures"
PPTX = "/home/dev/.agents/skills/pptx/SKILL.md"
BOARD, FIVE = "slides for the board", "$pptx five pages"
CODEX = build(Host({"HOME": "/home/dev"}))
EXPECTED = {
    "0.25.0": ([BOARD], [("pptx", "read", BOARD)]),
    "0.46.0": ([BOARD], [("pptx", "read", BOARD)]),
    "0.98.0": ([BOARD, FIVE], [("pptx", "read", BOARD), ("pptx", "user", FIVE)]),
    "0.135.0": ([BOARD, FIVE], [("pptx", "read", BOARD), ("pptx", "user", FIVE)]),
    "interactive": (
        [
            "run the test suite",
            "also make slides of the results",
            "run the slow benchmark",
            "$changelog 2.0 release",
            "what is left to do?",
        ],
        [("pptx", "read", "also make slides of the results"), ("changelog", "user", "$changelog 2.0 release")],
    ),
    "plugin-fork": (
        ["$office:xlsx put these numbers in a spreadsheet", "now log it in the changelog"],
        [
            ("office:xlsx", "user", "$office:xlsx put these numbers in a spreadsheet"),
            ("changelog", "read", "now log it in the changelog"),
        ],
    ),
}


class Seen:
    def __init__(self, *paths):
        self.sessions, self.prompts, self.uses, self.activities, self.listings, self.damaged = {}, {}, {}, {}, [], 0
        for path in paths:
            self.read(path)

    def read(self, path, cursor=b""):
        batch = CODEX.history.read(CODEX.history.source_at(str(path)), cursor)
        self.sessions |= {session.id: session for session in batch.sessions}
        for kind in ("prompts", "uses", "activities"):
            getattr(self, kind).update({record.key: record for record in getattr(batch, kind)})
        self.listings += batch.listings
        self.damaged += batch.damaged
        return batch.cursor

    def story(self):
        uses = [(use.name, use.mode, self.prompts[use.prompt_key].text) for use in self.uses.values()]
        return [prompt.text for prompt in self.prompts.values()], uses


def rollouts(name):
    return sorted((FIXTURES / name).glob("rollout-*"))


def edited(tmp_path, name, *replacements):
    text = rollouts(name)[0].read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "rollout-edited.jsonl").write_text(text)
    return Seen(tmp_path / "rollout-edited.jsonl")


@pytest.mark.parametrize("name", EXPECTED)
def test_prompts_and_uses_are_exact(name):
    seen = Seen(*rollouts(name))
    assert seen.story() == EXPECTED[name]
    assert [session.cwd for session in seen.sessions.values()] == ["/home/dev/project"] * len(rollouts(name))
    assert seen.damaged == 0


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/rollout-*")), ids=lambda path: path.parent.name)
def test_reading_in_pieces_or_from_an_archive_gives_the_same(path, tmp_path):
    content, growing, seen, cursor = path.read_bytes(), tmp_path / path.name, Seen(), b""
    for end in range(97, len(content) + 97, 97):
        growing.write_bytes(content[:end])
        cursor = seen.read(growing, cursor)
    archive = tmp_path / f"{path.name}.zst"
    archive.write_bytes(zstandard.compress(content))
    assert vars(seen) == vars(Seen(path)) == vars(Seen(archive))


@pytest.mark.parametrize("name", ["0.25.0", "0.46.0", "0.98.0", "0.135.0"])
def test_totals_of_older_versions(name):
    first = next(iter(Seen(*rollouts(name)).activities.values()))
    assert (first.tools, first.errors, first.answer[-4:]) == ({"shell": 3}, 1, "one.")
    assert first.edited == ["/home/dev/project/new/SKILL.md"]
    assert first.input_tokens == (0 if name == "0.25.0" else 400)


def test_a_declined_patch_counts_as_an_attempt_to_edit():
    (activity,) = Seen(*rollouts("direct-tools-read-patch")).activities.values()
    assert activity.edited == ["/home/dev/project/.agents/skills/changelog/SKILL.md"]
    assert (activity.tools, activity.errors) == ({"shell": 1, "apply_patch": 1}, 1)


def test_late_commands_and_the_users_own_leave_later_turns_alone():
    _, slides, slow, changelog, _ = Seen(*rollouts("interactive")).activities.values()
    assert (slides.tools, slides.finished) == ({"shell": 2}, True)
    assert not slow.finished
    assert (changelog.tools, changelog.compacted) == ({}, True)


def test_a_subagents_use_belongs_to_its_parents_turn():
    seen = Seen(*rollouts("subagent"))
    ((session,), (prompt,), (use,)) = seen.sessions, seen.prompts.values(), seen.uses.values()
    assert (use.name, use.session, use.turn) == ("changelog", session, prompt.turn)
    assert [activity.turn for activity in seen.activities.values()] == [prompt.turn] * 2


def test_listings_are_kept_with_what_the_model_saw():
    assert Listed("pptx", None, PPTX) in Seen(*rollouts("interactive")).listings[0].entries
    assert Seen(*rollouts("0.98.0")).listings[0].entries == (Listed("pptx", "Office files.", PPTX),)


@pytest.mark.parametrize("name", ["0.98.0", "0.135.0"])
def test_an_older_forks_copy_has_the_originals_keys(name, tmp_path):
    (original,) = rollouts(name)
    text = original.read_text()
    meta = json.loads(text.partition("\n")[0])
    meta["payload"]["id"] = "01a2ffff-0000-7000-8000-000000000000"
    meta["timestamp"] = json.loads(text.splitlines()[-1])["timestamp"]
    (fork := tmp_path / "rollout-fork.jsonl").write_text(json.dumps(meta) + "\n" + text)
    assert (Seen(fork).prompts.keys(), Seen(fork).uses.keys()) == (
        Seen(original).prompts.keys(),
        Seen(original).uses.keys(),
    )
    assert all(prompt.copied for prompt in Seen(fork).prompts.values())


def test_a_review_thread_is_no_session(tmp_path):
    seen = edited(tmp_path, "0.98.0", ('"source":"exec"', '"source":{"subagent":"review"}'))
    assert seen.sessions == seen.prompts == seen.uses == {}


def test_the_editors_context_is_not_part_of_the_prompt(tmp_path):
    wrapped = rf"# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\n{BOARD}"
    assert edited(tmp_path, "0.46.0", (BOARD, wrapped)).story() == EXPECTED["0.46.0"]


def test_a_read_whose_command_left_no_item_is_found_in_its_output(tmp_path):
    assert edited(tmp_path, "interactive", ("CommandExecution", "Other")).story() == EXPECTED["interactive"]


def test_a_skill_goes_by_the_name_in_its_header_and_a_failed_read_is_no_use(tmp_path):
    again = ("cat missing/SKILL.md", "cat missing/SKILL.md ~/.agents/skills/pptx/SKILL.md")
    assert edited(tmp_path, "0.46.0", ("name: pptx", "name: slides"), again).story()[1] == [("slides", "read", BOARD)]


def test_damage_is_counted_and_the_rest_is_read(tmp_path):
    seen = edited(tmp_path, "0.46.0", ('"type":"session_meta"', '"type":session_meta'), (BOARD, r"cut \ud83d"))
    assert (seen.damaged, seen.story()[0], len(seen.sessions)) == (1, ["cut \ufffd"], 1)


def test_a_format_of_the_future_is_reported(tmp_path):
    (path := tmp_path / "rollout-new.jsonl").write_text('{"type":"frame","data":[]}\n' * 30)
    with pytest.raises(SelftuneError, match="format"):
        Seen(path)


def test_sources_are_live_and_archived_rollouts_under_codex_home(tmp_path):
    names = ["sessions/2027/01/02/rollout-a.jsonl", "archived_sessions/rollout-b.jsonl.zst", "sessions/index.jsonl"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    history = build(Host({"HOME": "/home/dev", "CODEX_HOME": str(tmp_path)})).history
    assert [source.path for source in history.sources()] == [str(tmp_path / name) for name in names[:2]]


@pytest.mark.parametrize("name", ["interactive", "subagent", "plugin-fork", "direct-tools-read-patch"])
def test_hooks_and_rollouts_agree(name):
    seen = Seen(*rollouts(name))
    lines = (FIXTURES / name / "hooks.jsonl").read_bytes().splitlines()
    events = [event for line in lines if (event := CODEX.hooks.parse(line, 0))]
    told = [(event.session, event.prompt.text, event.prompt.turn) for event in events if event.prompt]
    assert told == [(prompt.session, prompt.text, prompt.turn) for prompt in seen.prompts.values()]
    reads = [(use.key, use.name, use.path) for use in seen.uses.values() if use.mode == "read"]
    assert [(use.key, use.name, use.path) for event in events for use in event.uses] == reads
