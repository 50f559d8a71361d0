"""What the soak leaves to chance, each at its exact moment. A limit on this process's files stands for the disk."""

import resource

import pytest
from sqlalchemy import select, update

from selftuned.base.errors import SelftuneError
from selftuned.base.processes import run_program
from selftuned.base.views import Request, View
from selftuned.release import journal
from selftuned.release.deploy import DeployRequest, deploy
from selftuned.release.watch import watched
from selftuned.runtime.jobs import Jobs
from selftuned.store.tables.daemon import jobs
from selftuned.store.tables.releases import intended_writes


class Disk:
    """When full it takes no file over 1,000 bytes: a small SKILL.md still fits, and the database's log does not."""

    def __init__(self):
        self._limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(self):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, self._limits[1]))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        resource.setrlimit(resource.RLIMIT_FSIZE, self._limits)


def idle(work, request: Request):
    return View()


def stored_states(bench):
    with bench.runtime.db.read() as connection:
        return connection.scalars(select(jobs.c.state)).all()


def test_a_job_that_ends_on_a_full_disk_keeps_its_outcome_and_is_recorded_later(bench):
    def fill(work, request):
        disk.fill()
        return View()

    runner = bench.runtime.part(Jobs)
    with Disk() as disk:
        job = runner.start(fill, Request()).wait()
    assert stored_states(bench) == ["running"]
    assert (runner.get(job.id).state, runner.recent(1)[0].state) == ("done", "done")
    runner.start(idle, Request()).wait()
    assert stored_states(bench) == ["done", "done"]


def test_recovery_on_a_full_disk_lets_the_daemon_start(bench):
    job = bench.runtime.part(Jobs).start(idle, Request()).wait()
    with bench.runtime.db.write() as connection:
        connection.execute(update(jobs).values(state="running"))
    with Disk() as disk:
        disk.fill()
        bench.runtime.part(Jobs).recover([idle])
    assert bench.runtime.part(Jobs).get(job.id).error.code == "INTERRUPTED"


def test_a_model_call_on_a_full_disk_names_the_disk(bench):
    def call(work, request):
        with Disk() as disk:
            disk.fill()
            run_program(["/bin/cat"], env={}, stdin="x" * 100_000, timeout=30)

    assert bench.runtime.part(Jobs).start(call, Request()).wait().error.code == "STORAGE_FAILED"


def test_a_deploy_that_cannot_be_recorded_is_taken_back(bench):
    path = bench.add_skill("pptx", "Makes decks.")
    before, listeners = path.read_bytes(), bench.runtime.db.committed.listeners

    def fill_once_intended():
        with bench.runtime.db.read() as connection:
            if connection.execute(select(intended_writes)).first():
                disk.fill()

    listeners.append(fill_once_intended)
    with Disk() as disk, pytest.raises(SelftuneError) as refusal:
        deploy(bench.work(), DeployRequest(skill="pptx", description="Makes slides."))
    listeners.remove(fill_once_intended)
    assert (refusal.value.code, path.read_bytes()) == ("STORAGE_FAILED", before)
    journal.recover(bench.runtime)
    assert (watched(bench.runtime), path.read_bytes()) == ([], before)
