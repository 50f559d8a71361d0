"""Groups a skill's misses by theme."""

import numpy as np

from selftuned.detect.matcher.space import BATCH, Space, one_thread
from selftuned.detect.matcher.types import Theme
from selftuned.detect.matcher.words import TEXT_LIMIT, Floats, split_words

THEME_LIMIT = 8
OTHER = "other"
_SAMPLE = 500
_ALIKE = 0.2
_LABEL_LENGTH = 60


def themes(prompts: list[str]) -> list[Theme]:
    """Put each prompt in one theme, largest first. A theme's label is the start of its most typical prompt.

    Prompts that fit none of the `THEME_LIMIT` largest themes come last, under `OTHER`.
    """
    if not prompts:
        return []
    sample = prompts[:: len(prompts) // _SAMPLE + 1]
    with one_thread():
        texts = [split_words(prompt) for prompt in sample]
        space = Space(texts)
        rows = space.encode(texts)
        typical = _typical(rows @ rows.T)
        groups: dict[int, list[int]] = {at: [] for at in range(len(typical) + 1)}
        for start in range(0, len(prompts), BATCH):
            batch = [split_words(prompt) for prompt in prompts[start : start + BATCH]]
            nearness = space.encode(batch) @ rows[typical].T
            for at, group in enumerate(np.pad(nearness, ((0, 0), (0, 1)), constant_values=_ALIKE).argmax(1), start):
                groups[int(group)].append(at)
    found = [Theme(_label(sample[prompt]), groups[at]) for at, prompt in enumerate(typical)]
    found.sort(key=lambda theme: -len(theme.members))
    return [theme for theme in [*found, Theme(OTHER, groups[len(typical)])] if theme.members]


def _typical(similarity: Floats) -> list[int]:
    """Pick the prompt that is most like the others, set those aside, and repeat."""
    alike = similarity * (similarity >= _ALIKE)
    picked: list[int] = []
    while len(picked) < THEME_LIMIT and alike.any():
        picked.append(int(alike.sum(1).round(3).argmax()))
        taken = alike[picked[-1]] > 0
        alike[taken] = alike[:, taken] = 0
    return picked


def _label(prompt: str) -> str:
    line = " ".join(prompt.strip()[:TEXT_LIMIT].split())
    return line if len(line) <= _LABEL_LENGTH else line[: _LABEL_LENGTH - 1].rstrip() + "…"
