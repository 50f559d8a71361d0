"""From training prompts to one finalist: write candidates, rule some out, screen the rest, and mend the best."""

from dataclasses import dataclass, replace

from selftuned.base.errors import SelftuneError
from selftuned.evaluate.cases import Case, EvalSet
from selftuned.evaluate.objections import NO_CHANGE, object_to
from selftuned.evaluate.routing import AgentRouter
from selftuned.evolve.pareto import Score, choose
from selftuned.evolve.propose import Failed
from selftuned.evolve.report import Candidate
from selftuned.evolve.training import Training
from selftuned.runtime.work import Work
from selftuned.skills.editing import with_description


@dataclass(frozen=True)
class _Screened:
    candidate: Candidate
    score: Score
    broke: list[Case]  # what the present description gets right and this one does not


class Contest:
    def __init__(self, work: Work, router: AgentRouter, eval_set: EvalSet, old: bytes, failed: list[Failed]) -> None:
        self.candidates: list[Candidate] = []
        self._stage, self._eval_set, self._old, self._failed = router.stage, eval_set, old, failed
        self._training = Training(work, router, eval_set, old)

    def finalist(self, count: int) -> Candidate | None:
        """There is one more round if no candidate stands, or if the best broke something."""
        field = self._round(count, [])
        if not field:
            field = self._round(count, [Failed(it.description, it.objection) for it in self.candidates])
        elif (best := self._best(field)).broke:
            why = "It is the best so far, but it gets the prompts in `broke` wrong."
            field += self._round(1, [Failed(best.candidate.description, why, best.broke)])
        for entry in field:
            if sum(entry.score.right) < sum(self._training.present.right) - self._training.noise:
                entry.candidate.objection = "It does worse than the present description on the training prompts."
        if not (standing := [entry for entry in field if not entry.candidate.objection]):
            return None
        winner = self._best(standing).candidate
        winner.finalist = True
        return winner

    def _best(self, field: list[_Screened]) -> _Screened:
        return field[choose([entry.score for entry in field], self._training.present)]

    def _round(self, count: int, failed_now: list[Failed]) -> list[_Screened]:
        fresh = []
        for draft in self._training.write(count, [*self._failed, *failed_now]):
            if all(draft.description != it.description for it in self.candidates):
                candidate = Candidate(**dict(draft), objection=self._objection(draft.description))
                self.candidates.append(candidate)
                fresh += [] if candidate.objection else [(candidate, draft)]
        objections = self._training.review([draft for _, draft in fresh])
        for (candidate, draft), objection in zip(fresh, objections, strict=True):
            candidate.rationale, candidate.objection = draft.rationale, objection
        return [self._screen(candidate) for candidate, _ in fresh if not candidate.objection]

    def _screen(self, candidate: Candidate) -> _Screened:
        answers = self._training.screen(with_description(self._old, candidate.description))
        if answers is None:
            return _Screened(candidate, replace(self._training.present, length=len(candidate.description)), [])
        score = Score.of(candidate.description, self._training.cases, answers)
        measured = sum(answer is not None for answer in answers)
        candidate.training_accuracy = round(sum(score.right) / measured, 3) if measured else None
        return _Screened(candidate, score, self._training.broken_by(answers))

    def _objection(self, description: str) -> str:
        if _plain(description) == _plain(self._stage.skill.description):
            return NO_CHANGE
        if why := next((it.why for it in self._failed if _plain(it.description) == _plain(description)), None):
            return f"It was tried before. {why}"
        try:
            return object_to(self._stage, self._eval_set, self._old, with_description(self._old, description))
        except SelftuneError as error:
            return error.message


def _plain(description: str) -> str:
    return "".join(filter(str.isalnum, description.casefold()))
