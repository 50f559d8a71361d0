"""Tries to improve one skill that a run chose, and remembers how that ended. It raises only if cancelled."""

from selftuned.base.errors import Cancelled
from selftuned.detect import signals
from selftuned.evolve.evolve import EvolveRequest, evolve
from selftuned.loop.runs import Decision, Validation
from selftuned.loop.selection import Standing
from selftuned.loop.tries import Ending, note_try
from selftuned.models.calls import Models
from selftuned.package.search import SearchRequest, search
from selftuned.runtime.jobs import describe_failure
from selftuned.runtime.work import Work

# These say nothing about the skill, so it keeps its place for the next run.
_NOT_NOW = ("BUDGET", "USAGE_LIMIT", "AUTONOMY_OFF", "SKILL_BUSY", "HISTORY_FORGOTTEN")
_PACKAGE_CANDIDATES = 3  # so that a search can fit in the default daily budget
_PACKAGE_OUTCOMES = {"applied": "deployed", "found": "would_deploy"}
_ENDINGS: dict[str | None, Ending] = {
    "no_gain": "unproven",
    "too_little_evidence": "unproven",
    "not_measured": "failed",
    "failed": "failed",
}


def improve(work: Work, standing: Standing, dry_run: bool, review_required: bool) -> Decision:
    decision = Decision(skill=standing.skill.name, action="evolve", reason=standing.grounds, priority=standing.priority)
    work.report(f"Evolving {standing.skill.name}")
    work.part(Models).start_afresh()
    means = _by_search if standing.awaits_search else _by_evolve
    try:
        decision = means(work, standing, decision, dry_run, review_required)
    except Cancelled:
        raise
    except Exception as error:  # noqa: BLE001 (one skill's failure never stops the rest)
        problem = describe_failure(error)
        if problem.code in _NOT_NOW:
            reason = f"{standing.grounds} {problem.message} {problem.suggestion}"
            return decision.model_copy(update={"action": "skip", "outcome": "put_off", "reason": reason})
        decision.outcome, decision.evolve_reason, decision.recommendation = (
            "failed",
            problem.message,
            problem.suggestion,
        )
    if not dry_run:
        ending = _ENDINGS.get(decision.outcome, "settled")
        note_try(work.runtime, standing.skill.id, ending, standing.failures)
        if ending != "failed":
            signals.consume(work.runtime, standing.signals)
    return decision


def _by_evolve(work: Work, standing: Standing, decision: Decision, dry_run: bool, review_required: bool) -> Decision:
    request = EvolveRequest(skill_path=str(standing.skill.path), dry_run=dry_run, review_required=review_required)
    report = evolve(work, request)
    decision.outcome, decision.evolve_reason = report.outcome, report.reason
    decision.deployed, decision.proposal_id = report.deployed, report.proposal_id
    decision.recommendation = " ".join(report.suggestions) or None
    if report.before is not None and report.after is not None:
        decision.validation = Validation(before=report.before, after=report.after, improved=report.improved)
    return decision


def _by_search(work: Work, standing: Standing, decision: Decision, dry_run: bool, review_required: bool) -> Decision:
    """It changes only a draft. For a live skill, the winner waits in `proposals`."""
    options = {"apply_winner": True, "dry_run": dry_run, "review_required": review_required}
    path = str(standing.skill.path)
    report = search(work, SearchRequest(skill_path=path, max_candidates=_PACKAGE_CANDIDATES, **options))
    decision.outcome, decision.evolve_reason = _PACKAGE_OUTCOMES.get(report.outcome, report.outcome), report.reason
    decision.deployed, decision.proposal_id = report.applied_winner, report.proposal_id
    decision.search_id, decision.recommendation = report.search_id, report.next_command
    return decision
