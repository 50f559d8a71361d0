import contextlib
import sqlite3

import pytest

from selftuned.base.clock import DAY
from selftuned.base.errors import SelftuneError
from selftuned.ingest.forget import ForgetRequest, forget
from selftuned.loop.schedule import run_due
from selftuned.reports.sessions import SessionsRequest, list_sessions
from selftuned.runtime.jobs import Jobs
from selftuned.store import migrations
from selftuned.store.backups import KEPT_BACKUPS, back_up, list_backups
from selftuned.transfer.restore import ImportRequest, restore


def test_one_backup_a_day_and_only_a_few_are_kept(bench):
    made = []
    for _ in range(2 * (KEPT_BACKUPS + 2)):
        (task,) = [task for task in run_due(bench.runtime).tasks if task.name == "backup"]
        if task.job_id:
            made.append(bench.runtime.part(Jobs).get(task.job_id, wait=30).result["path"])
        bench.clock.advance(0.6 * DAY)
    assert len(made) == KEPT_BACKUPS + 2
    assert [str(path) for path in list_backups(bench.runtime.db.path)] == made[::-1][:KEPT_BACKUPS]
    assert {path.stat().st_mode & 0o777 for path in list_backups(bench.runtime.db.path)} == {0o600}


def test_a_migration_is_preceded_by_a_backup(bench):
    bench.add_session(["make slides"])
    bench.sync()
    migrations.MIGRATIONS.append(lambda connection: connection.exec_driver_sql("DELETE FROM sessions"))
    try:
        bench.restart()
        bench.restart()
    finally:
        migrations.MIGRATIONS.pop()
    (backup,) = list_backups(bench.runtime.db.path)
    with contextlib.closing(sqlite3.connect(backup)) as database:
        assert database.execute("SELECT text FROM prompts").fetchall() == [("make slides",)]


def test_forget_leaves_one_backup_and_no_trace_in_it(bench):
    bench.add_session(["the merger with Initech"], session="private")
    bench.add_session(["make slides"])
    bench.sync()
    for age in (1, 2):
        back_up(bench.runtime.db.path, bench.clock() - age * DAY)
    forget(bench.runtime, ForgetRequest(session="private"))
    (backup,) = (bench.state / "backups").iterdir()
    assert b"Initech" not in backup.read_bytes()
    assert b"make slides" in backup.read_bytes()


def test_a_damaged_database_keeps_its_backups_and_names_the_newest(bench):
    bench.add_session(["make slides"])
    bench.sync()
    path = bench.runtime.db.path
    made = [back_up(path, bench.clock() - age * DAY) for age in (1, 2, 3)]
    bench.runtime.close()
    bench.runtime = None
    path.write_bytes(path.read_bytes()[:200] + b"\xff" * 9000)
    with pytest.raises(SelftuneError):
        back_up(path, bench.clock())
    assert sorted((bench.state / "backups").iterdir(), reverse=True) == made
    with pytest.raises(SelftuneError) as refusal:
        bench.restart()
    assert f"selftune import {made[0]}" in refusal.value.suggestion

    path.rename(path.with_name("damaged.db"))
    bench.restart()
    restore(bench.work(), ImportRequest(path=str(made[0])))
    assert [it.prompts[0].text for it in list_sessions(bench.runtime, SessionsRequest()).sessions] == ["make slides"]
