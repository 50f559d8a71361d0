"""Says whether a skill's last deploy did harm, and can roll it back."""

import contextlib
from datetime import datetime
from shlex import quote
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection, update

from selftuned.agents.failures import ModelError
from selftuned.base.clock import DAY
from selftuned.base.views import View
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.catalogue.snapshot import Skill
from selftuned.detect.confirm import confirm
from selftuned.detect.examine import catch_up
from selftuned.ingest.sync import SyncReport, SyncRequest, sync
from selftuned.models.calls import Models
from selftuned.release import journal, ledger
from selftuned.release.ledger import SKILL_FILE, Event, Look, Proposal, Verdict, Version
from selftuned.release.rollback import undo
from selftuned.release.samples import Case, Samples, gather
from selftuned.release.sequential import FEWEST
from selftuned.release.snapshot import WatchSnapshot, snapshot_of
from selftuned.release.state import Releases
from selftuned.release.verdict import Limits, Measure, measures, weigh
from selftuned.runtime.claims import Claims
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work
from selftuned.skills.frontmatter import read_skill
from selftuned.skills.walk import load
from selftuned.store.tables.releases import proposals

WATCH_SECONDS = 30 * DAY
JUDGE_BATCH = 10  # new prompts that are worth an unattended call while nothing looks decisive
MAX_CALLS = 8
_PASSING_LIMITS = ("BUDGET", "USAGE_LIMIT", "HISTORY_FORGOTTEN")


class WatchRequest(SkillChoice):
    window: int = Field(20, ge=1, description="How many of the latest sessions the snapshot covers.")
    threshold: float = Field(0.1, ge=0, le=1, description="The smallest drop that matters.")
    baseline: float | None = Field(None, ge=0, le=1, description="In place of the measured earlier trigger rate.")
    grade_threshold: float = Field(0.15, ge=0, le=1)
    grade_watch: bool = True
    auto_rollback: bool = False
    dry_run: bool = Field(False, description="Store nothing of the look, and roll nothing back.")
    sync_first: bool = False
    sync_force: bool = False


class WatchReport(View):
    skill: str
    verdict: Verdict
    final: bool
    summary: str
    proposal_id: str | None
    deployed_at: datetime | None
    measures: list[Measure]
    instrument: Literal["judge", "matcher", "both"]
    problem: str | None = Field(description="Why the judge could not rule on every prompt.")
    postponed: bool = Field(description="It waits for the judge, which is over a limit for now.")
    llm_calls: int
    snapshot: WatchSnapshot
    alert: str | None
    rolled_back: bool = Field(serialization_alias="rolledBack")
    recommendation: str
    recommended_command: str | None
    grade_alert: str | None = Field(serialization_alias="gradeAlert")
    grade_regression: dict[str, float] | None = Field(serialization_alias="gradeRegression")
    sync_result: SyncReport | None


def watched(runtime: Runtime) -> list[Proposal]:
    """Each skill's last deploy, until its verdict is final, 30 days have passed or the user has rewritten it."""
    with runtime.db.read() as connection:
        recent = ledger.deployed(connection, since=runtime.now() - WATCH_SECONDS)
        last = {proposal.skill_id: proposal for proposal in reversed(recent)}.values()
        return [it for it in last if not (it.watch and it.watch.final) and _is_in_place(connection, it)]


def _is_in_place(connection: Connection, proposal: Proposal) -> bool:
    written = read_skill(ledger.files_of(connection, proposal)[SKILL_FILE].after or b"")
    return load(proposal.skill_path).description.split() == written.description.split()


def watch(work: Work, request: WatchRequest) -> WatchReport:
    runtime = work.runtime
    skill = find_skill(runtime, request)
    synced = sync(work, SyncRequest(force=request.sync_force)) if request.sync_first or request.sync_force else None
    catch_up(work)
    calls_before = work.part(Models).calls
    # A look that nobody asked for must not make the user's own command or edit wait.
    with contextlib.nullcontext() if work.unattended else runtime.part(Claims).hold(work, skill.name, skill.real_path):
        watching = _Watch(work, skill, request)
        watching.consult_judge()
        rolled_back = not request.dry_run and watching.conclude()
    runtime.part(Releases).announce()
    return watching.report(rolled_back, llm_calls=work.part(Models).calls - calls_before, sync_result=synced)


class _Watch:
    def __init__(self, work: Work, skill: Skill, request: WatchRequest) -> None:
        self._work, self._runtime, self._skill, self._request = work, work.runtime, skill, request
        self._limits = Limits(
            request.threshold, request.grade_threshold if request.grade_watch else None, request.baseline
        )
        self._problem: str | None = None
        self._postponed = False
        with self._runtime.db.read() as connection:
            live = ledger.deployed(connection, skill.id)
            self._version: Version | None = ledger.version_of(connection, live[0]) if live else None
        self._samples, self._look = self._measure()

    def consult_judge(self) -> None:
        """If the judge cannot rule, the matcher decides. The loop waits out a limit first, since that will pass."""
        models = self._work.part(Models)
        reachable = {it for it in self._samples.unjudged_agents if it in self._runtime.agents and models.can_ask(it)}
        waiting = [case for case in self._samples.awaiting_judge if case.agent in reachable]
        if not waiting or not self._is_worth_a_call(waiting):
            return
        try:
            self._problem = confirm(self._work, self._skill, MAX_CALLS, since=min(it.at for it in waiting)).problem
            is_limited = models.calls_left() < 1
        except ModelError as error:
            self._problem, is_limited = f"{error.message} {error.suggestion}", error.code in _PASSING_LIMITS
        self._samples, self._look = self._measure()
        can_wait = self._work.unattended and self._runtime.settings.budget.daily_calls > 0
        if is_limited and can_wait and reachable & self._samples.unjudged_agents:
            summary = "The latest prompts wait for the judge, which is over a limit."
            self._postponed, self._look = True, Look(verdict="not_enough_data", final=False, summary=summary)

    def conclude(self) -> bool:
        """Store the look, and roll back if that is due. Returns whether it did."""
        releases, look = self._runtime.part(Releases), self._look
        with releases.lock:
            journal.recover(self._runtime)
            with self._runtime.db.read() as connection:
                live = next(iter(ledger.deployed(connection, self._skill.id)), None)
            if live is None or self._version is None or live.id != self._version.id:  # it changed meanwhile
                return False
            self._store(live)
            if look.verdict == "regressed" and self._request.auto_rollback:
                return undo(self._work, live, look.summary).rolled_back
        return False

    def report(self, rolled_back: bool, **more: Any) -> WatchReport:
        look, version, found = self._look, self._version, measures(self._samples, self._limits)
        regressed = look.verdict == "regressed"
        grade = next((measure for measure in found[2:] if measure.regressed and regressed), None)
        means = grade and {"before": grade.before or 0, "after": grade.after or 0}
        agents = {case.agent for case in (*self._samples.cases.before, *self._samples.cases.after)}
        unjudged = self._samples.unjudged_agents
        recommendation, command = self._advice(rolled_back)
        return WatchReport(
            **dict(look),
            **more,
            skill=self._skill.name,
            proposal_id=version.id if version else None,
            deployed_at=version.deployed_at if version else None,
            measures=found,
            instrument="matcher" if unjudged == agents else "both" if unjudged else "judge",
            problem=self._problem,
            postponed=self._postponed,
            snapshot=snapshot_of(
                self._samples, self._skill.name, self._request.window, found[0].before, regressed, self._runtime.now()
            ),
            alert=look.summary if regressed else None,
            rolled_back=rolled_back,
            recommendation=recommendation,
            recommended_command=command and f"selftune {command} --skill {quote(self._skill.name)}",
            grade_alert=grade.summary if grade else None,
            grade_regression=means | {"delta": means["before"] - means["after"]} if means else None,
        )

    def _is_worth_a_call(self, waiting: list[Case]) -> bool:
        after = self._samples.cases.after
        if len(after) < FEWEST or (self._version is None and self._limits.baseline is None):
            return False
        at_worst = weigh(self._samples.at_worst(), self._limits, changes_body=False)
        is_decisive = self._look.final or "regressed" in (self._look.verdict, at_worst.verdict)
        return not self._work.unattended or is_decisive or len(set(waiting) & set(after)) >= JUDGE_BATCH

    def _measure(self) -> tuple[Samples, Look]:
        samples, version = gather(self._runtime, self._skill, self._version), self._version
        if version is None and self._limits.baseline is None:
            return samples, Look(verdict="not_enough_data", final=False, summary="It has no live deploy to watch.")
        return samples, weigh(samples, self._limits, changes_body=version is not None and version.kind != "description")

    def _store(self, live: Proposal) -> None:
        """A look on the user's own terms is on record, but neither ends nor reopens the daemon's watch."""
        usual = WatchRequest()
        is_usual = self._limits == Limits(usual.threshold, usual.grade_threshold, usual.baseline)
        final = self._look.final if is_usual else bool(live.watch and live.watch.final)
        look = self._look.model_copy(update={"final": final})
        if look == live.watch:
            return
        with self._runtime.db.write() as connection:
            connection.execute(update(proposals).where(proposals.c.id == live.id).values(watch=look.model_dump()))
            if look.verdict not in ("not_enough_data", live.watch and live.watch.verdict):
                details = f"{look.verdict.capitalize()}. {look.summary}"
                ledger.log(connection, live.id, Event("watched", self._runtime.now(), details, self._work.unattended))

    def _advice(self, rolled_back: bool) -> tuple[str, str | None]:
        """What to do, and the command for it."""
        if rolled_back:
            return "The deploy was rolled back.", "history"
        if self._look.verdict == "regressed":
            return ("Roll the deploy back.", "rollback") if self._version else ("Improve the description.", "evolve")
        if self._version is None and self._limits.baseline is None:
            return "Deploy a change first, or give --baseline.", "evolve"
        if self._look.verdict == "stable":
            return "Keep it as it is.", None
        if len(self._samples.fired.before) < FEWEST and self._limits.baseline is None:
            return "Give --baseline with the trigger rate that you expect.", None
        return "Look again after more use.", "watch"
