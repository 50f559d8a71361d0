"""Adds a transcript's events to the running totals of a turn, the same way for every agent."""

import os
from collections.abc import Iterable

from selftuned.agents.records import Activity
from selftuned.base.secrets import mask_secrets
from selftuned.base.text import shorten

MAX_STEPS = 20
MAX_STEP_LENGTH = 120
MAX_ANSWER_LENGTH = 800
_MASKED_AHEAD = 400  # so that a secret which straddles the cut is still recognised


def skill_folder_name(path: str) -> str | None:
    """The folder's name, if the path is a SKILL.md."""
    folder, name = os.path.split(path)
    return os.path.basename(folder) if name == "SKILL.md" else None


def note_tool(activity: Activity, at: float, name: str, target: str = "", edits: Iterable[str] = ()) -> None:
    """`target` is the command or file that the call was about, and `edits` are the absolute paths that it changes."""
    _advance(activity, at)
    activity.finished = False
    activity.tools[name] = activity.tools.get(name, 0) + 1
    activity.edited += [path for path in edits if skill_folder_name(path) and path not in activity.edited]
    if activity.used_skill and len(activity.steps) < MAX_STEPS:
        activity.steps.append(_excerpt(f"{name} {target}", MAX_STEP_LENGTH))


def note_skill(activity: Activity, at: float) -> None:
    _advance(activity, at)
    activity.used_skill = True


def note_error(activity: Activity, at: float) -> None:
    _advance(activity, at)
    activity.errors += 1


def note_tokens(activity: Activity, at: float, input_tokens: int, output_tokens: int) -> None:
    _advance(activity, at)
    activity.input_tokens += input_tokens
    activity.output_tokens += output_tokens


def note_answer(activity: Activity, at: float, text: str) -> None:
    """Call it before `note_tool` for a message that has both. Only a skill's answer is kept, for grading."""
    _advance(activity, at)
    activity.finished = True
    if activity.used_skill:
        activity.answer = _excerpt(text, MAX_ANSWER_LENGTH)


def note_compaction(activity: Activity, at: float) -> None:
    _advance(activity, at)
    activity.compacted = True


def _advance(activity: Activity, at: float) -> None:
    activity.events += 1
    if at > activity.ended_at:
        activity.ended_at = at


def _excerpt(text: str, limit: int) -> str:
    return shorten(mask_secrets(text[: limit + _MASKED_AHEAD]), limit)
