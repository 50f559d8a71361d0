"""From training prompts to one finalist: write candidates, rule some out, screen the rest, and mend the best."""

from dataclasses import dataclass, replace

from selftuned.base.errors import SelftuneError
from selftuned.evaluate.cases import Case, EvalSet
from selftuned.evaluate.objections import NO_CHANGE, PRIVATE, leaks, object_to, review
from selftuned.evaluate.routing import BATCH, AgentRouter
from selftuned.evolve.pareto import Score, choose
from selftuned.evolve.propose import Brief, Failed, propose
from selftuned.evolve.report import Candidate
from selftuned.runtime.work import Work
from selftuned.skills.editing import with_description

_SHOWN = 20  # of each kind, to the proposer
_NOISE = 0.05  # the share of its answers by which the screen may be wrong


@dataclass(frozen=True)
class _Screened:
    candidate: Candidate
    score: Score
    broke: list[Case]  # what the present description gets right and this one does not


class Contest:
    """A judge is often kinder than the agent, so a finalist need not gain here. It must only not lose."""

    def __init__(self, work: Work, router: AgentRouter, eval_set: EvalSet, old: bytes, failed: list[Failed]) -> None:
        self.candidates: list[Candidate] = []
        self._work, self._router, self._stage = work, router, router.stage
        self._eval_set, self._old, self._failed = eval_set, old, failed
        self._shown = [*eval_set.training(True, _SHOWN), *eval_set.training(False, _SHOWN)]
        self._cases = list(dict.fromkeys([*self._shown, *eval_set.training(False, BATCH)]))[:BATCH]
        self._fired = router.judge(old, self._cases)
        self._present = Score.of(self._stage.skill.description, self._cases, self._fired)

    def finalist(self, count: int) -> Candidate | None:
        """There is one more round if no candidate stands, or if the best broke something."""
        misjudged = [case for case, fired in zip(self._cases, self._fired, strict=True) if _is_wrong(case, fired)]
        wrong = [case for case in self._shown if case.is_real_failure or case in misjudged]
        brief = Brief(wrong, [case for case in self._shown if case not in wrong], count)
        field = self._round(brief, [])
        if not field:
            field = self._round(brief, [Failed(it.description, it.objection) for it in self.candidates])
        elif (best := self._best(field)).broke:
            why = "It is the best so far, but it gets the prompts in `broke` wrong."
            field += self._round(replace(brief, count=1), [Failed(best.candidate.description, why, best.broke)])
        for entry in field:
            if sum(entry.score.right) < sum(self._present.right) - _NOISE * len(self._cases):
                entry.candidate.objection = "It does worse than the present description on the training prompts."
        if not (standing := [entry for entry in field if not entry.candidate.objection]):
            return None
        winner = self._best(standing).candidate
        winner.finalist = True
        return winner

    def _best(self, field: list[_Screened]) -> _Screened:
        return field[choose([entry.score for entry in field], self._present)]

    def _round(self, brief: Brief, failed_now: list[Failed]) -> list[_Screened]:
        fresh = []
        for draft in propose(self._work, self._stage, brief, [*self._failed, *failed_now]):
            if all(draft.description != it.description for it in self.candidates):
                is_private = leaks(self._stage, self._eval_set, self._old, draft.rationale)
                candidate = Candidate(description=draft.description, rationale="" if is_private else draft.rationale)
                candidate.objection = self._objection(draft.description)
                self.candidates.append(candidate)
                fresh += [] if candidate.objection else [candidate]
        # The rationale goes into the audit trail and the memory notes, which outlive `forget`.
        texts = list(dict.fromkeys(text for it in fresh for text in (it.description, it.rationale) if text))
        objections = dict(zip(texts, review(self._work, self._stage, texts), strict=True)) if texts else {}
        for candidate in fresh:
            candidate.objection = objections[candidate.description]
            if objections.get(candidate.rationale) == PRIVATE:
                candidate.rationale = ""
        return [self._screen(candidate) for candidate in fresh if not candidate.objection]

    def _screen(self, candidate: Candidate) -> _Screened:
        """Where either text got no answer, the two count as equal."""
        answers = self._router.judge(with_description(self._old, candidate.description), self._cases)
        answers = [old if None in (old, new) else new for old, new in zip(self._fired, answers, strict=True)]
        score = Score.of(candidate.description, self._cases, answers)
        measured = sum(answer is not None for answer in answers)
        candidate.training_accuracy = round(sum(score.right) / measured, 3) if measured else None
        changes = zip(self._cases, self._fired, answers, strict=True)
        return _Screened(candidate, score, [case for case, old, new in changes if old != new and _is_wrong(case, new)])

    def _objection(self, description: str) -> str:
        if _plain(description) == _plain(self._stage.skill.description):
            return NO_CHANGE
        if why := next((it.why for it in self._failed if _plain(it.description) == _plain(description)), None):
            return f"It was tried before. {why}"
        try:
            return object_to(self._stage, self._eval_set, self._old, with_description(self._old, description))
        except SelftuneError as error:
            return error.message


def _is_wrong(case: Case, fired: bool | None) -> bool:
    return fired == (not case.should_trigger)


def _plain(description: str) -> str:
    return "".join(filter(str.isalnum, description.casefold()))
