"""From one parent to its best proven successor: each surface's minibatch, its finalist's proof, and the merge."""

from collections.abc import Sequence
from typing import Literal

from selftuned.agents.failures import ModelError
from selftuned.base.views import View
from selftuned.evaluate.significance import Attempts
from selftuned.package.contents import Package
from selftuned.package.evaluator import Evaluation, Evaluator
from selftuned.package.frontier import Candidate, Frontier, Method
from selftuned.package.plan import Surface, share_out
from selftuned.package.variants.body import BodySearch
from selftuned.package.variants.routing import RoutingSearch
from selftuned.package.variants.surface import SurfaceSearch, Variant
from selftuned.skills.frontmatter import read_skill

_SPARES = 2  # reviewed with the rest, to take the place of any that the review rules out


class RuledOut(View):
    surface: Surface
    method: Method
    reason: str


class Contest:
    """Variants compete in training. One for each surface meets what is held out, so noise gets few chances."""

    def __init__(self, evaluator: Evaluator, package: Package, parent: Candidate, measured: Evaluation) -> None:
        self._evaluator, self._package, self._parent = evaluator, package, parent
        runtime, skill_id = evaluator.work.runtime, evaluator.stage.skill.id
        self._frontier, self._attempts = Frontier(runtime, skill_id), Attempts(runtime, skill_id)
        self._routing, self._body = RoutingSearch(evaluator, measured), BodySearch(evaluator, measured, package)
        self._surfaces: dict[Surface, SurfaceSearch] = {"routing": self._routing, "body": self._body}
        self._known = self._frontier.known(evaluator.suite.basis) | {parent.candidate_id}
        self.weakness = {name: round(surface.weakness(), 3) for name, surface in self._surfaces.items()}
        self.shares: dict[Surface, int] = {}
        self.obstacles: dict[Surface, str] = {}
        self.evaluated: list[Candidate] = []
        self.ruled_out: list[RuledOut] = []
        self.duplicates: list[str] = []
        self.generated = 0

    def winner(self, surfaces: Sequence[Surface], candidates: int) -> Candidate | None:
        level = self._attempts.level()
        self.obstacles = {name: why for name in surfaces if (why := self._surfaces[name].lacks(level))}
        self.shares = share_out(candidates, {it: self.weakness[it] for it in surfaces if it not in self.obstacles})
        accepted = {name: self._compete(name, count) for name, count in self.shares.items()}
        routing, body = accepted.get("routing"), accepted.get("body")
        if routing and body:
            return self._merge(routing, body) or body
        return body or (routing and self._unless_harmful(routing, self._parent))

    def _compete(self, name: Surface, count: int) -> Candidate | None:
        surface = self._surfaces[name]
        if why := surface.lacks(self._attempts.level()):  # a failed proof of the other surface has raised the bar
            self.obstacles[name] = why
            return None
        field = [self._enter(variant, name) for variant in self._minibatch(name, count)]
        gains = {it.candidate_id: gain for it in field if (gain := surface.screen(it.content)) is not None}
        for it in field:
            if (gain := gains.get(it.candidate_id)) is not None:
                it.decision = "rejected"
                it.reason = (
                    "It did no better in training." if gain < 0 else "Another did as well or better in training."
                )
        finalist = max(field, key=lambda it: gains.get(it.candidate_id, -1), default=None)
        if finalist is None or gains.get(finalist.candidate_id, -1) < 0:
            return None
        verdict = surface.prove(self._attempts, finalist.content)
        finalist.reason = verdict.reason
        if verdict.outcome != "passed":
            finalist.decision = "not_measured" if verdict.outcome == "not_measured" else "rejected"
            return None
        finalist.decision = "accepted"
        finalist.evaluation = self._evaluator.evaluate(finalist.content, with_tasks=name == "body")
        return finalist

    def _minibatch(self, name: Surface, count: int) -> list[Variant]:
        surface, seen = self._surfaces[name], set()
        pool: list[Variant] = []
        for variant in [*self._reflect(name, count), *surface.derive()]:
            fingerprint = self._package.fingerprint(variant.content)
            if fingerprint in seen or len(pool) == count + _SPARES:
                continue
            seen.add(fingerprint)
            self.generated += 1
            if fingerprint in self._known:
                self.duplicates.append(fingerprint)
            elif self._stands(name, variant, surface.object_to(variant.content)):
                pool.append(variant)
        objections = surface.review(pool) if pool else []
        return [it for it, why in zip(pool, objections, strict=True) if self._stands(name, it, why)][:count]

    def _reflect(self, name: Surface, count: int) -> list[Variant]:
        """If the model gives none, the variants that are made by rule take their place."""
        try:
            return self._surfaces[name].reflect(count, self._frontier.children(self._parent.candidate_id, name))
        except ModelError as error:
            if not error.retryable:
                raise
            self.ruled_out.append(
                RuledOut(surface=name, method="reflective", reason="The model gave no usable answer.")
            )
            return []

    def _stands(self, name: Surface, variant: Variant, objection: str) -> bool:
        if objection:
            self.ruled_out.append(RuledOut(surface=name, method=variant.method, reason=objection))
        return not objection

    def _merge(self, routing: Candidate, body: Candidate) -> Candidate | None:
        content = self._routing.carried_to(body.content, read_skill(routing.content).description)
        if self._package.fingerprint(content) in self._known:
            self.duplicates.append(self._package.fingerprint(content))
            return None
        merged = self._enter(Variant(content, "merged", f"{routing.rationale} {body.rationale}".strip()), "package")
        merged.decision, merged.reason = "accepted", f"Routing: {routing.reason} Body: {body.reason}"
        return self._unless_harmful(merged, body)

    def _unless_harmful(self, candidate: Candidate, reference: Candidate) -> Candidate | None:
        """A new description must leave the outcomes as they were."""
        candidate.evaluation = self._evaluator.evaluate(candidate.content)
        if harm := self._body.harm(reference.content, candidate.content):
            candidate.decision, candidate.reason = "rejected", harm
        return None if harm else candidate

    def _enter(self, variant: Variant, surface: Surface | Literal["package"]) -> Candidate:
        candidate = Candidate(
            candidate_id=self._package.fingerprint(variant.content),
            parent_candidate_id=self._parent.candidate_id,
            generation=self._parent.generation + 1,
            surface=surface,
            method=variant.method,
            rationale=variant.rationale,
            decision="not_measured",
            reason="It got no answers in training.",
            content=variant.content,
        )
        self.evaluated.append(candidate)
        return candidate
