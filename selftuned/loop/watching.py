"""Watches each live deploy as new prompts arrive, and rolls back one that does harm."""

from sqlalchemy import func, select

from selftuned.base.clock import HOUR
from selftuned.detect.examine import Examiner, catch_up
from selftuned.release.ledger import Proposal
from selftuned.release.state import Releases
from selftuned.release.watch import WatchRequest, watch, watched
from selftuned.runtime.chores import Chore
from selftuned.runtime.context import Runtime
from selftuned.runtime.jobs import Jobs
from selftuned.runtime.work import Work
from selftuned.store.tables.detection import findings, rankings
from selftuned.store.tables.grades import grades

_SETTLE_SECONDS = 2.0
_RETRY_SECONDS = HOUR
_STOP_CHECK_SECONDS = 0.2


class Watcher:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._seen: dict[str, tuple[object, ...]] = {}  # by proposal: the evidence at its last look
        self._retry_at: dict[str, float] = {}  # for a look that failed, or had to wait for the judge

    def start(self) -> None:
        runtime = self._runtime
        chore: Chore = Chore(
            runtime, lambda: self.look(Work(runtime, unattended=True, cancelled=chore.stopping)), _SETTLE_SECONDS
        )
        for signal in (runtime.settings_changed, runtime.part(Examiner).examined):
            signal.listeners.append(chore.request)
        runtime.history_changed.listeners.append(lambda: chore.request() if self._has_fresh_deploy() else None)
        chore.request()

    def look(self, work: Work) -> None:
        """Starts a job for each watched deploy that has something new, and waits for it."""
        runtime = self._runtime
        if not runtime.settings.loop.active or not watched(runtime):
            return
        catch_up(work)
        for proposal in watched(runtime):
            evidence = self._evidence(proposal)
            is_new = any(evidence) and evidence != self._seen.get(proposal.id)
            is_due = self._retry_at[proposal.id] <= runtime.now() if proposal.id in self._retry_at else is_new
            if is_due and runtime.settings.loop.active:
                self._seen[proposal.id] = evidence
                self._watch(work, proposal)

    def _has_fresh_deploy(self) -> bool:
        """A collapse shows in the first prompts, so for an hour they do not wait to be examined in a batch."""
        live, since = self._runtime.part(Releases).live.values(), self._runtime.now() - HOUR
        return any(it.deployed_at and it.deployed_at.timestamp() > since for it in live)

    def _watch(self, work: Work, proposal: Proposal) -> None:
        request = WatchRequest(skill_path=str(proposal.skill_path), auto_rollback=True)
        running = self._runtime.part(Jobs).start(watch, request, unattended=True)
        while (job := running.wait(_STOP_CHECK_SECONDS)).state == "running":
            work.stop_if_cancelled()
        self._retry_at.pop(proposal.id, None)
        if job.state == "cancelled":
            del self._seen[proposal.id]
        elif job.result is None or job.result["postponed"]:
            self._retry_at[proposal.id] = self._runtime.now() + _RETRY_SECONDS

    def _evidence(self, proposal: Proposal) -> tuple[object, ...]:
        """Sums that change with any new finding, label or grade since the deploy. All zero while there is none."""
        assert proposal.deployed_at is not None
        since = proposal.deployed_at.timestamp()
        said = func.coalesce(findings.c.label, findings.c.correction)
        found = select(func.count(), func.total(findings.c.suspect), func.count(said), func.total(said))
        found = found.select_from(findings.join(rankings, rankings.c.prompt_id == findings.c.prompt_id))
        graded = select(func.count(grades.c.process), func.count(grades.c.quality))
        with self._runtime.db.read() as connection:
            return tuple(
                total
                for query, table in ((found, findings), (graded, grades))
                for total in connection.execute(
                    query.where(table.c.skill_id == proposal.skill_id, table.c.at >= since)
                ).one()
            )
