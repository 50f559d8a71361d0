"""Starts the daemon's background work, after finishing whatever a crash left half done."""

import logging

from selftuned.base.errors import SelftuneError
from selftuned.detect.examine import Examiner
from selftuned.evolve.evolve import evolve
from selftuned.ingest.follow import Follower
from selftuned.ingest.inbox import Inbox
from selftuned.ingest.sync import sync
from selftuned.loop.activation.hook import Activation
from selftuned.loop.corrections import CorrectionRuns
from selftuned.loop.guards import Reviews
from selftuned.loop.memory import keep_memory
from selftuned.loop.schedule import Scheduler
from selftuned.loop.watching import Watcher
from selftuned.release import journal
from selftuned.runtime.context import Runtime
from selftuned.runtime.jobs import Jobs
from selftuned.runtime.memory import Tidier

log = logging.getLogger(__name__)


def start_background(runtime: Runtime) -> None:
    runtime.part(Inbox)
    runtime.part(Tidier)
    keep_memory(runtime)
    runtime.part(CorrectionRuns)
    try:
        journal.recover(runtime)
    except SelftuneError as error:  # the next deploy or rollback tries again
        log.warning("%s %s", error.message, error.suggestion)
    runtime.part(Reviews)
    runtime.part(Activation)
    runtime.part(Scheduler).start()
    runtime.part(Examiner).start()
    runtime.part(Watcher).start()
    runtime.part(Jobs).recover([sync, evolve])
    try:
        runtime.part(Follower).start()
    except SelftuneError as error:  # the daemon must stay up for `selftune config` to mend the settings
        log.warning("%s %s", error.message, error.suggestion)
