"""What Codex's skill listing keeps of each skill. Skills with one name are all listed, and share the budget evenly."""

import os
from bisect import bisect_right
from collections.abc import Sequence

from selftuned.agents.codex.settings import Setup
from selftuned.agents.config_files import read_table, setting
from selftuned.agents.protocol import Shown, SkillView

MAX_DESCRIPTION = 1024
_BYTES_PER_TOKEN = 4
_SHARE_OF_WINDOW = 0.02
_USUAL_WINDOW = 272_000
_WINDOWS = {"gpt-6.2-sol": 500_000, "gpt-6.1-sol": 500_000, "gpt-6.1-terra": 500_000}
_ORDER = ("bundled", "project", "user", "plugin")

_OMITTED = "Codex shows the model skill names only. Run `codex features disable omit_skill_descriptions`."
_CROWDED = "Codex's skill listing is full. Remove unused skills, or raise `skills.max_context_tokens` in config.toml."
_TOO_LONG = f"Codex shows the first {MAX_DESCRIPTION:,} characters of a description. Shorten it."


def budget(setup: Setup) -> int:
    config = setup.config()
    model = setting(config, str, "model") or ""
    fetched = setting(read_table(setup.folder / "models_cache.json"), list, "models") or []
    windows = _WINDOWS | {setting(known, str, "slug"): setting(known, int, "context_window") for known in fetched}
    window = setting(config, int, "model_context_window") or windows.get(model) or _USUAL_WINDOW
    return _BYTES_PER_TOKEN * (setting(config, int, "skills", "max_context_tokens") or int(window * _SHARE_OF_WINDOW))


def show(views: Sequence[SkillView], room: int, names_only: bool) -> list[Shown]:
    files = [os.path.realpath(view.path) for view in views]  # one file, found by two roads, is listed once
    offered = {file: view for file, view in zip(files, views, strict=True) if view.fate == "shown"}
    listed, left = set(), room
    for file, view in sorted(offered.items(), key=lambda found: (_ORDER.index(found[1].scope), found[1].name)):
        if (cost := _cost(view, 0)) <= left:
            listed.add(file)
            left -= cost
    lengths = range(1, MAX_DESCRIPTION + 1)
    share = bisect_right(lengths, room, key=lambda length: sum(_cost(view, length) for view in offered.values()))
    return [_shown(view, file in listed, share, names_only) for file, view in zip(files, views, strict=True)]


def _cost(view: SkillView, length: int) -> int:
    """Of its line, with this much of the description, rounded up to whole tokens."""
    text = view.description[:length]
    size = len(
        f"- {view.name}: {text and text + ' '}(file: r0/{view.path.parent.name}/SKILL.md)\n".encode(errors="replace")
    )
    return size + -size % _BYTES_PER_TOKEN


def _shown(view: SkillView, listed: bool, share: int, names_only: bool) -> Shown:
    if view.fate != "shown":
        return Shown(view, view.fate, None, view.note)
    if not listed:
        return Shown(view, "left_out", None, _CROWDED)
    if names_only:
        return Shown(view, "names_only", "", _OMITTED)
    if len(view.description) <= share:
        return Shown(view, "shown", view.description)
    if share == MAX_DESCRIPTION:
        return Shown(view, "cut", view.description[: share - 3] + "...", _TOO_LONG)
    return Shown(view, "cut" if share else "dropped", view.description[:share], _CROWDED)
