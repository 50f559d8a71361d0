"""The training prompts: what a writer is shown of them, and how a new description does on them."""

from collections.abc import Sequence
from functools import cached_property

from selftuned.evaluate.cases import Case, EvalSet
from selftuned.evaluate.objections import PRIVATE, leaks, review
from selftuned.evaluate.routing import BATCH, AgentRouter, Fired
from selftuned.evolve.pareto import Score
from selftuned.evolve.propose import Brief, Draft, Failed, propose
from selftuned.runtime.work import Work
from selftuned.skills.frontmatter import read_skill

_SHOWN = 20  # of each kind
_NOISE = 0.05  # the share of its answers by which the screen may be wrong


class Training:
    """A judge is often kinder than the agent, so a candidate need not gain here. It must only not lose."""

    def __init__(self, work: Work, router: AgentRouter, eval_set: EvalSet, old: bytes) -> None:
        self._work, self._router, self._eval_set, self._old = work, router, eval_set, old
        self.shown = [*eval_set.training(True, _SHOWN), *eval_set.training(False, _SHOWN)]
        self.cases = list(dict.fromkeys([*self.shown, *eval_set.training(False, BATCH)]))[:BATCH]
        self.noise = _NOISE * len(self.cases)

    @cached_property
    def present(self) -> Score:
        return Score.of(read_skill(self._old).description, self.cases, self._fired)

    @cached_property
    def wrong(self) -> list[Case]:
        """Of those that may be shown, the ones that the present description gets wrong."""
        misjudged = {case for case, fired in zip(self.cases, self._fired, strict=True) if _is_wrong(case, fired)}
        return [case for case in self.shown if case.is_real_failure or case in misjudged]

    def write(self, count: int, failed: Sequence[Failed]) -> list[Draft]:
        """One call. A rationale that repeats a prompt is dropped."""
        stage, right = self._router.stage, [case for case in self.shown if case not in self.wrong]
        drafts = propose(self._work, stage, Brief(self.wrong, right, count), failed)
        for draft in drafts:
            if leaks(stage, self._eval_set, self._old, draft.rationale):
                draft.rationale = ""
        return drafts

    def review(self, drafts: Sequence[Draft]) -> list[str]:
        """A model's objection to each, in one call. A private rationale is dropped, or it would outlive `forget`."""
        texts = list(dict.fromkeys(text for it in drafts for text in (it.description, it.rationale) if text))
        objections = dict(zip(texts, review(self._work, self._router.stage, texts), strict=True)) if texts else {}
        for draft in drafts:
            if objections.get(draft.rationale) == PRIVATE:
                draft.rationale = ""
        return [objections[draft.description] for draft in drafts]

    def screen(self, content: bytes) -> Fired | None:
        """Where either text got no answer, the two count as equal. None if the new one got none at all."""
        answers = self._router.judge(content, self.cases)
        if all(answer is None for answer in answers):
            return None
        return [old if None in (old, new) else new for old, new in zip(self._fired, answers, strict=True)]

    def broken_by(self, answers: Fired) -> list[Case]:
        changes = zip(self.cases, self._fired, answers, strict=True)
        return [case for case, old, new in changes if old != new and _is_wrong(case, new)]

    @cached_property
    def _fired(self) -> Fired:
        return self._router.judge(self._old, self.cases)


def _is_wrong(case: Case, fired: bool | None) -> bool:
    return fired == (not case.should_trigger)
