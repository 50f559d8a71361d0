"""The worker's side of the matcher. The daemon imports this to name its functions, so numpy loads only inside them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from selftuned.detect.matcher.types import Match, SkillProfile, Theme

if TYPE_CHECKING:
    from selftuned.detect.matcher.matcher import Matcher

_built: dict[str, "Matcher"] = {}


@dataclass(frozen=True)
class Lesson:
    skills: list[SkillProfile]
    background: list[str]
    cache_file: Path | None


def rank(
    key: str, lesson: Lesson | None, prompts: list[str], available: list[frozenset[int] | None], top: int
) -> list[list[Match]] | None:
    """A lesson is large, so it is sent only after this worker has answered None: it has not learnt `key`."""
    if key not in _built:
        if lesson is None:
            return None
        from selftuned.detect.matcher.matcher import Matcher

        _built.clear()
        _built[key] = Matcher(lesson.skills, lesson.background, lesson.cache_file)
    return _built[key].rank(prompts, available, top)


def group_by_theme(prompts: list[str]) -> list[Theme]:
    from selftuned.detect.matcher.themes import themes

    return themes(prompts)
