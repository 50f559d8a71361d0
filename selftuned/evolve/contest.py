"""From training prompts to one finalist: write candidates, rule some out, and screen the rest."""

from dataclasses import dataclass, field

from selftuned.base.errors import SelftuneError
from selftuned.evaluate.cases import EvalSet
from selftuned.evaluate.objections import NO_CHANGE, leaks, object_to, review
from selftuned.evaluate.routing import BATCH, AgentRouter
from selftuned.evolve.pareto import Score, choose
from selftuned.evolve.plan import ROUNDS
from selftuned.evolve.propose import Brief, propose
from selftuned.evolve.report import Candidate
from selftuned.runtime.work import Work
from selftuned.skills.editing import with_description

_SHOWN = 20  # of each kind, to the proposer
_NOISE = 0.05  # the share of its answers by which the screen may be wrong


@dataclass
class Contest:
    work: Work
    router: AgentRouter
    eval_set: EvalSet
    old: bytes
    failed: list[tuple[str, str]]  # earlier descriptions, each with why it did not stay
    candidates: list[Candidate] = field(default_factory=list)

    def finalist(self, count: int) -> Candidate | None:
        """A judge is often kinder than the agent, so a finalist need not gain here. It must only not lose."""
        shown = [*self.eval_set.training(True, _SHOWN), *self.eval_set.training(False, _SHOWN)]
        cases = list(dict.fromkeys([*shown, *self.eval_set.training(False, BATCH)]))[:BATCH]
        fired = self.router.judge(self.old, cases)
        misjudged = {case for case, value in zip(cases, fired, strict=True) if value == (not case.should_trigger)}
        wrong = [case for case in shown if case.is_real_failure or case in misjudged]
        running = self._admitted(Brief(wrong, [case for case in shown if case not in wrong], count))
        present, scored = Score.of(self.router.stage.skill.description, cases, fired), []
        for candidate in running:
            answers = self.router.judge(with_description(self.old, candidate.description), cases)
            # Where either has no answer, the two count as equal.
            answers = [old if None in (old, new) else new for old, new in zip(fired, answers, strict=True)]
            score = Score.of(candidate.description, cases, answers)
            candidate.training_accuracy = round(sum(score.right) / len(cases), 3) if cases else None
            if sum(score.right) < sum(present.right) - _NOISE * len(cases):
                candidate.objection = "It does worse than the present description on the training prompts."
            else:
                scored.append((candidate, score))
        if not scored:
            return None
        winner, _ = scored[choose([score for _, score in scored], present)]
        winner.finalist = True
        return winner

    def _admitted(self, brief: Brief) -> list[Candidate]:
        stage = self.router.stage
        for _ in range(ROUNDS):
            failed = [*self.failed, *((it.description, it.objection) for it in self.candidates)]
            fresh = []
            for draft in propose(self.work, stage, brief, failed):
                if all(draft.description != it.description for it in self.candidates):
                    objection = self._objection(draft.description)
                    rationale = "" if leaks(stage, self.eval_set, self.old, draft.rationale) else draft.rationale
                    self.candidates.append(
                        Candidate(description=draft.description, rationale=rationale, objection=objection)
                    )
                    fresh += [] if objection else self.candidates[-1:]
            objections = review(self.work, stage, [it.description for it in fresh]) if fresh else []
            for candidate, objection in zip(fresh, objections, strict=True):
                candidate.objection = objection
            if admitted := [it for it in fresh if not it.objection]:
                return admitted
        return []

    def _objection(self, description: str) -> str:
        stage = self.router.stage
        if _plain(description) == _plain(stage.skill.description):
            return NO_CHANGE
        if why := next((why for text, why in self.failed if _plain(text) == _plain(description)), None):
            return f"It was tried before. {why}"
        try:
            return object_to(stage, self.eval_set, self.old, with_description(self.old, description))
        except SelftuneError as error:
            return error.message


def _plain(description: str) -> str:
    return "".join(filter(str.isalnum, description.casefold()))
