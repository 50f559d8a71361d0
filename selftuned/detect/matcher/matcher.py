"""Scores prompts against skills."""

import numpy as np

from selftuned.detect.matcher.types import Match, SkillProfile
from selftuned.detect.matcher.vectors import embed, unit


class Matcher:
    """`background` is an unlabelled sample of the prompts on which no skill fired."""

    def __init__(self, skills: list[SkillProfile], background: list[str]) -> None:
        self._ids = [skill.id for skill in skills]
        centres = [embed([f"{skill.name} {skill.description}", *skill.needed[:20]]).mean(0) for skill in skills]
        self._centres = unit(np.array(centres, np.float32).reshape(-1, 256))
        rows = embed(background)
        self._ordinary = rows[(rows @ self._centres.T).max(1, initial=0) < 0.35]

    def rank(
        self, prompts: list[str], available: list[frozenset[int] | None] | None = None, top: int = 3
    ) -> list[list[Match]]:
        """Return each prompt's best matches, best first, among the skills available to it (None: all)."""
        ranked = []
        for row, offered in zip(embed(prompts), available or [None] * len(prompts), strict=True):
            usual = np.sort(self._ordinary @ row)[-6:-1].sum() / 5
            scores = 1 / (1 + np.exp(-15 * (self._centres @ row - usual / 2 - 0.28)))
            order = [at for at in np.argsort(-scores) if offered is None or self._ids[at] in offered]
            ranked.append([Match(self._ids[at], float(scores[at])) for at in order[:top]])
        return ranked
