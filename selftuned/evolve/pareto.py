"""Chooses among candidates by their training scores on each invocation type, with length as a cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from selftuned.evaluate.cases import Case
from selftuned.evaluate.routing import Fired

TYPES = ("explicit", "implicit", "contextual", "negative")
CHARACTERS_PER_PROMPT = 200  # every session pays for a description, so this many more must win one more prompt
_FALSE_TRIGGER_WEIGHT = 2  # the gate would veto it


@dataclass(frozen=True)
class Score:
    right: tuple[int, ...]  # for each of TYPES
    length: int

    @classmethod
    def of(cls, description: str, cases: Sequence[Case], fired: Fired) -> "Score":
        right = Counter(case.type for case, value in zip(cases, fired, strict=True) if value == case.should_trigger)
        return cls(tuple(right[kind] for kind in TYPES), len(description))

    @property
    def worth(self) -> float:
        return sum(self.right[:-1]) + _FALSE_TRIGGER_WEIGHT * self.right[-1] - self.length / CHARACTERS_PER_PROMPT

    def dominates(self, other: "Score") -> bool:
        as_good = all(mine >= theirs for mine, theirs in zip(self.right, other.right, strict=True))
        return as_good and self.length <= other.length and self != other


def choose(scores: Sequence[Score], present: Score) -> int:
    """From the Pareto front, the one worth most, preferring those that gain and give up no type."""

    def rank(index: int) -> tuple[bool, float]:
        score = scores[index]
        keeps_all = all(new >= old for new, old in zip(score.right, present.right, strict=True))
        return keeps_all and score.right != present.right, score.worth

    front = [index for index, score in enumerate(scores) if not any(other.dominates(score) for other in scores)]
    return max(front, key=rank)
