import contextlib
import itertools
import json
import shutil
import sqlite3
import textwrap
from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from selftuned.base.errors import SelftuneError
from selftuned.ingest.forget import ForgetRequest, forget
from selftuned.loop.runs import RunsRequest, list_runs, show_run
from selftuned.release.history import HistoryRequest, history
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.reports.sessions import SessionsRequest, list_sessions
from selftuned.setup.doctor import doctor
from selftuned.setup.init import InitRequest, init
from selftuned.setup.move_in import move_database_in
from selftuned.store.database import identify
from selftuned.store.tables.detection import findings
from selftuned.transfer.original.damage import RepairRequest, repair
from selftuned.transfer.original.scrubbing import forget_everywhere
from selftuned.transfer.restore import ImportRequest, restore
from tests.box import Bench, Home
from tests.transfer import old_home
from tests.transfer.crashes import dies_at
from tests.transfer.old_home import write_old_home

DECK = ["make slides for the board meeting", "continue", "rename the helper", "continue", old_home.ONLY_THE_HOOK_SAW]
TABLE = ["log in with [secret] and fix the build", "build a pivot table of revenue", "run the tests"]
WHOLE = {"deck": (DECK, [("pptx", DECK[0])]), "table": (TABLE, [("xlsx", TABLE[1])])}


@pytest.fixture
def old(home):
    return Home(home)


@pytest.fixture
def move(old):
    """Does what `selftune init` does, and gives the bench and the report."""
    with contextlib.ExitStack() as stack:

        def run():
            move_database_in(old.state)
            bench = Bench(old.home)
            stack.callback(lambda: bench.runtime.close())
            return bench, init(bench.work(), InitRequest(service=False, autonomy=False))

        yield run


def timeline(bench):
    found = {}
    for session in list_sessions(bench.runtime, SessionsRequest(all=True)).sessions:
        texts = {prompt.id: prompt.text for prompt in session.prompts}
        found[session.session_id] = (
            list(texts.values()),
            [(it.skill, texts.get(it.prompt_id)) for it in session.invocations],
        )
    return found


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("transcripts", "database"), list(itertools.product([True, False], repeat=2)))
def test_everything_opens_and_the_live_deploy_rolls_back(old, move, transcripts, database):
    first = write_old_home(old, transcripts=transcripts, database=database)
    bench, report = move()
    bench.sync(force=True)
    assert timeline(bench) == WHOLE
    assert [it.tool_calls for it in list_sessions(bench.runtime, SessionsRequest()).sessions] == [1, 1]
    assert report.moved_in.found.proposals == 2
    events = history(bench.runtime, HistoryRequest()).events
    assert sorted((it.skill_name, it.action) for it in events if it.action != "created") == [
        ("pptx", "deployed"),
        ("xlsx", "deployed"),
        ("xlsx", "rolled_back"),
    ]
    (run,) = list_runs(bench.runtime, RunsRequest()).runs
    assert [(it.skill, it.outcome) for it in show_run(bench.runtime, run.run_id).decisions] == [("pptx", "deployed")]
    assert rollback(bench.work(), RollbackRequest(skill="pptx")).rolled_back
    assert (old.home / ".claude/skills/pptx/SKILL.md").read_bytes() == first
    assert (old.state / "memory/earlier-decisions.md").read_text() == old_home.NOTES
    assert "earlier-decisions.md" in (old.state / "memory/decisions.md").read_text()
    assert init(bench.work(), InitRequest(service=False, autonomy=False)).moved_in is None
    assert timeline(bench) == WHOLE


def test_only_init_touches_the_old_database(box):
    write_old_home(box)
    before = files_in(box.state)
    error = box.error("sessions")
    assert (error["code"], "selftune init" in error["suggestion"]) == ("FOREIGN_DATABASE", True)
    assert before.items() <= files_in(box.state).items()

    assert "Moved in from the TypeScript selftune: 2 sessions, 8 prompts" in box.text(
        "init", "--no-service", "--no-autonomy"
    )
    assert before.items() <= files_in(box.state / "typescript-copy/.selftune").items()
    settings = (box.home / ".claude/settings.json").read_text()
    assert "run-hook" not in settings
    assert "my-own-hook" in settings
    assert "typescript-copy" not in box.text("forget", "--session", "deck")
    ours = {name: content for name, content in files_in(box.state).items() if not name.startswith("typescript-copy")}
    assert [name for name, content in files_in(box.state).items() if b"rename the helper" in content] == []
    assert [name for name, content in ours.items() if old_home.SECRET.encode() in content] == []


def test_a_database_of_some_other_program_is_still_refused(box):
    box.state.mkdir()
    with contextlib.closing(sqlite3.connect(box.state / "selftune.db")) as database:
        database.execute("CREATE TABLE sessions (id)")
    before = (box.state / "selftune.db").read_bytes()
    assert box.error("init", "--no-service")["code"] == "FOREIGN_DATABASE"
    assert (box.state / "selftune.db").read_bytes() == before


def test_a_database_that_is_still_open_is_left_in_place(old, move, monkeypatch):
    monkeypatch.setattr("selftuned.setup.move_in._BUSY_SECONDS", 0)
    write_old_home(old, transcripts=False)
    with contextlib.closing(sqlite3.connect(old.state / "selftune.db")) as dashboard:
        dashboard.execute("SELECT * FROM queries").fetchall()
        with pytest.raises(SelftuneError, match="Another program is using"):
            move()
    assert timeline(move()[0]) == WHOLE


def test_a_use_with_a_guessed_prompt_is_evidence_of_nothing(old, move):
    write_old_home(old, transcripts=False, repaired=False)
    bench, _ = move()
    assert timeline(bench) == {"deck": (DECK, [("pptx", None)]), "table": (TABLE, [("xlsx", None)])}
    with bench.runtime.db.read() as connection:
        assert connection.execute(select(findings)).all() == []
    assert [it["query"] for it in json.loads((old.state / "eval-sets/pptx.json").read_text())] == ["a pitch deck"]


def test_transcripts_correct_the_guesses_and_the_eval_set(old, move):
    write_old_home(old, repaired=False)
    assert timeline(move()[0]) == WHOLE
    entries = json.loads((old.state / "eval-sets/pptx.json").read_text())
    assert [(it["query"], it["should_trigger"]) for it in entries] == [(DECK[0], True), ("a pitch deck", True)]


def test_a_resumed_session_keeps_what_its_new_transcript_lacks(old, move):
    write_old_home(old, transcripts=False)
    bench, _ = move()
    bench.add_session(["continue", ("add a closing slide", "pptx")], session="deck")
    bench.sync()
    assert timeline(bench)["deck"] == (
        [*DECK, "continue", "add a closing slide"],
        [("pptx", DECK[0]), ("pptx", "add a closing slide")],
    )


def test_damaged_log_lines_are_counted_and_the_rest_is_read(old, move):
    write_old_home(old, transcripts=False, database=False)
    log = old.home / ".claude/all_queries_log.jsonl"
    junk = b'[1]\n{"session_id": "x", "timestamp": "soon"}\n{"cut sho'
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n\r\n") + junk)
    bench, report = move()
    assert timeline(bench) == WHOLE
    assert "3 damaged records" in report.moved_in.warnings[0]


def test_the_old_hook_files_of_other_agents_go(old, move):
    write_old_home(old)
    hooks = old.home / "Documents/Cline/Hooks"
    hooks.mkdir(parents=True)
    (hooks / "TaskComplete").write_text("#!/bin/sh\n# selftune-managed\nnpx selftune cline hook\n")
    (hooks / "TaskStart").write_text("#!/bin/sh\necho mine\n")
    codex = old.home / ".codex/hooks.json"
    codex.parent.mkdir()
    codex.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [{"command": "npx -y selftune@latest codex hook"}]}]}}))
    _, report = move()
    assert list(files_in(hooks)) == ["TaskStart"]
    assert "npx" not in codex.read_text()
    assert next(it.next_step for it in report.agents if it.agent == "codex")


def test_old_data_from_another_machine_is_imported_once_and_stays_forgotten(bench, tmp_path):
    write_old_home(Home(tmp_path), transcripts=False)
    request = ImportRequest(path=str(tmp_path))
    assert restore(bench.work(), request).added.prompts == 8
    forget(bench.runtime, ForgetRequest(session="deck"))
    assert not any(restore(bench.work(), request).added.model_dump().values())
    assert timeline(bench) == {"table": WHOLE["table"]}


def test_a_later_import_with_the_repaired_log_replaces_the_guesses(bench, tmp_path):
    write_old_home(Home(tmp_path), transcripts=False)
    for path in (tmp_path / ".selftune", tmp_path, tmp_path / ".selftune"):
        restore(bench.work(), ImportRequest(path=str(path)))
    assert len(list_runs(bench.runtime, RunsRequest()).runs) == 1
    assert timeline(bench) == WHOLE


@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.slow)])
def test_a_kill_at_any_step_loses_nothing(old, tmp_path, stride):
    write_old_home(old, transcripts=False)
    pristine = shutil.copytree(old.home, tmp_path / "pristine")
    kept = {name: content for name, content in files_in(pristine / ".selftune").items() if "selftune.db" not in name}
    for step in itertools.count(0, stride):
        shutil.rmtree(old.home)
        shutil.copytree(pristine, old.home)
        died = dies_at(step, lambda: move_database_in(old.state))
        assert identify(old.state / "selftune.db") in ("ours", "foreign")
        move_database_in(old.state)
        bench = Bench(old.home)
        with contextlib.closing(bench.runtime):
            assert timeline(bench) == WHOLE, step
            assert len(history(bench.runtime, HistoryRequest()).events) == 5
        copy = old.state / "typescript-copy"
        assert kept.items() <= files_in(copy / ".selftune").items()
        assert old_home.HOOK in (copy / ".claude/settings.json").read_text()
        with contextlib.closing(sqlite3.connect(copy / ".selftune/selftune.db")) as database:
            assert database.execute("SELECT count(*) FROM queries").fetchone() == (14,)
        if not died:
            break
    assert step > 20


def corrupt(path, first, times=1):
    """What the old rollback did without a backup file."""
    for _ in range(times):
        folded = textwrap.fill(
            f"{first} Pareto candidate", 78, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
        )
        first = f"---\nname: {path.parent.name}\ndescription: >\n{folded}\n---\n\nMy later edit.\n"
    path.write_text(first)


def test_doctor_offers_to_repair_a_corrupted_description(old, move):
    first = write_old_home(old).decode()
    path = old.home / ".claude/skills/pptx/SKILL.md"
    corrupt(path, first)
    bench, _ = move()
    (check,) = [it for it in doctor(bench.runtime).checks if it.name == "skill pptx"]
    assert check.status == "fail"
    assert f"repair-description --skill-path {path}" in check.fix
    repair(bench.runtime, RepairRequest(skill="pptx"))
    assert path.read_text() == f"---\nname: pptx\ndescription: '{old_home.SLIDES}'\n---\n\nMy later edit.\n"
    with pytest.raises(SelftuneError, match="was not damaged"):
        repair(bench.runtime, RepairRequest(skill="pptx"))


@pytest.mark.parametrize("times", [1, 2])
@pytest.mark.parametrize(
    "field", ['"Reads PDFs. Use when: forms"', ">\n  Reads PDFs.\n  Use when: forms\nallowed-tools: Read"]
)
def test_a_description_is_repaired_without_any_record_of_it(bench, field, times):
    path = bench.add_skill("pdf", "x")
    corrupt(path, f"---\nname: pdf\ndescription: {field}\n---\n\n# pdf\n", times)
    assert repair(bench.runtime, RepairRequest(skill="pdf")).description == "Reads PDFs. Use when: forms"


def test_the_old_agent_skill_gives_way_to_ours(old, move):
    write_old_home(old)
    shared = old.add_skill("selftune", "The old one.", root=".agents/skills").parent
    (shared / "Workflows").mkdir()
    (shared / "Workflows/Evolve.md").write_text("selftune evolve --pareto")
    (old.home / ".claude/skills/selftune").symlink_to("../../.agents/skills/selftune")
    (agents := old.home / ".claude/agents").mkdir()
    (agents / "diagnosis-analyst.md").write_text("Run selftune eval generate --stats.")
    (agents / "pattern-analyst.md").write_text("My own.")
    before = files_in(shared)
    move()
    assert not shared.exists()
    assert files_in(old.state / "typescript-copy/.claude/skills/selftune") == before
    assert "The old one." not in (old.home / ".claude/skills/selftune/SKILL.md").read_text()
    assert list(files_in(agents)) == ["pattern-analyst.md"]


@pytest.mark.parametrize("database", [True, False])
@pytest.mark.parametrize("what", ["session", "before"])
def test_forgetting_reaches_the_copy_and_leaves_the_rest_of_it(old, move, tmp_path, database, what):
    write_old_home(old, transcripts=False, database=database)
    quoting = [{"query": text, "should_trigger": True} for text in (TABLE[1], DECK[0])]
    (old.state / "eval-sets/xlsx.json").write_text(json.dumps(quoting))
    (old.state / "grading").mkdir()
    grade = {"session_id": "table", "graded_at": "2999-01-01T00:00:00Z", "claims": ["It made a pivot table of it."]}
    (old.state / "grading/result-table.json").write_text(json.dumps(grade))
    bench, _ = move()
    choice = {"session": "table", "before": datetime.fromtimestamp(bench.clock() - 50.5 * 3600, UTC)}[what]
    copy = old.state / "typescript-copy"
    assert str(copy) not in forget_everywhere(bench.runtime, ForgetRequest(**{what: choice})).still_in
    traces = (b"pivot table of", old_home.SECRET.encode(), b"agent-table")
    assert [name for name, content in files_in(old.state).items() if any(it in content for it in traces)] == []
    assert json.loads((copy / ".selftune/eval-sets/xlsx.json").read_text()) == quoting[1:]
    other = Bench(tmp_path)
    with contextlib.closing(other.runtime):
        assert restore(other.work(), ImportRequest(path=str(copy))).added.proposals == 2
        assert timeline(other) == {"deck": WHOLE["deck"]}


def test_a_copy_that_cannot_be_scrubbed_is_named(old, move):
    write_old_home(old)
    bench, _ = move()
    copy = old.state / "typescript-copy"
    (copy / ".selftune/eval-sets/pptx.json").write_text('[{"query": "cut sho')
    assert str(copy) in forget_everywhere(bench.runtime, ForgetRequest(session="deck")).still_in
