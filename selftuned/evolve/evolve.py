"""Improves one skill's description: diagnose, write candidates, prove the best, and deploy it."""

import time
from typing import Any, Literal

from pydantic import Field

from selftuned.agents.failures import ModelError
from selftuned.base.files import refuse_read_only
from selftuned.base.text import digest
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.catalogue.snapshot import Skill
from selftuned.detect.confirm import confirm
from selftuned.detect.examine import catch_up
from selftuned.evaluate.cases import Case, fingerprint
from selftuned.evaluate.gate import CONTROL_FAILED, Exam, Verdict, prove
from selftuned.evaluate.routing import AgentRouter, choose_mode
from selftuned.evaluate.set_files import read_cases
from selftuned.evaluate.sets import CONFIRM_CALLS, build_set, choose_stage, real_cases
from selftuned.evaluate.significance import Attempts
from selftuned.evolve import plan
from selftuned.evolve.contest import Contest
from selftuned.evolve.diagnosis import nothing_to_fix, unread
from selftuned.evolve.propose import Failed
from selftuned.evolve.report import EvolveReport, Outcome, proof_of
from selftuned.ingest.sync import SyncRequest, sync
from selftuned.models.calls import Models
from selftuned.release import ledger, proposals
from selftuned.release.deploy import deploy_proposal
from selftuned.runtime.claims import Claims
from selftuned.runtime.work import Work
from selftuned.skills.editing import with_description

_NO_ANSWER = ("TIMEOUT", "BAD_OUTPUT", "BACKEND_FAILED")
# The gate's own reasons hold held-out scores, which the proposer must not learn.
_REFUSALS = {"no_gain": "It was not shown to be better.", "vetoed": "It broke prompts that had gone right."}
_MORE_EVIDENCE = "Try again when more prompts have needed the skill, or give your own with --eval-set."


class EvolveRequest(SkillChoice):
    eval_set: str | None = Field(None, description="A file of prompts to use in place of the history.")
    agent: str | None = Field(
        None, description="Whose prompts and listing count. By default, the one with most misses."
    )
    dry_run: bool = False
    review_required: bool = Field(False, description="Leave a proven change waiting in `proposals`.")
    sync_first: bool = False
    sync_force: bool = False
    candidates: int = Field(plan.DEFAULT_CANDIDATES, ge=1, le=8)
    validation_mode: Literal["auto", "replay", "judge"] = "auto"
    max_calls: int = Field(plan.DEFAULT_CALLS, ge=1, description="Model calls and agent launches in all.")


def evolve(work: Work, request: EvolveRequest) -> EvolveReport:
    """Raises where no run could work: no such skill, no backend, no login, no room in the budget."""
    started, models = time.monotonic(), work.part(Models)
    calls, tokens = models.calls, models.tokens
    if request.sync_first or request.sync_force:
        sync(work, SyncRequest(force=request.sync_force))
    skill = find_skill(work.runtime, request)
    with work.runtime.part(Claims).hold(work, skill.name, skill.real_path), models.at_most(request.max_calls):
        report = _Evolution(work, request, skill).run()
    report.llm_calls, report.tokens = models.calls - calls, models.tokens - tokens
    if address := work.runtime.dashboard_address:
        report.dashboard_url = f"{address}/#/" + (f"proposals/{report.proposal_id}" if report.proposal_id else "skills")
    report.elapsed_s = round(time.monotonic() - started, 1)
    return report


class _Evolution:
    def __init__(self, work: Work, request: EvolveRequest, skill: Skill) -> None:
        self._work, self._request, self._skill = work, request, skill
        self._runtime, self._models = work.runtime, work.part(Models)
        self._earlier_failure = self._models.last_failure  # one job may evolve several skills
        self._old = skill.real_path.read_bytes()
        self._facts: dict[str, Any] = {"dry_run": request.dry_run, "description_before": skill.description}

    def run(self) -> EvolveReport:
        try:
            return self._diagnose()
        except ModelError as error:
            if error.code not in _NO_ANSWER:
                raise
            return self._end("not_measured", error.message, error.suggestion)

    def _diagnose(self) -> EvolveReport:
        """Nothing is spent until there is something that wording could fix."""
        request, file = self._request, self._request.eval_set
        given = read_cases(self._runtime.host.expand(file, request.cwd), self._skill.name) if file else []
        if file and not given:
            return self._end("too_little_evidence", f"{file} holds no prompts.", "Run `selftune eval generate`.")
        catch_up(self._work)
        stage = choose_stage(self._work, self._skill, request.agent, given)
        self._facts["agent"] = stage.agent
        if found := unread(stage) or (None if given else nothing_to_fix(self._runtime, stage, judged=False)):
            return self._end(*found)
        if not request.dry_run:
            refuse_read_only(self._skill.path)
        with_description(self._old, "A trial of whether the file can be edited.")
        mode = self._facts["validation_mode"] = choose_mode(self._work, stage, request.validation_mode)
        pairs = plan.reserve(self._work, request.max_calls, request.candidates, mode)
        if not given:
            confirm(self._work, self._skill, max_calls=CONFIRM_CALLS, agent=stage.agent)
            if found := nothing_to_fix(self._runtime, stage, judged=True):
                return self._unless_model_failed(*found)
        return self._compete(AgentRouter(self._work, stage, mode), given or real_cases(self._runtime, stage), pairs)

    def _compete(self, router: AgentRouter, cases: list[Case], pairs: int) -> EvolveReport:
        if not router.works(self._old):
            return self._unless_model_failed("not_measured", CONTROL_FAILED, "Run `selftune doctor`.")
        origins = [case.origin for case in cases]
        wants_triggers = origins.count("miss") >= origins.count("false_trigger")
        eval_set = build_set(self._work, router.stage, cases, pairs)
        exam, attempts = Exam.of(eval_set, pairs, wants_triggers), Attempts(self._runtime, self._skill.id)
        if missing := exam.lacks(attempts.level()):
            return self._unless_model_failed("too_little_evidence", missing, _MORE_EVIDENCE)
        basis = digest(
            self._skill.description + fingerprint(c for c in cases if c.is_real_failure or c.origin == "file")
        )
        contest = Contest(self._work, router, eval_set, self._old, self._failed_before(basis))
        self._facts["candidates"] = contest.candidates
        finalist = contest.finalist(self._request.candidates)
        if finalist is None:
            objections = " ".join(dict.fromkeys(it.objection for it in contest.candidates)) or "None was written."
            remedy = "Try a stronger model (`selftune config set models.model NAME`), or `selftune deploy` your own."
            return self._end("no_gain", f"No candidate was fit to test. {objections}", remedy)
        new = with_description(self._old, finalist.description)
        self._facts |= {"description_after": finalist.description, "rationale": finalist.rationale}
        self._facts["diff"] = ledger.diff(ledger.SKILL_FILE, self._old, new)
        return self._conclude(prove(attempts, router, exam, self._old, new), new, basis)

    def _conclude(self, verdict: Verdict, new: bytes, basis: str) -> EvolveReport:
        self._facts |= proof_of(verdict)
        if verdict.outcome == "not_measured":
            return self._unless_model_failed("not_measured", verdict.reason, "Try again.")
        if verdict.outcome == "too_little_evidence":
            return self._end("too_little_evidence", verdict.reason, _MORE_EVIDENCE)
        proposal = None if self._request.dry_run else self._record(verdict, new, basis)
        if verdict.outcome != "passed":
            return self._end("no_gain", verdict.reason, _MORE_EVIDENCE)
        if proposal is None:
            return self._end("would_deploy", verdict.reason, proposals.needs_approval(self._skill, "description"))
        if proposal.needs_approval or self._request.review_required:
            return self._end("waiting_for_approval", verdict.reason, proposal.needs_approval)
        deploy_proposal(self._work, proposal.id)
        return self._end("deployed", verdict.reason)

    def _record(self, verdict: Verdict, new: bytes, basis: str) -> ledger.Proposal:
        """A repeat finds its own record, and adds none."""
        marks = {"basis": basis, "change": digest(self._old + new), "gate": verdict.outcome}
        earlier = [*proposals.waiting(self._runtime), *proposals.past_attempts(self._runtime, self._skill)]
        same = (it for it in earlier if it.skill_id == self._skill.id and marks.items() <= it.evidence.items())
        proposal = next(same, None) or proposals.record(
            self._runtime,
            self._skill,
            before=self._old,
            after=new,
            kind="description",
            origin="evolve",
            rationale=self._facts["rationale"],
            evidence=proof_of(verdict) | marks | {key: self._facts[key] for key in ("agent", "validation_mode")},
            rejected="" if verdict.outcome == "passed" else verdict.reason,
        )
        self._facts["proposal_id"] = proposal.id
        return proposal

    def _failed_before(self, basis: str) -> list[Failed]:
        """What the gate refused on this very evidence is left out, so that a repeat is the same run, and free."""
        failed = []
        for attempt in proposals.past_attempts(self._runtime, self._skill):
            refusal = _REFUSALS.get(attempt.evidence.get("gate", ""))
            if attempt.kind != "description" or (refusal and attempt.evidence.get("basis") == basis):
                continue
            ending = "It was rolled back." if attempt.state == "rolled_back" else f"Rejected: {attempt.reason}"
            failed.append(Failed(attempt.description_after, refusal or ending))
        return failed

    def _unless_model_failed(self, outcome: Outcome, reason: str, suggestion: str) -> EvolveReport:
        if (failure := self._models.last_failure) and failure is not self._earlier_failure:
            return self._end("not_measured", failure.message, failure.suggestion)
        return self._end(outcome, reason, suggestion)

    def _end(self, outcome: Outcome, reason: str, suggestion: str = "") -> EvolveReport:
        return EvolveReport(
            skill=self._skill.name,
            skill_path=str(self._skill.path),
            outcome=outcome,
            deployed=outcome == "deployed",
            reason=reason,
            suggestions=[suggestion] if suggestion else [],
            **self._facts,
        )
