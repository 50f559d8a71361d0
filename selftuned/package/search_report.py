"""What a package search answers."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from selftuned.base.views import View
from selftuned.package.contest import RuledOut
from selftuned.package.evaluator import Evaluation
from selftuned.package.frontier import Candidate
from selftuned.package.plan import Surface

Outcome = Literal["applied", "waiting_for_approval", "found", "no_gain", "too_little_evidence", "not_measured"]


class SurfacePlan(View):
    routing_count: int
    body_count: int
    routing_weakness: float = Field(description="The share of held-out prompts that the parent gets wrong.")
    body_weakness: float
    obstacles: dict[Surface, str] = Field(description="Why a surface was given no candidates.")


class Provenance(View):
    frontier_size: int
    parent_selection_method: Literal["package_on_disk", "frontier_winner"]
    candidate_fingerprints: list[str]
    skipped_duplicates: list[str]
    ruled_out: list[RuledOut]
    surface_plan: SurfacePlan
    evaluation_summaries: list[Candidate]


class SearchReport(View):
    search_id: str
    skill_name: str
    skill_path: str
    outcome: Outcome
    reason: str
    parent_candidate_id: str
    candidates_evaluated: int
    generated_variants: int
    improved: bool = Field(description="This search found a winner.")
    winner_candidate_id: str | None
    winner_rationale: str | None
    applied_winner: bool = False
    applied_candidate_id: str | None = None
    proposal_id: str | None = None
    diff: str = Field(description="From the package on disk to the best that is known.")
    parent_evaluation: Evaluation
    package_evaluation: Evaluation = Field(description="Of the best that is known.")
    surface_plan: SurfacePlan
    provenance: Provenance
    next_command: str | None = None
    started_at: datetime
    completed_at: datetime
    llm_calls: int = Field(description="Model calls and agent launches really made. Cached answers are free.")
