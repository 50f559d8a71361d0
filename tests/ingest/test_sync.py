import os
import sys
from datetime import UTC, datetime

import pytest

from selftuned.reports.sessions import SessionsRequest, list_sessions
from selftuned.skills.intent import is_about_skill_file


def texts(bench):
    found = list_sessions(bench.runtime, SessionsRequest(all=True)).sessions
    return sorted(prompt.text for session in found for prompt in session.prompts)


def counts(report):
    claude = report.sources["claude"]
    return claude.scanned, claude.synced, claude.skipped


def test_counts_flags_and_increments(bench):
    os.utime(bench.add_session(["old"], session="a"), (1e9, 1e9))
    bench.add_session(["new"], session="b")
    assert counts(bench.sync(dry_run=True)) == (2, 2, 0)
    assert counts(bench.sync(skip=["claude"])) == (0, 0, 0)
    assert texts(bench) == []
    assert counts(bench.sync(since=datetime(2020, 1, 1, tzinfo=UTC))) == (2, 1, 1)
    assert texts(bench) == ["new"]
    assert counts(bench.sync()) == (2, 1, 1)
    assert counts(bench.sync()) == (2, 0, 2)
    bench.add_session(["more"], session="a")
    assert counts(bench.sync()) == (2, 1, 1)
    assert counts(bench.sync(force=True)) == (2, 2, 0)
    assert texts(bench) == ["more", "new", "old"]


def test_history_outlives_its_transcripts(bench):
    path = bench.add_session(["kept"])
    bench.sync()
    path.unlink()
    assert counts(bench.sync(force=True)) == (0, 0, 0)
    assert texts(bench) == ["kept"]


def test_bad_files_are_reported_and_stop_nothing(bench):
    good = bench.add_session(["before"], session="good")
    with good.open("a") as file:
        file.write("{broken\n")
    bench.add_session(["after"], session="good")
    good.with_name("future.jsonl").write_text('{"kind": "new format"}\n' * 30)
    report = bench.sync()
    assert texts(bench) == ["after", "before"]
    assert (report.sources["claude"].failed, report.sources["claude"].damaged_lines) == (1, 1)
    assert ["understands" in report.warnings[0], "1 damaged record" in report.warnings[1]] == [True, True]
    assert bench.sync().sources["claude"].failed == 1


@pytest.mark.parametrize(
    ("prompt", "about_the_file"),
    [
        ("tidy the wording of the changelog skill", True),
        ("show me ~/.agents/skills/pptx/SKILL.md", True),
        ("what does the pptx skill do?", True),
        ("the pptx skill's description is too long", True),
        ("edit this deck using the pptx skill", False),
        ("use the pptx skill to update the deck", False),
        ("read the pptx skill and follow it for Q3", False),
        ("improve my coding skills", False),
        ("review the skills section of my resume", False),
        ("update the team's skill matrix", False),
        ("audit all my skills", True),
        ("make slides about our hiring skills gap", False),
    ],
)
def test_prompts_about_a_skills_file(prompt, about_the_file):
    assert is_about_skill_file(prompt) == about_the_file


@pytest.mark.parametrize("kind", ["loop", "pipe", "not UTF-8"])
def test_an_odd_file_among_the_transcripts_stops_nothing(bench, kind):
    good = bench.add_session(["kept"])
    odd = good.with_name("odd.jsonl")
    if kind == "loop":
        odd.symlink_to(odd)
    elif kind == "pipe":
        os.mkfifo(odd)
    elif sys.platform == "linux":
        good.with_name(os.fsdecode(b"caf\xe9.jsonl")).write_bytes(good.read_bytes())
        assert "caf\ufffd.jsonl: Its path is not UTF-8" in bench.sync().warnings[0]
    bench.sync()
    assert texts(bench) == ["kept"]


def test_a_long_list_of_sessions_is_whole_and_in_order(box):
    for age in range(205):
        box.add_session([f'prompt "{age}" é'], hours_ago=age)
    box.text("sync")
    everything, page = box.json("sessions", "--all"), box.json("sessions", "--limit", 150)
    assert [it["prompts"][0]["text"] for it in everything["sessions"]] == [f'prompt "{age}" é' for age in range(205)]
    assert (everything["more"], page) == (False, {"sessions": everything["sessions"][:150], "more": True})
