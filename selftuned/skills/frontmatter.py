"""Reads a SKILL.md as its author meant it, and names each flaw that some agent would stumble on."""

import codecs
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from selftuned.skills.header import (
    MAX_DEPTH,
    MAX_VALUES,
    InvalidYaml,
    TooComplex,
    find_entries,
    find_header,
    parse_mapping,
)

MAX_FILE_BYTES = 4 << 20
MAX_HEADER_LENGTH = 64 << 10

Flaw = Literal[
    "unreadable",
    "too_large",
    "not_utf8",
    "no_header",
    "late_header",
    "bom",
    "broken_quotes",
    "unquoted_colon",
    "unquoted_symbol",
    "other_key_unquoted",
    "other_key_invalid",
    "duplicate_key",
    "description_not_text",
    "no_description",
    "cut_by_comment",
    "dashes",
]
# Each flaw's cause and remedy, the gravest first.
FLAW_NOTES: dict[Flaw, str] = {
    "unreadable": "The file cannot be read. Check its permissions, and where it links to.",
    "too_large": (
        f"The file is over {MAX_FILE_BYTES >> 20} MB, or its header is over {MAX_HEADER_LENGTH >> 10} KB, "
        f"{MAX_DEPTH} levels or {MAX_VALUES:,} values. Move the bulk to other files."
    ),
    "not_utf8": "The file is not UTF-8. Save it as UTF-8.",
    "no_header": "The file has no header. Start it with `name:` and `description:` between two `---` lines.",
    "late_header": "Blank lines come before the header. Make `---` the first line.",
    "bom": "The file starts with a byte order mark. Save it as UTF-8 without one.",
    "broken_quotes": "The description's quotes or indentation are not valid YAML. Put it in one pair of quotes.",
    "unquoted_colon": "The description has an unquoted `: `, which is not valid YAML. Put it in quotes.",
    "unquoted_symbol": "The description starts with a symbol that YAML reserves. Put it in quotes.",
    "other_key_unquoted": "A header field has an unquoted `: ` or starts with a reserved symbol. Put it in quotes.",
    "other_key_invalid": "A header line other than the description is not valid YAML. Fix or remove it.",
    "duplicate_key": "A key appears twice in the header. Remove one.",
    "description_not_text": "The description is a list, a number or a mapping. Put it in quotes.",
    "no_description": "The header has no description. Add one that says when to use the skill.",
    "cut_by_comment": "An unquoted ` #` ends the description early. Put it in quotes.",
    "dashes": "A `---` inside the header ends it early. Remove it.",
}
# A strict YAML parser rejects a header with any of these.
INVALID_YAML: frozenset[Flaw] = frozenset(
    {"broken_quotes", "unquoted_colon", "unquoted_symbol", "other_key_unquoted", "other_key_invalid"}
)
_NO_BREAK_SPACE = re.compile(r"^ *(?:[\w-]+:)?\xa0", re.MULTILINE)  # as pasted from a web page
_SYMBOLS = tuple("[]{}*&!%@`,?-")


@dataclass(frozen=True)
class SkillFile:
    fields: dict[str, Any] = field(default_factory=dict)  # JSON values; a field that cannot be read is left out
    name: str = ""  # empty if the header gives none
    description: str = ""  # without outer white space; empty if there is none that can be read
    body: str = ""
    flaws: frozenset[Flaw] = frozenset()
    header: str = ""  # the YAML as written

    def note(self, among: Collection[Flaw] = FLAW_NOTES) -> str:
        """The cause and remedy of its gravest flaw among those given, or nothing."""
        flaw = next((flaw for flaw in FLAW_NOTES if flaw in self.flaws and flaw in among), None)
        if flaw in (*INVALID_YAML, "no_description") and _NO_BREAK_SPACE.search(self.header):
            return "The header has a no-break space where YAML needs a plain one. Retype the spaces around its keys."
        return FLAW_NOTES[flaw] if flaw else ""

    def says(self, key: str) -> bool:
        """Whether a switch such as `disable-model-invocation` is on."""
        return self.fields.get(key) in (True, "true")


def read_skill(content: bytes) -> SkillFile:
    """Never raises."""
    if len(content) > MAX_FILE_BYTES:
        return SkillFile(flaws=frozenset({"too_large"}))
    flaws: set[Flaw] = {"bom"} if content.startswith(codecs.BOM_UTF8) else set()
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("utf-8-sig", errors="replace")
        flaws.add("not_utf8")
    header = find_header(text)
    if header is None:
        return SkillFile(body=text, flaws=frozenset({*flaws, "no_header", "no_description"}))
    if not text.startswith("---"):
        flaws.add("late_header")
    source = text[header.start : header.end]
    try:
        fields = _read_fields(source, flaws)
    except TooComplex:
        return SkillFile(body=text[header.body :], flaws=frozenset({*flaws, "too_large"}))
    name, description = fields.get("name"), fields.get("description")
    if description is not None and not isinstance(description, str):
        flaws.add("description_not_text")
    elif not _text(description) and "broken_quotes" not in flaws:
        flaws.add("no_description")
    return SkillFile(fields, _text(name), _text(description), text[header.body :], frozenset(flaws), source)


def _text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def _read_fields(source: str, flaws: set[Flaw]) -> dict[str, Any]:
    if len(source) > MAX_HEADER_LENGTH:
        raise TooComplex
    try:
        fields, repeated = parse_mapping(source)
    except InvalidYaml:
        fields, repeated = _salvage(source, flaws)
    if repeated:
        flaws.add("duplicate_key")
    if "---" in source:
        flaws.add("dashes")
    if re.search(r"""^description:[ \t]++[^"'|>\s].*[ \t]#\S""", source, re.MULTILINE):
        flaws.add("cut_by_comment")
    return fields


def _salvage(source: str, flaws: set[Flaw]) -> tuple[dict[str, Any], bool]:
    """Read each field alone, so that a broken one costs no other."""
    fields: dict[str, Any] = {}
    entries = find_entries(source)
    for entry in entries:
        try:
            fields |= parse_mapping(source[entry.start : entry.end])[0]
        except InvalidYaml:
            lines = [line.strip() for line in source[entry.value : entry.end].split("\n")]
            meant = " ".join(line for line in lines if line and not line.startswith("#"))
            flaw = _flaw_of(meant, entry.key == "description", on_first_line=bool(lines[0]))
            flaws.add(flaw)
            if "unquoted" in flaw:
                fields[entry.key] = meant
    if not flaws & INVALID_YAML:
        flaws.add("other_key_invalid")
    return fields, len({entry.key for entry in entries}) < len(entries)


def _flaw_of(value: str, is_description: bool, on_first_line: bool) -> Flaw:
    if not value.startswith(tuple("\"'|>")) and (on_first_line or is_description):
        if ": " in value or value.endswith(":"):
            return "unquoted_colon" if is_description else "other_key_unquoted"
        if value.startswith(_SYMBOLS):
            return "unquoted_symbol" if is_description else "other_key_unquoted"
    return "broken_quotes" if is_description else "other_key_invalid"
