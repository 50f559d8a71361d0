"""How Claude Code reads one skill or command file."""

import json
import re
from dataclasses import replace
from typing import Any

from selftuned.agents.protocol import Fate, SkillView
from selftuned.skills.frontmatter import FLAW_NOTES, Flaw, SkillFile
from selftuned.skills.header import InvalidYaml, TooComplex, parse_mapping
from selftuned.skills.walk import load

_HARMLESS: set[Flaw] = {"bom", "duplicate_key", "not_utf8"}
_REQUOTED = re.compile(r"""^([A-Za-z_-]+):[ \t]++(?!["'])(?=.*(?:[{}\[\]*&#!|>%@`]|: ))(.*?)\r?$""", re.MULTILINE)
_FIRST_LINE = re.compile(r"\s*(?:#+\s+)?(.*)")
_FIRST_LINE_LENGTH = 100


def as_read(place: SkillView, override: object = None) -> SkillView:
    """Fill in what the file says. `override` is the skill's entry in the `skillOverrides` setting."""
    skill = load(place.path)
    fields = _fields(skill)
    stated = _text(fields.get("description"))
    alias, when = _text(fields.get("name")), _text(fields.get("when_to_use"))
    plugin, colon, own_name = place.name.rpartition(":")
    has_alias = place.path.name == "SKILL.md" and alias != own_name and re.fullmatch(r"\S+", alias)
    fate, note = _hidden(fields, override) or _misread(place, skill, stated) or ("shown", "")
    return replace(
        place,
        description=stated or ("" if place.scope == "plugin" else _first_line(skill)),
        suffix=when and f" - {when}",
        aliases=(plugin + colon + alias.removeprefix(plugin + colon),) if has_alias else (),
        fate=fate,
        note=note,
    )


def _fields(skill: SkillFile) -> dict[str, Any]:
    """The header ends at any `---`. If it does not parse, odd one-line values are quoted for one more try."""
    if skill.flaws <= _HARMLESS:
        return skill.fields
    source = "" if "late_header" in skill.flaws else skill.header.partition("---")[0]
    for attempt in (
        source,
        _REQUOTED.sub(lambda line: f"{line[1]}: {json.dumps(line[2], ensure_ascii=False)}", source),
    ):
        try:
            return parse_mapping(attempt)[0]
        except (InvalidYaml, TooComplex):
            continue
    return {}


def _text(value: object) -> str:
    return "" if value is None or isinstance(value, list | dict) else str(value).strip()


def _first_line(skill: SkillFile) -> str:
    if "late_header" in skill.flaws:
        return "---"
    line = found[1].strip() if (found := _FIRST_LINE.match(skill.body)) else ""
    return (line if len(line) <= _FIRST_LINE_LENGTH else line[: _FIRST_LINE_LENGTH - 3] + "...") or "Skill"


def _hidden(fields: dict[str, Any], override: object) -> tuple[Fate, str] | None:
    overridden = f"`skillOverrides` in Claude Code's settings makes it `{override}`. Remove that entry."
    if override == "off":
        return "disabled", overridden
    if override == "user-invocable-only":
        return "manual_only", overridden
    if _text(fields.get("disable-model-invocation")).lower() in ("true", "yes", "on", "1"):
        return "manual_only", "`disable-model-invocation` hides it from the model. Remove that line to let it fire."
    if fields.get("paths") not in (None, "", [], "**", ["**"]):
        return "conditional", "It is offered only after a file that matches its `paths` is read. Widen or remove them."
    return ("names_only", overridden) if override == "name-only" else None


def _misread(place: SkillView, skill: SkillFile, stated: str) -> tuple[Fate, str] | None:
    if stated:
        is_cut = "cut_by_comment" in skill.flaws or ("dashes" in skill.flaws and stated != skill.description)
        return ("broken", skill.note({"cut_by_comment", "dashes"})) if is_cut else None
    if place.scope != "plugin" and place.path.name != "SKILL.md" and skill.flaws <= {"no_header", "no_description"}:
        return None  # a command needs no header
    effect = "leaves it out" if place.scope == "plugin" else "shows the first line of its text as the description"
    return "broken", f"Claude Code {effect}. {skill.note(FLAW_NOTES.keys() - _HARMLESS) or skill.note()}"
