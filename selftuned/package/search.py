"""`search-run`: a bounded search for a better package, which is recorded and can be applied."""

import shlex
import uuid
from dataclasses import replace
from typing import Literal

from pydantic import Field

from selftuned.base.errors import SelftuneError
from selftuned.base.files import refuse_read_only
from selftuned.catalogue.lookup import find_skill
from selftuned.catalogue.snapshot import Skill
from selftuned.evaluate.routing import Mode, choose_mode
from selftuned.evaluate.stage import Stage
from selftuned.models.calls import Models
from selftuned.package import plan
from selftuned.package.contents import read_package
from selftuned.package.contest import Contest
from selftuned.package.evaluator import Evaluation, Evaluator
from selftuned.package.frontier import Candidate, Frontier
from selftuned.package.search_report import Outcome, Provenance, SearchReport, SurfacePlan
from selftuned.package.suite import PackageChoice, Sources, build_suite
from selftuned.release import ledger, proposals
from selftuned.release.deploy import deploy_proposal
from selftuned.runtime.claims import Claims
from selftuned.runtime.work import Work
from selftuned.skills.editing import with_description
from selftuned.skills.frontmatter import read_skill


class SearchRequest(PackageChoice):
    surface: Literal["routing", "body", "both"] = "both"
    max_candidates: int = Field(plan.DEFAULT_CANDIDATES, ge=1, le=20)
    apply_winner: bool = Field(False, description="Write it into a draft. For a live skill it waits in `proposals`.")
    review_required: bool = Field(False, description="Leave it waiting for a draft too.")
    dry_run: bool = Field(False, description="Apply nothing, and leave the frontier as it is.")
    validation_mode: Literal["auto", "replay", "judge"] = "auto"
    max_calls: int = Field(plan.DEFAULT_CALLS, ge=1, description="Model calls and agent launches in all.")


def search(work: Work, request: SearchRequest) -> SearchReport:
    """Raises where nothing could be measured: no such skill, no backend, no login, no room in the budget."""
    skill, models = find_skill(work.runtime, request), work.part(Models)
    with work.runtime.part(Claims).hold(work, skill.name, skill.real_path), models.at_most(request.max_calls):
        return _Search(work, request, skill).run()


class _Search:
    def __init__(self, work: Work, request: SearchRequest, skill: Skill) -> None:
        self._work, self._request, self._skill = work, request, skill
        self._runtime, self._models = work.runtime, work.part(Models)
        self._started, self._earlier_calls = work.runtime.now(), self._models.calls
        self._package, self._frontier = read_package(skill), Frontier(work.runtime, skill.id)
        self._name = request.skill or skill.name
        content = self._package.content
        if not request.dry_run:
            refuse_read_only(skill.path)
        with_description(content, "A trial of whether the file can be edited.")
        fingerprint = self._package.fingerprint(content)
        self._line = self._frontier.winners_after(fingerprint)  # proven, and not yet on disk
        on_disk = self._frontier.get(fingerprint) or Candidate(candidate_id=fingerprint, content=content)
        self._parent = self._line[-1] if self._line else on_disk

    def run(self) -> SearchReport:
        request, parent, evaluator = self._request, self._parent, self._evaluator()
        parent.evaluation = measured = evaluator.evaluate(parent.content)
        contest = Contest(evaluator, self._package, parent, measured)
        surfaces: list[plan.Surface] = ["routing", "body"] if request.surface == "both" else [request.surface]
        winner = contest.winner(surfaces, request.max_candidates)
        report = self._report(contest, winner, measured)
        if not request.dry_run and report.outcome != "not_measured":
            row = report.model_dump(mode="json", include={"parent_candidate_id", "winner_candidate_id", "provenance"})
            self._frontier.note_search(row | {"id": report.search_id}, parent, contest.evaluated, evaluator.suite.basis)
        if line := [*self._line, *filter(None, [winner])]:
            self._conclude(report, line)
        return report

    def _evaluator(self) -> Evaluator:
        request, sources = self._request, Sources.read(self._work, self._skill, self._request)
        size = plan.reserve(self._models, request.max_calls, request.max_candidates, self._modes(sources.stage))
        suite = build_suite(self._work, sources, size, judged_tasks=request.surface != "routing")
        file = read_skill(self._parent.content)
        stage = replace(sources.stage, skill=replace(self._skill, description=file.description, body=file.body))
        return Evaluator(self._work, stage, suite, self._parent.content)

    def _modes(self, stage: Stage) -> set[Mode]:
        """Replays are spent only where routing is on trial, and where the calls allow."""
        asked = self._request.validation_mode
        if self._request.surface == "body":
            if not self._models.can_replay(stage.agent):
                title = self._runtime.agent(stage.agent).title
                message = f"A body is tried by running the agent, and {title} is not installed or cannot be driven."
                raise SelftuneError("AGENT_NOT_FOUND", message, "Choose another with --agent.")
            if asked == "auto":
                return {"judge"}
        best = choose_mode(self._work, stage, asked)
        return {best, "judge"} if asked == "auto" else {best}

    def _report(self, contest: Contest, winner: Candidate | None, measured: Evaluation) -> SearchReport:
        surface_plan = SurfacePlan(
            routing_count=contest.shares.get("routing", 0),
            body_count=contest.shares.get("body", 0),
            routing_weakness=contest.weakness["routing"],
            body_weakness=contest.weakness["body"],
            obstacles=contest.obstacles,
        )
        provenance = Provenance(
            frontier_size=self._frontier.size(),
            parent_selection_method="frontier_winner" if self._line else "package_on_disk",
            candidate_fingerprints=[it.candidate_id for it in contest.evaluated],
            skipped_duplicates=contest.duplicates,
            ruled_out=contest.ruled_out,
            surface_plan=surface_plan,
            evaluation_summaries=contest.evaluated,
        )
        outcome, reason = ("found", winner.reason) if winner else self._why_none(contest, measured)
        best = winner or self._parent
        return SearchReport(
            search_id=f"search-{uuid.uuid4().hex[:12]}",
            skill_name=self._name,
            skill_path=str(self._skill.path),
            outcome=outcome,
            reason=reason,
            parent_candidate_id=self._parent.candidate_id,
            candidates_evaluated=len(contest.evaluated),
            generated_variants=contest.generated,
            improved=winner is not None,
            winner_candidate_id=winner.candidate_id if winner else None,
            winner_rationale=f"{winner.rationale} {winner.reason}".strip() if winner else None,
            diff=ledger.diff(ledger.SKILL_FILE, self._package.content, best.content),
            parent_evaluation=measured,
            package_evaluation=best.evaluation or measured,
            surface_plan=surface_plan,
            provenance=provenance,
            started_at=self._started,
            completed_at=self._runtime.now(),
            llm_calls=self._models.calls - self._earlier_calls,
        )

    def _why_none(self, contest: Contest, measured: Evaluation) -> tuple[Outcome, str]:
        lost = next((it.reason for it in contest.evaluated if it.decision == "not_measured"), "")
        failure = self._models.last_failure
        if lost or (failure and not all(it.is_mostly_measured for it in (measured.triggers, measured.outcomes))):
            return "not_measured", f"{failure.message} {failure.suggestion}" if failure else lost
        obstacles = " ".join(contest.obstacles.values())
        if not contest.shares:
            return "too_little_evidence", obstacles
        summary = "No candidate was proven better." if contest.evaluated else "There was no new candidate to try."
        return "no_gain", f"{summary} {obstacles}".strip()

    def _conclude(self, report: SearchReport, line: list[Candidate]) -> None:
        """The best may be an earlier search's winner."""
        request = self._request
        if not report.improved:
            report.reason = f"An earlier search's winner is still the best. {line[-1].reason}"
        if request.dry_run or not request.apply_winner:
            report.outcome, report.next_command = "found", self._command("search-run", "--apply-winner")
            return
        proposal = self._propose(report, line)
        report.proposal_id = proposal.id
        approved = not (self._work.unattended or self._skill.agents)  # the user asked for the winner in their draft
        if request.review_required or (proposal.needs_approval and not approved):
            report.outcome, report.next_command = "waiting_for_approval", f"selftune proposals approve {proposal.id}"
            return
        deploy_proposal(self._work, proposal.id, approved)
        report.outcome, report.next_command = "applied", self._command("verify")
        report.applied_winner, report.applied_candidate_id = True, line[-1].candidate_id

    def _command(self, *words: str) -> str:
        request = self._request
        given = {"--skill-path": str(self._skill.path), "--agent": request.agent}
        given |= {"--eval-set": request.eval_set, "--tests": request.tests}
        if "search-run" in words and request.surface != "both":
            given["--surface"] = request.surface
        return shlex.join(["selftune", *words, *(it for flag, value in given.items() if value for it in (flag, value))])

    def _propose(self, report: SearchReport, line: list[Candidate]) -> ledger.Proposal:
        """A repeat finds its own record, and adds none."""
        best, surfaces = line[-1], {it.surface for it in line}
        waiting = (it for it in proposals.waiting(self._runtime) if it.skill_id == self._skill.id)
        proposal = next((it for it in waiting if it.evidence.get("candidate_id") == best.candidate_id), None)
        proposal = proposal or proposals.record(
            self._runtime,
            self._skill,
            before=self._package.content,
            after=best.content,
            kind=best.surface if len(surfaces) == 1 else "package",
            origin="search",
            rationale=" ".join(f"{it.rationale} {it.reason}".strip() for it in line),
            evidence={
                "candidate_id": best.candidate_id,
                "search_id": report.search_id,
                "evaluation": report.package_evaluation.model_dump(mode="json"),
            },
        )
        self._frontier.note_proposal(line, proposal.id)
        return proposal
