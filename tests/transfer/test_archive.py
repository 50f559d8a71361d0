import contextlib
import itertools
import json
import random
import re
import shutil
import sqlite3
import zipfile
from datetime import UTC, datetime

import pytest
from sqlalchemy import select, update

from selftuned.base.errors import SelftuneError
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.detect.examine import catch_up
from selftuned.ingest.forget import ForgetRequest, forget
from selftuned.loop.orchestrate import RunRequest, orchestrate
from selftuned.loop.runs import RunsRequest, list_runs
from selftuned.loop.tries import note_try
from selftuned.release.deploy import DeployRequest, deploy
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.reports.sessions import SessionsRequest, list_sessions
from selftuned.store.facts import get_fact, set_fact
from selftuned.store.schema import whole_schema
from selftuned.store.tables.detection import findings
from selftuned.store.tables.loop import last_tries
from selftuned.store.tables.packages import package_candidates
from selftuned.store.tables.skills import skills
from selftuned.store.tables.timeline import prompts
from selftuned.transfer.export import ExportRequest, export
from selftuned.transfer.merge import LOCAL_TABLES
from selftuned.transfer.restore import ImportRequest, restore
from tests.box import Bench, Box
from tests.package.scene import Scene
from tests.transfer.crashes import dies_at

QUERIES = [
    ["sessions", "--all"],
    ["history"],
    ["proposals", "--all"],
    ["misses", "--all"],
    ["skills"],
    ["last"],
    ["why", "a deck"],
    ["runs", "--all"],
    ["status"],
    ["skills", "pptx"],
    ["workflows", "--min-occurrences", "1"],
    ["eval", "composability", "--skill", "pptx"],
    ["badge", "--skill", "pptx"],
    ["watch", "--skill", "pptx"],
    ["alpha", "upload", "--dry-run"],
]


def fill(home):
    home.add_skill("pptx", "Create and edit PowerPoint slide decks and presentations.")
    home.add_skill("xlsx", "Create and edit Excel spreadsheets.")
    home.add_session([("make a slide deck for the board", "pptx"), "fix the build 🎉\u2028now"], 50, "first")
    home.add_session(["make a slide deck about Initech", "why didn't you use the pptx skill?"], 5, "second")


@pytest.fixture
def source(bench):
    fill(bench)
    bench.sync()
    deploy(bench.work(), DeployRequest(skill="pptx", description="Make slides, decks and presentations."))
    catch_up(bench.work())
    return bench


@pytest.fixture
def other(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("other home"))
    yield bench
    bench.runtime.close()


def archive_of(bench):
    return export(bench.work(), ExportRequest(output="~/out")).archive


def take(bench, path):
    return restore(bench.work(), ImportRequest(path=str(path)))


def rows(bench):
    """Every row that travels, with the home folder's name taken out."""
    tables = [table for table in whole_schema().sorted_tables if table.name not in LOCAL_TABLES]
    with bench.runtime.db.read() as connection:
        found = {it.name: connection.execute(select(it)).all() for it in tables}
    return {
        name: sorted(repr(tuple(row)).replace(str(bench.home), "~") for row in table) for name, table in found.items()
    }


def texts(bench):
    found = list_sessions(bench.runtime, SessionsRequest(all=True)).sessions
    return {session.session_id: [prompt.text for prompt in session.prompts] for session in found}


def copy_skills(source, other):
    shutil.copytree(source.home / ".claude/skills", other.home / ".claude/skills", dirs_exist_ok=True)


def answers(box):
    """Without the home folder's name, and the moment of asking."""
    found = {" ".join(query): json.dumps(box.json(*query)).replace(str(box.home), "~") for query in QUERIES}
    return {query: re.sub(r'"(generated_at|timestamp|start)": "[^"]+"', "", text) for query, text in found.items()}


def test_export_then_import_gives_equal_answers(box, tmp_path):
    fill(box)
    box.add_session([("total the spreadsheet", "xlsx"), ("put that on a slide", "pptx")], 30)
    box.json("sync")
    box.json("deploy", "--skill", "pptx", "--description", "Make slides.")
    box.json("review", "--skill", "pptx")
    box.json("run", "--max-skills", "0", "--max-auto-grade", "0")
    expected = answers(box)
    assert "selftune-archive.zip" in box.text("export")
    other = Box(tmp_path)
    copy_skills(box, other)
    try:
        assert "Added 3 sessions, 6 prompts" in other.text("import", box.project / "selftune-export")
        assert answers(other) == expected
    finally:
        other.run("daemon", "stop")


def test_what_the_loop_and_the_search_remember_survives_a_merge(bench, other):
    scene = Scene(bench)
    bench.add_session(["jot down the votes"])
    bench.sync()
    orchestrate(bench.work(), RunRequest(max_skills=0))
    other.add_session(["something else", "and more"])
    other.sync()
    orchestrate(other.work(), RunRequest(max_skills=0))
    winner = scene.search(validation_mode="judge").winner_candidate_id
    shutil.copytree(bench.home / "drafts", other.home / "drafts")
    note_try(bench.runtime, find_skill(bench.runtime, SkillChoice(skill="minutes")).id, "failed", [])
    take(other, archive_of(bench))
    proposal = scene.search(validation_mode="judge", apply_winner=True, review_required=True).proposal_id
    with bench.runtime.db.write() as connection:
        note_try(bench.runtime, connection.scalar(select(skills.c.id)), "unproven", [])
        set_fact(connection, "team:withheld", ["theirs"])
    with other.runtime.db.write() as connection:
        set_fact(connection, "team:withheld", ["ours"])
    take(other, archive_of(bench))

    assert [run.run_id for run in list_runs(other.runtime, RunsRequest(all=True)).runs] == [1, 2]
    with other.runtime.db.read() as connection:
        won = select(*package_candidates.c["candidate_id", "proposal_id"]).where(package_candidates.c.won)
        assert connection.execute(won).all() == [(winner, proposal)]
        assert connection.scalars(select(last_tries.c.ending)).all() == ["unproven"]
        assert set(get_fact(connection, "team:withheld")) == {"ours", "theirs"}


def test_every_row_arrives_once_and_the_deploy_rolls_back_there(source, other):
    (source.state / "unit-tests").mkdir()
    (source.state / "unit-tests/pptx.json").write_text("[]")
    source.add_skill("aaa", "The last to be installed, and the first to be found elsewhere.")
    catch_up(source.work())
    copy_skills(source, other)
    archive = archive_of(source)
    assert take(other, archive).files == [str(other.state / "unit-tests/pptx.json")]
    assert rows(other) == rows(source)
    again = take(other, archive)
    assert (again.files, again.added.prompts) == ([], 0)
    assert rows(other) | {"sessions": texts(other)} == rows(source) | {"sessions": texts(source)}
    assert rollback(other.work(), RollbackRequest(skill="pptx")).restored_description.startswith("Create and edit")
    assert "Make slides, decks" in (source.home / ".claude/skills/pptx/SKILL.md").read_text()


def test_it_merges_with_another_history_and_a_later_export_catches_up(source, other):
    other.add_skill("aaa", "Something else.")
    copy_skills(source, other)
    other.add_session([("do something else", "aaa")], session="mine")
    shutil.copy(source.home / ".claude/projects/-project/second.jsonl", other.home / ".claude/projects/-project")
    other.sync()
    catch_up(other.work())
    assert take(other, archive_of(source)).added.sessions == 1

    source.add_session(["one more thing"], session="first")
    source.sync()
    with source.runtime.db.write() as connection:
        connection.execute(update(findings).where(findings.c.loaded == "").values(label=False))
    assert take(other, archive_of(source)).added.prompts == 1
    assert texts(other) == texts(source) | {"mine": ["do something else"]}
    catch_up(other.work())
    query = select(prompts.c.text, skills.c.name, findings.c.state).select_from(findings.join(prompts))
    query = query.where(findings.c.state != "possible")
    with other.runtime.db.read() as connection:
        assert set(connection.execute(query.join(skills, skills.c.id == findings.c.skill_id))) == {
            ("do something else", "aaa", "confirmed"),
            ("make a slide deck for the board", "pptx", "confirmed"),
            ("make a slide deck about Initech", "pptx", "dismissed"),
        }


@pytest.mark.parametrize("what", ["session", "before", "project"])
def test_what_was_forgotten_since_the_export_stays_forgotten(source, what):
    (source.state / "eval-sets").mkdir()
    entries = [
        {"query": query, "should_trigger": True} for query in ("make a slide deck for the board", "my own words")
    ]
    (source.state / "eval-sets/pptx.json").write_text(json.dumps(entries))
    archive = archive_of(source)
    choices = {
        "session": "first",
        "before": datetime.fromtimestamp(source.clock() - 36_000, UTC),
        "project": "~/project",
    }
    assert archive in forget(source.runtime, ForgetRequest(**{what: choices[what]})).still_in
    before = texts(source)
    assert take(source, archive).left_out == (4 if what == "project" else 2)
    assert texts(source) == before
    assert json.loads((source.state / "eval-sets/pptx.json").read_text()) == entries[1:]
    assert not any(b"for the board" in path.read_bytes() for path in source.state.rglob("*") if path.is_file())


def test_what_was_forgotten_there_is_forgotten_here(source, other):
    shutil.copytree(source.home / ".claude", other.home / ".claude")
    other.sync()
    forget(source.runtime, ForgetRequest(session="second"))
    assert take(other, archive_of(source)).forgotten == 1
    other.sync(force=True)
    assert list(texts(other)) == ["first"]


def test_an_excluded_project_stays_out(source, other):
    other.configure({"privacy.excluded_projects": ["~/project"]})
    assert (take(other, archive_of(source)).left_out, texts(other)) == (4, {})


def test_settings_that_spend_run_or_send_are_only_offered(source, other):
    risky = {
        "loop.autonomy": True,
        "models.command": ["my-model"],
        "models.backend": "command",
        "budget.daily_calls": 900,
    }
    safe = {"budget.command_calls": 5, "privacy.excluded_projects": [f"{source.home}/secret"]}
    source.configure({**risky, **safe, "agents.environment": {"PATH": "/theirs"}})
    other.configure({"privacy.excluded_projects": ["~/mine"]})
    result, settings = take(other, archive_of(source)), other.runtime.settings
    assert {command.split()[3] for command in result.settings_held_back} == set(risky)
    assert (settings.loop.autonomy, settings.models.command, settings.agents.environment) == (False, [], {})
    assert (settings.budget.command_calls, settings.budget.daily_calls) == (5, 100)
    assert settings.privacy.excluded_projects == ["~/mine", f"{other.home}/secret"]


def test_a_file_that_differs_here_is_kept(source, other):
    for bench, content in ((source, "theirs"), (other, "mine")):
        (bench.state / "unit-tests").mkdir()
        (bench.state / "unit-tests/pptx.json").write_text(content)
    assert take(other, archive_of(source)).warnings
    found = {path.name: path.read_text() for path in (other.state / "unit-tests").iterdir()}
    assert found == {"pptx.json": "mine", "pptx.imported.json": "theirs"}


def test_the_logs_have_the_original_fields_and_replace_no_file_of_the_user(source):
    def lines(name):
        return [json.loads(line) for line in (source.home / "out" / name).read_bytes().splitlines()]

    orchestrate(source.work(), RunRequest(max_skills=0))
    archive_of(source)
    assert [it["proposed_text"] for it in lines("evolution_evidence_log.jsonl")] == [
        "Make slides, decks and presentations."
    ]
    assert [(it["signal_type"], it["mentioned_skill"]) for it in lines("signal_log.jsonl")] == [("correction", "pptx")]
    assert [(it["total_skills"], len(it["skill_actions"])) for it in lines("orchestrate_run_log.jsonl")] == [(2, 2)]
    assert [it["query"] for it in lines("all_queries_log.jsonl")] == [*texts(source)["first"], *texts(source)["second"]]
    (use,) = lines("skill_usage_log.jsonl")
    assert (use["skill_name"], use["query"], use["triggered"]) == ("pptx", "make a slide deck for the board", True)
    assert [it["skills_triggered"] for it in lines("session_telemetry_log.jsonl")] == [["pptx"], []]
    assert [it["action"] for it in lines("evolution_audit_log.jsonl")][:2] == ["created", "deployed"]
    since = datetime.fromtimestamp(source.clock() - 36_000, UTC)
    partial = export(source.work(), ExportRequest(output="~/out", tables=["queries"], since=since))
    assert (partial.archive, [log.records for log in partial.logs]) == (None, [2])
    (source.home / ".claude/all_queries_log.jsonl").write_text("mine\n")
    with pytest.raises(SelftuneError, match="did not write it"):
        export(source.work(), ExportRequest(output="~/.claude"))


def rewritten(archive, folder, sql="", **members):
    with zipfile.ZipFile(archive) as original:
        content = {name: original.read(name) for name in original.namelist()}
    (folder / "edit.db").write_bytes(content["selftune.db"])
    with contextlib.closing(sqlite3.connect(folder / "edit.db")) as database:
        database.executescript(sql)
    with zipfile.ZipFile(folder / "edited.zip", "w") as edited:
        for name, data in (content | {"selftune.db": (folder / "edit.db").read_bytes()} | members).items():
            edited.writestr(name, data)
    return folder / "edited.zip"


def test_a_foreign_or_newer_archive_is_refused_and_changes_nothing(source, other, tmp_path):
    archive, empty = archive_of(source), rows(other)
    faults = [
        ("INVALID_ARCHIVE", {"sql": "PRAGMA application_id = 0"}),
        ("INVALID_ARCHIVE", {"sql": "DROP TABLE uses"}),
        ("INVALID_ARCHIVE", {"sql": "DELETE FROM sessions"}),
        ("INVALID_ARCHIVE", {"sql": "UPDATE prompts SET at = 'noon'"}),
        ("INVALID_ARCHIVE", {"sql": "UPDATE proposals SET evidence = '{'"}),
        ("INVALID_ARCHIVE", {"sql": "CREATE VIEW extra AS SELECT 1"}),
        ("INVALID_ARCHIVE", {"selftune.db": b"text"}),
        ("INVALID_ARCHIVE", {"selftune-archive.json": b"[]"}),
        ("NEWER_ARCHIVE", {"selftune-archive.json": b'{"format": 2}'}),
        ("NEWER_ARCHIVE", {"sql": "PRAGMA user_version = 9999"}),
    ]
    for code, fault in faults:
        with pytest.raises(SelftuneError) as refusal:
            take(other, rewritten(archive, tmp_path, **fault))
        assert (refusal.value.code, rows(other)) == (code, empty), fault


def test_an_archive_writes_only_where_ours_would(source, other, tmp_path):
    strays = dict.fromkeys(["../stray", "eval-sets/../../stray", "bin/selftune-relay", "config.toml"], b"stray")
    sql = "INSERT INTO proposal_files SELECT id, '../../stray', NULL, x'00', 420 FROM proposals"
    assert take(other, rewritten(archive_of(source), tmp_path, sql, **strays)).files == []
    assert not any(path.read_bytes() == b"stray" for path in other.home.rglob("*") if path.is_file())
    assert len(rows(other)["proposal_files"]) == 1


def test_random_damage_is_refused_or_harmless(source, other, tmp_path):
    with open(archive_of(source), "rb") as file:
        whole, chance = file.read(), random.Random(1)
    refused = 0
    for _ in range(40):
        at = chance.choice([chance.randrange(len(whole)), len(whole) - chance.randrange(1, 150), chance.randrange(80)])
        (tmp_path / "a.zip").write_bytes(whole[:at] + chance.choice([b"", chance.randbytes(1) + whole[at + 1 :]]))
        try:
            take(other, tmp_path / "a.zip")
        except SelftuneError:
            refused += 1
        assert texts(other) in ({}, texts(source))
    assert refused > 20


@pytest.mark.parametrize("stride", [4, pytest.param(1, marks=pytest.mark.slow)])
def test_a_killed_import_adds_all_or_nothing(source, tmp_path_factory, stride):
    archive = archive_of(source)
    for step in itertools.count(0, stride):
        folder = tmp_path_factory.mktemp("killed")
        died = dies_at(step, lambda folder=folder: take(Bench(folder), archive))
        other = Bench(folder)
        with contextlib.closing(other.runtime):
            assert texts(other) in ({}, texts(source))
            take(other, archive)
            assert texts(other) == texts(source)
            assert not (other.state / "transfer").exists()
        if not died:
            break
    assert step > 8
