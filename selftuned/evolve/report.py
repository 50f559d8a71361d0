"""What `evolve` answers."""

from typing import Any, Literal

from pydantic import Field

from selftuned.base.views import View
from selftuned.evaluate.gate import Pair, Verdict, count_changes
from selftuned.evaluate.routing import Mode
from selftuned.evolve.pareto import TYPES

Outcome = Literal[
    "deployed",
    "waiting_for_approval",
    "would_deploy",
    "no_gain",  # no candidate was shown to be better, or the best one was vetoed
    "too_little_evidence",
    "not_a_wording_problem",
    "not_measured",
]


class Tally(View):
    """How many held-out prompts each version got right."""

    total: int
    before: int
    after: int

    @classmethod
    def of(cls, pairs: list[Pair]) -> "Tally":
        return cls(total=len(pairs), before=sum(p.before for p in pairs), after=sum(p.after for p in pairs))


class Proof(View):
    """Counts and rates only, so it can be stored and shared."""

    before: float | None = Field(None, description="The share that was right, of the held-out prompts under test.")
    after: float | None = None
    net_change: float | None = None
    improved: bool = False
    regressions: int = 0
    new_passes: int = 0
    confidence: float | None = Field(None, description="One minus the paired test's p-value.")
    required_confidence: float | None = None
    by_type: dict[str, Tally] = {}
    real_failures: Tally | None = None
    synthetic_prompts: int = Field(0, description="How many of those under test were synthetic.")


class Candidate(View):
    description: str
    rationale: str
    objection: str = ""
    training_accuracy: float | None = None
    finalist: bool = False


class EvolveReport(Proof):
    skill: str
    skill_path: str
    outcome: Outcome = "not_measured"
    deployed: bool = False
    reason: str = ""
    suggestions: list[str] = []
    dry_run: bool = False
    agent: str | None = None
    validation_mode: Mode | None = None
    proposal_id: str | None = None
    dashboard_url: str | None = Field(None, description="Null unless the dashboard is open. It signs no browser in.")
    rationale: str = ""
    description_before: str
    description_after: str | None = Field(None, description="The finalist, whether or not it passed.")
    diff: str = ""
    candidates: list[Candidate] = []
    llm_calls: int = Field(0, description="Model calls and agent launches really made. Cached answers are free.")
    tokens: int = 0
    elapsed_s: float = 0


def proof_of(verdict: Verdict) -> dict[str, Any]:
    """The fields of a `Proof`."""
    pairs = [*verdict.goal, *verdict.guard]
    typed = {kind: [pair for pair in pairs if pair.case.type == kind] for kind in TYPES}
    proof = Proof(by_type={kind: Tally.of(some) for kind, some in typed.items() if some})
    if verdict.goal:
        tally, real = Tally.of(verdict.goal), [pair for pair in verdict.goal if pair.case.is_real_failure]
        proof.before, proof.after = round(tally.before / tally.total, 3), round(tally.after / tally.total, 3)
        proof.net_change = round((tally.after - tally.before) / tally.total, 3)
        proof.improved = verdict.outcome == "passed"
        proof.new_passes, proof.regressions = count_changes(verdict.goal)
        proof.confidence, proof.required_confidence = round(1 - verdict.p_value, 4), round(1 - verdict.level, 4)
        proof.real_failures = Tally.of(real) if real else None
        proof.synthetic_prompts = sum(pair.case.origin == "synthetic" for pair in verdict.goal)
    return proof.model_dump()
