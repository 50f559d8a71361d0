"""What goes into the matcher and what comes out. Importing this loads no numpy."""

from dataclasses import dataclass, field

WEIGHTS = (10.3, 0.81, 0.55, 5.2, -0.57, -35.49, 3.08, 3.31, 2.5, -2.62, 2.41, -1.54, -11.95)
"""Of the terms in `Matcher.evidence`. `tests/bench/matcher.py --fit` computes them."""

SUSPECT = 0.4
"""A best score at or above this is shown as a suspected miss."""

PLAUSIBLE = 0.1
"""A score at or above this, with a correction soon after, shows which prompt the correction was about."""

SHORTLIST = 0.03
"""A best score at or above this is worth a judge's look."""


@dataclass(frozen=True, slots=True)
class SkillProfile:
    """What is known of a skill. Both lists of prompts go newest first."""

    id: int
    name: str
    description: str
    body: str = ""
    needed: list[str] = field(default_factory=list)
    """Prompts that triggered it, or were confirmed as misses."""
    not_needed: list[str] = field(default_factory=list)
    """Prompts that were dismissed for it."""


@dataclass(frozen=True, slots=True)
class Match:
    skill_id: int
    score: float
    """From 0 to 1: roughly the chance that the prompt needed this skill."""


@dataclass(frozen=True, slots=True)
class Theme:
    label: str
    members: list[int]
    """Positions in the list of prompts that was grouped."""
