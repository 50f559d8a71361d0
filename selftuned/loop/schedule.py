"""The daemon's own schedule. Due times are in the database, so they survive sleep and restarts."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from selftuned.base.clock import DAY, HOUR
from selftuned.base.errors import Cancelled, SelftuneError
from selftuned.base.views import Request, View
from selftuned.ingest.sync import sync, synced_agents
from selftuned.loop.backup import backup
from selftuned.loop.orchestrate import RunRequest, known_history, may_run_unattended, orchestrate
from selftuned.loop.watching import Watcher
from selftuned.release.watch import watched
from selftuned.runtime.context import Runtime
from selftuned.runtime.jobs import Jobs, UseCase
from selftuned.runtime.work import Work
from selftuned.store.facts import get_fact, set_fact

log = logging.getLogger(__name__)

# Timers stand still while a computer sleeps, so one long timer would fire hours late. A short one reads the clock.
LOOK_SECONDS = 300


@dataclass(frozen=True)
class Task:
    name: str
    every: float
    use_case: UseCase[Any]
    request: Callable[[Runtime], Request | None]  # None: not now, and the task stays due


class Watching(View):
    proposal_ids: list[str]


def watch_deploys(work: Work, request: Request) -> Watching:
    """New prompts wake the watcher by themselves. This brings round the looks that had to wait."""
    work.runtime.part(Watcher).look(work)
    return Watching(proposal_ids=[proposal.id for proposal in watched(work.runtime)])


def _watch_request(runtime: Runtime) -> Request | None:
    return Request() if runtime.settings.loop.active and watched(runtime) else None


TASKS = (
    Task("sync", HOUR / 2, sync, lambda runtime: known_history(runtime) if synced_agents(runtime) else None),
    Task("run", 2 * HOUR, orchestrate, lambda runtime: RunRequest() if may_run_unattended(runtime) else None),
    Task("watch", HOUR, watch_deploys, _watch_request),
    Task("backup", DAY, backup, lambda _: Request()),
)


class ScheduledTask(View):
    name: str
    every_seconds: float
    last_started_at: datetime | None
    due_at: datetime
    job_id: int | None = None  # of the job that this call started


class Timetable(View):
    tasks: list[ScheduledTask]


def timetable(runtime: Runtime) -> Timetable:
    now, tasks = runtime.now(), []
    with runtime.db.read() as connection:
        for task in list(runtime.part(Scheduler).tasks.values()):
            last = get_fact(connection, f"scheduled:{task.name}")
            due = now if last is None or last > now else last + task.every  # the clock may have been set back
            tasks.append(ScheduledTask(name=task.name, every_seconds=task.every, last_started_at=last, due_at=due))
    return Timetable(tasks=tasks)


def run_due(runtime: Runtime) -> Timetable:
    """Start each task that is due, once however many turns it missed. It does not wait for them."""
    jobs, started = runtime.part(Jobs), {}
    with runtime.part(Scheduler).lock:
        busy = {job.kind for job in jobs.running()}
        tasks = dict(runtime.part(Scheduler).tasks)
        for entry in timetable(runtime).tasks:
            task = tasks.get(entry.name) if entry.due_at <= datetime.fromtimestamp(runtime.now(), UTC) else None
            if task and task.use_case.__name__ not in busy and (request := task.request(runtime)) is not None:
                with runtime.db.write() as connection:
                    set_fact(connection, f"scheduled:{task.name}", runtime.now())
                started[task.name] = jobs.start(task.use_case, request, unattended=True).job.id
    return Timetable(tasks=[it.model_copy(update={"job_id": started.get(it.name)}) for it in timetable(runtime).tasks])


class Scheduler:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.tasks = {task.name: task for task in TASKS}  # a higher layer may add its own
        self.lock = threading.Lock()  # cron and the timer may ask at the same moment

    def start(self) -> None:
        from apscheduler.schedulers.background import BackgroundScheduler
        from apscheduler.triggers.interval import IntervalTrigger

        timer = BackgroundScheduler(timezone=UTC)
        every = IntervalTrigger(seconds=LOOK_SECONDS, timezone=UTC)
        job = timer.add_job(self._look, every, coalesce=True, misfire_grace_time=None)
        timer.start()
        self._runtime.on_close.callback(timer.shutdown)

        def follow_the_clock() -> None:
            # APScheduler waits for a time of day, so a clock that was set back would stop it for as long.
            if job.next_run_time.timestamp() > time.time() + 2 * LOOK_SECONDS:
                job.modify(next_run_time=datetime.now(UTC))

        self._runtime.history_changed.listeners.append(follow_the_clock)

    def _look(self) -> None:
        try:
            run_due(self._runtime)
        except Cancelled:  # the daemon is stopping
            pass
        except SelftuneError as error:
            log.warning("The schedule waits: %s %s", error.message, error.suggestion)
