"""What a search needs of a surface."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from selftuned.evaluate.gate import Verdict
from selftuned.evaluate.significance import Attempts
from selftuned.package.frontier import Candidate, Method


@dataclass
class Variant:
    content: bytes  # of SKILL.md
    method: Method
    rationale: str


class SurfaceSearch(Protocol):
    """Nothing but `weakness`, `lacks` and `prove` may look at what is held out."""

    def weakness(self) -> float:
        """The share that the parent gets wrong."""

    def lacks(self, level: float) -> str:
        """Why no variant could be proven better, if so."""

    def reflect(self, count: int, tried: Sequence[Candidate]) -> list[Variant]:
        """A model's answers to the measured failures. One call."""

    def derive(self) -> Iterator[Variant]:
        """Made by rule from the author's own words: those aimed at the failures first, then the fixed ones."""

    def object_to(self, content: bytes) -> str:
        """The first objection that costs nothing to find."""

    def review(self, variants: Sequence[Variant]) -> list[str]:
        """A model's objection to each. It can rule a variant out, and never in. One call."""

    def screen(self, content: bytes) -> float | None:
        """Its gain over the parent in training: below zero if it is not worth a proof, None if not measured."""

    def prove(self, attempts: Attempts, content: bytes) -> Verdict: ...
