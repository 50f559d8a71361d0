"""One run of the loop: sync, examine, confirm, grade, select, evolve, deploy and watch."""

import contextlib
import threading
import time
from collections.abc import Iterator

from pydantic import Field

from selftuned.base.clock import HOUR
from selftuned.base.errors import Cancelled
from selftuned.base.text import counted
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.catalogue.snapshot import Skill
from selftuned.detect import evidence, signals
from selftuned.detect.confirm import confirm
from selftuned.detect.examine import catch_up
from selftuned.evaluate.grading.grader import grade_recent
from selftuned.ingest.sync import SyncRequest, sync, synced_agents
from selftuned.loop.improving import improve
from selftuned.loop.runs import Decision, RunReport, routine_calls_today, store_run
from selftuned.loop.selection import rank_skills
from selftuned.models.budget import Budget
from selftuned.models.calls import Models
from selftuned.release.state import Releases
from selftuned.release.watch import WatchRequest, watch
from selftuned.runtime.context import Runtime
from selftuned.runtime.jobs import describe_failure
from selftuned.runtime.work import Work

ROUTINE_SHARE = 0.2  # of the daily calls, for confirming and grading: any more, and no proof would fit beside them
CONFIRM_CALLS = 8
GRADED_USES = 10  # for each skill: one call's worth
_FEWEST_TO_CONFIRM = 3


class RunRequest(SkillChoice):
    dry_run: bool = False
    review_required: bool = Field(False, description="Leave proven changes waiting in `proposals`.")
    max_skills: int = Field(5, ge=0, le=1000)
    max_auto_grade: int = Field(5, ge=0, le=1000)
    recent_window: float = Field(24, ge=0, le=1_000_000, description="Watch the deploys of this many hours.")
    sync_force: bool = False
    corrected_only: bool = Field(False, description="Only evolve the skills that the user has corrected.")


class _OneAtATime:
    def __init__(self, runtime: Runtime) -> None:
        self.lock = threading.Lock()


def may_run_unattended(runtime: Runtime) -> bool:
    return runtime.settings.loop.active and runtime.part(Budget).spending().usage_limit_until is None


def known_history(runtime: Runtime) -> SyncRequest:
    """Unattended, only the agents whose history the user has had read are synced."""
    known = synced_agents(runtime)
    return SyncRequest(skip=[name for name in runtime.agents if name not in known])


def orchestrate(work: Work, request: RunRequest) -> RunReport:
    if request.skill or request.skill_path:
        find_skill(work.runtime, request)  # a mistyped name is refused before anything waits or is stored
    with work.holding(work.runtime.part(_OneAtATime).lock, lambda: "Waiting for the run that is under way"):
        return _Run(work, request).perform()


class _Run:
    def __init__(self, work: Work, request: RunRequest) -> None:
        self._work, self._request = work, request
        self._runtime, self._models = work.runtime, work.part(Models)
        self._routine_calls = 0
        self._report = RunReport(
            timestamp=work.runtime.now(),
            started_by="correction" if request.corrected_only else "schedule" if work.unattended else "user",
            dry_run=request.dry_run,
            approval_mode="review" if request.review_required else "auto",
        )

    def perform(self) -> RunReport:
        """A cancelled run is stored too, for what it had done by then."""
        report, started = self._report, time.monotonic()
        try:
            skills = self._observe()
            with self._runtime.part(Budget).sparing_the_watch(self._work):
                if not self._request.corrected_only:
                    self._confirm_and_grade(skills)
                self._evolve(skills)
            self._watch(skills)
            report.finished = True
        finally:
            report.llm_calls, report.elapsed_ms = self._models.calls, round(1000 * (time.monotonic() - started))
            _sum_up(report)
            if not report.dry_run:
                report.run_id = store_run(self._runtime, report, self._routine_calls if self._work.unattended else 0)
        return report

    def _observe(self) -> list[Skill]:
        runtime, request = self._runtime, self._request
        with self._step("Sync"):
            sync(self._work, known_history(runtime) if self._work.unattended else SyncRequest(force=request.sync_force))
        skills = list(runtime.part(Catalogue).refresh(request.cwd, thorough=True).skills.values())
        self._report.total_skills = len(skills)
        with self._step("Looking for misses"):
            catch_up(self._work)
        if request.skill or request.skill_path:
            return [find_skill(runtime, request)]
        corrected = signals.pending(runtime)
        return [skill for skill in skills if skill.id in corrected or not request.corrected_only]

    def _confirm_and_grade(self, skills: list[Skill]) -> None:
        work, request = self._work, self._request
        room, kept_for_confirming = self._models.calls_left(), 0
        if work.unattended:
            share = round(ROUTINE_SHARE * self._runtime.settings.budget.daily_calls)
            room, kept_for_confirming = min(room, share - routine_calls_today(self._runtime)), share // 2
        try:
            with self._step("Confirming misses"):
                only = skills[0] if request.skill or request.skill_path else None
                fewest = _FEWEST_TO_CONFIRM if work.unattended else 1
                if problem := confirm(work, only, min(CONFIRM_CALLS, room), fewest=fewest).problem:
                    self._report.problems.append(f"Confirming misses: {problem}")
            if not request.dry_run:
                self._grade(skills, room - kept_for_confirming)
        finally:
            self._routine_calls = self._models.calls

    def _grade(self, skills: list[Skill], room: int) -> None:
        """Skills with a live change go first, since the watch compares their grades; then the most used."""
        used, live = evidence.counts(self._runtime), self._runtime.part(Releases).live
        fired = [skill for skill in skills if skill.id in used and used[skill.id].triggers]
        for skill in sorted(fired, key=lambda it: (it.real_path not in live, -used[it.id].triggers)):
            is_enough = self._report.auto_graded >= self._request.max_auto_grade or self._models.calls >= room
            if is_enough or self._models.last_failure:
                return
            with self._step(f"Grading {skill.name}"):
                self._report.auto_graded += bool(grade_recent(self._work, skill, GRADED_USES))

    def _evolve(self, skills: list[Skill]) -> None:
        request = self._request
        for standing in rank_skills(self._runtime, skills, request.max_skills, self._work.unattended):
            if standing.skip:
                decision = Decision(skill=standing.skill.name, action="skip", reason=standing.skip)
            else:
                decision = improve(self._work, standing, request.dry_run, request.review_required)
            self._report.decisions.append(decision)
            self._report.evaluated += 1

    def _watch(self, skills: list[Skill]) -> None:
        report, live = self._report, self._runtime.part(Releases).live
        since = self._runtime.now() - self._request.recent_window * HOUR
        fresh = {decision.proposal_id for decision in report.decisions if decision.deployed}
        for skill in skills:
            change = live.get(skill.real_path) if skill.agents else None  # no prompt can reach a draft
            if change is None or change.id in fresh or (change.deployed_at or change.created_at).timestamp() < since:
                continue
            self._models.start_afresh()
            with self._step(f"Watching {skill.name}"):
                look = WatchRequest(skill_path=str(skill.path), auto_rollback=True, dry_run=report.dry_run)
                seen = watch(self._work, look)
                skipped = (it for it in report.decisions if (it.skill, it.action) == (skill.name, "skip"))
                if earlier := next(skipped, None):
                    report.decisions.remove(earlier)
                report.decisions.append(
                    Decision(
                        skill=skill.name,
                        action="watch",
                        reason="It was changed recently.",
                        outcome=seen.verdict,
                        proposal_id=change.id,
                        alert=seen.alert,
                        rolled_back=seen.rolled_back,
                        pass_rate=seen.snapshot.pass_rate,
                        recommendation=seen.recommendation,
                    )
                )

    @contextlib.contextmanager
    def _step(self, title: str) -> Iterator[None]:
        self._work.report(title)
        try:
            yield
        except Cancelled:
            raise
        except Exception as error:  # noqa: BLE001 (the rest of the run goes on, and its report tells of this)
            problem = describe_failure(error)
            self._report.problems.append(f"{title}: {problem.message} {problem.suggestion}")


def _sum_up(report: RunReport) -> None:
    decisions = report.decisions
    actions: list[str] = [decision.action for decision in decisions]
    report.evolved, report.watched, report.skipped = map(actions.count, ("evolve", "watch", "skip"))
    report.freshly_watched_skills = [decision.skill for decision in decisions if decision.deployed]
    report.deployed = len(report.freshly_watched_skills)
    searched = [decision.outcome for decision in decisions if decision.search_id]
    report.package_searched = len(searched)
    report.package_improved = sum(it in ("deployed", "would_deploy", "waiting_for_approval") for it in searched)
    groups = {
        "Improved {}.": report.freshly_watched_skills,
        "Would improve {}.": [it.skill for it in decisions if it.outcome == "would_deploy"],
        "Your approval is needed for {}.": [it.skill for it in decisions if it.outcome == "waiting_for_approval"],
        "Rolled back {}.": [it.skill for it in decisions if it.rolled_back],
        "Saw harm to {}.": [it.skill for it in decisions if it.outcome == "regressed" and not it.rolled_back],
        "Proved no gain for {}.": [it.skill for it in decisions if it.outcome in ("no_gain", "too_little_evidence")],
        "Wording cannot help {}.": [it.skill for it in decisions if it.outcome == "not_a_wording_problem"],
        "Could not measure {}.": [it.skill for it in decisions if it.outcome in ("failed", "not_measured")],
        "Put off {}.": [it.skill for it in decisions if it.outcome == "put_off"],
    }
    sentences = [form.format(", ".join(names)) for form, names in groups.items() if names]
    sentences = sentences or [f"Looked at {counted(report.evaluated, 'skill')} and changed none."]
    sentences += [f"Met {counted(len(report.problems), 'problem')}."] if report.problems else []
    report.summary = " ".join(sentences + ([] if report.finished else ["The run was cut short."]))
