"""Starts a focused run once a turn has ended after a correction, so that the fix can arrive while the user works."""

from selftuned.detect import signals
from selftuned.detect.examine import Examiner
from selftuned.loop.orchestrate import RunRequest, may_run_unattended, orchestrate
from selftuned.runtime.chores import Chore
from selftuned.runtime.context import Runtime
from selftuned.runtime.jobs import Jobs

FOCUSED_SKILLS = 2
_SETTLE_SECONDS = 1.0


class CorrectionRuns:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._last_stop = 0.0
        self._answered: set[int] = set()  # each correction starts one run at most; after that the schedule has it
        self._chore = Chore(runtime, self.run_if_corrected, _SETTLE_SECONDS)
        runtime.part(Examiner).signalled.listeners.append(self._chore.request)  # it may be found after its Stop

    def note_stop(self) -> None:
        """For the Stop hook: it only touches memory."""
        self._last_stop = self._runtime.now()
        self._chore.request()

    def run_if_corrected(self) -> None:
        """It waits for the run, so whatever arrives meanwhile is gathered into one more."""
        pending = [signal for of_skill in signals.pending(self._runtime).values() for signal in of_skill]
        ripe = {signal.prompt_id for signal in pending if signal.at <= self._last_stop}
        if ripe <= self._answered or not may_run_unattended(self._runtime):
            return
        self._answered = ripe
        request = RunRequest(corrected_only=True, max_skills=FOCUSED_SKILLS)
        running = self._runtime.part(Jobs).start(orchestrate, request, unattended=True)
        while not running.ended.wait(0.5) and not self._chore.stopping.is_set():
            pass
