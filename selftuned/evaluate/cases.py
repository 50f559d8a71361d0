"""A prompt with its right answer, and a skill's set of them."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from selftuned.base.text import digest

Origin = Literal[
    "miss", "false_trigger", "trigger", "earlier_miss", "file", "sibling", "near_miss", "ordinary", "synthetic"
]

POSITIVE_ORIGINS = ("miss", "earlier_miss", "trigger")
MAX_PROMPT_CHARACTERS = 2000
_PASSING: tuple[Origin, ...] = ("trigger", "earlier_miss")  # an earlier miss was not about the present wording
_PASSING_SHARE = 4  # prompts that already go right can show harm but no gain, so they get one place in this many


@dataclass(frozen=True)
class Case:
    text: str
    should_trigger: bool
    type: str  # explicit, implicit, contextual or negative
    origin: Origin
    held_out: bool | None = None  # None until it is split
    at: float | None = None
    sibling: str = ""  # the other skill that it belongs to
    agent: str = ""  # the one that it was typed into

    @property
    def key(self) -> str:
        return digest(" ".join(unicodedata.normalize("NFC", self.text).casefold().split()))

    @property
    def is_real_failure(self) -> bool:
        return self.origin in ("miss", "false_trigger")


@dataclass(frozen=True)
class EvalSet:
    """No two cases are near duplicates, so each is evidence of its own."""

    cases: tuple[Case, ...]

    def training(self, should_trigger: bool, size: int) -> list[Case]:
        """All that whoever writes or ranks candidates may see."""
        return self._choose(False, should_trigger, size)

    def held_out(self, should_trigger: bool, size: int) -> list[Case]:
        return self._choose(True, should_trigger, size)

    def is_thin(self, should_trigger: bool, size: int) -> bool:
        """Whether synthetic prompts would add to what the held-out ones can show."""
        origins = [case.origin for case in self.held_out(should_trigger, len(self.cases))]
        easy = sum(origin in (*_PASSING, "ordinary") for origin in origins)
        return len(origins) - easy + min(easy, size // _PASSING_SHARE) < size

    def _choose(self, held_out: bool, should_trigger: bool, size: int) -> list[Case]:
        """Real failures first, with some room kept for what works today. The order is stable."""
        pool = [case for case in self.cases if (case.held_out, case.should_trigger) == (held_out, should_trigger)]

        def of(*origins: Origin) -> list[Case]:
            return [case for origin in origins for case in pool if case.origin == origin]

        room = size // _PASSING_SHARE
        kept = [*of(*_PASSING)[:room], *of("sibling")[:room]]
        wanted = [*kept, *of("miss", "false_trigger", "file"), *of("near_miss")[:room], *of("ordinary")[: room // 2]]
        return list(dict.fromkeys([*wanted, *of("synthetic"), *pool]))[:size]


def fingerprint(cases: Iterable[Case]) -> str:
    return digest(" ".join(sorted(f"{case.key}{case.should_trigger}" for case in cases)))
