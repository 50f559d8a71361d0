"""`workflows`: the chains of skills that recur, and how well each goes."""

from collections import Counter, defaultdict
from datetime import datetime
from functools import reduce
from itertools import groupby
from operator import and_, or_
from statistics import fmean

from pydantic import Field
from sqlalchemy import select

from selftuned.base.text import shorten
from selftuned.base.views import MAX_ID, Request, View
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.package.workflows.chains import Chain, Starts, recurring_chains
from selftuned.package.workflows.trails import Step, Trail, Trails
from selftuned.runtime.context import Runtime
from selftuned.store.queries import among
from selftuned.store.tables.detection import signals
from selftuned.store.tables.skills import skills
from selftuned.store.tables.timeline import prompts

ARROW = "→"
_QUERY_CHARACTERS = 300


class WorkflowsRequest(Request):
    min_occurrences: int = Field(3, ge=1, le=MAX_ID, description="The fewest sessions that must hold a chain.")
    window: int | None = Field(None, ge=1, le=MAX_ID, description="Only this many of the latest sessions.")
    skill: str | None = Field(None, description="Only chains with this skill.")


class Workflow(View):
    workflow_id: str
    skills: list[str]
    occurrence_count: int = Field(description="Sessions that hold the chain.")
    avg_errors: float = Field(description="In those sessions.")
    avg_errors_individual: float | None = Field(description="The worst of its skills' averages when used alone.")
    synergy_score: float | None = Field(description="From -1 to 1. Null if none of its skills was ever used alone.")
    representative_query: str
    sequence_consistency: float = Field(description="Of the sessions with all its skills, the share with the chain.")
    completion_rate: float = Field(description="Of the sessions with any of its skills, the share with all.")
    first_seen: datetime
    last_seen: datetime
    session_ids: list[str]


class WorkflowDiscoveryReport(View):
    workflows: list[Workflow]
    total_sessions_analyzed: int
    generated_at: datetime


class Discovery:
    """Skills go by name, so that a project's copy of one counts with the others."""

    def __init__(self, runtime: Runtime, request: WorkflowsRequest) -> None:
        self._runtime = runtime
        self._trails, self.sessions = runtime.part(Trails).latest(request.window)
        with runtime.db.read() as connection:
            self._names = {row.id: row.name for row in connection.execute(select(*skills.c["id", "name"]))}
        self._steps = [self._without_repeats(trail) for trail in self._trails]
        sequences = [tuple(self._names[step.skill_id] for step in steps) for steps in self._steps]
        self._chains = recurring_chains(sequences, request.min_occurrences)
        wanted = self._known_as(request.skill) if request.skill else set()
        kept = [chain for chain in self._chains if not wanted or wanted.intersection(chain)]
        self.ranked = sorted(kept, key=lambda chain: (-len(self._chains[chain]), -len(chain), chain))
        alone: dict[str, list[int]] = defaultdict(list)
        self._used_in: dict[str, int] = defaultdict(int)  # one bit for each session
        for index, sequence in enumerate(sequences):
            if len(sequence) == 1:
                alone[sequence[0]].append(self._trails[index].errors)
            for name in sequence:
                self._used_in[name] |= 1 << index
        self._solo_errors = {name: fmean(errors) for name, errors in alone.items()}

    def first_steps(self, chain: Chain) -> list[Step]:
        return [self._steps[index][places[0]] for index, places in self._chains[chain].items()]

    def describe(self, chains: list[Chain]) -> list[Workflow]:
        with self._runtime.db.read() as connection:
            corrections = set(connection.scalars(select(signals.c.prompt_id)))
            typical = [self._typical_prompt(chain, corrections) for chain in chains]
            query = select(*prompts.c["id", "text"]).where(among(prompts.c.id, filter(None, typical)))
            texts = {row.id: shorten(row.text, _QUERY_CHARACTERS) for row in connection.execute(query)}
        return [
            self._measure(chain, self._chains[chain], texts.get(prompt_id, ""))
            for chain, prompt_id in zip(chains, typical, strict=True)
        ]

    def _measure(self, chain: Chain, starts: Starts, query: str) -> Workflow:
        trails = [self._trails[index] for index in starts]
        errors = sum(trail.errors for trail in trails) / len(trails)
        solo = max((self._solo_errors[name] for name in chain if name in self._solo_errors), default=None)
        used_in = [self._used_in[name] for name in chain]
        with_all, with_any = reduce(and_, used_in).bit_count(), reduce(or_, used_in).bit_count()
        times = [step.at for step in self.first_steps(chain)]
        return Workflow(
            workflow_id=ARROW.join(chain),
            skills=list(chain),
            occurrence_count=len(trails),
            avg_errors=errors,
            avg_errors_individual=solo,
            # The floor of one error keeps a fall from 0.1 to none from counting as perfect.
            synergy_score=None if solo is None else (solo - errors) / max(solo, errors, 1),
            representative_query=query,
            sequence_consistency=len(trails) / with_all,
            completion_rate=with_all / with_any,
            first_seen=min(times),
            last_seen=max(times),
            session_ids=[trail.session for trail in trails],
        )

    def _typical_prompt(self, chain: Chain, corrections: set[int]) -> int | None:
        """The one that most often starts it; of equals, the latest. "Why didn't you use it?" is no request."""
        steps = [
            step for step in reversed(self.first_steps(chain)) if step.digest and step.prompt_id not in corrections
        ]
        counts = Counter([step.digest for step in steps])
        return max(steps, key=lambda step: counts[step.digest]).prompt_id if steps else None

    def _without_repeats(self, trail: Trail) -> list[Step]:
        return [next(run) for _, run in groupby(trail.steps, lambda step: self._names[step.skill_id])]

    def _known_as(self, name: str) -> set[str]:
        """A skill that has left the disk keeps its history, so its name is looked for there first."""
        used = {known for known in self._names.values() if known.casefold() == name.casefold()}
        return used or {find_skill(self._runtime, SkillChoice(skill=name)).name}


def discover_workflows(runtime: Runtime, request: WorkflowsRequest) -> WorkflowDiscoveryReport:
    """The most frequent first, then the longest."""
    discovery = Discovery(runtime, request)
    return WorkflowDiscoveryReport(
        workflows=discovery.describe(discovery.ranked),
        total_sessions_analyzed=discovery.sessions,
        generated_at=runtime.now(),
    )
