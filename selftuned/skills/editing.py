"""Changes one part of a SKILL.md and no other byte. Each edit reads its result back, or raises SelftuneError."""

import json
import re
from typing import Any

import yaml

from selftuned.base.errors import SelftuneError
from selftuned.skills.frontmatter import INVALID_YAML, SkillFile, read_skill
from selftuned.skills.header import find_entries, find_header

_BOM = "\ufeff"
_SAFE_UNQUOTED = re.compile(r"(?!.*---)[A-Za-z][\w,.;()/'-]*(?: [\w,.;()/'-]+)+")
# YAML takes these for line ends or refuses them, and Claude Code ends the header at any `---`, even in quotes.
_NEEDS_ESCAPE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]|(?<=--)-")


def with_description(content: bytes, text: str) -> bytes:
    """The file with this description, which is added, with a header if need be, where there was none."""
    if not text.strip():
        raise SelftuneError("INVALID_DESCRIPTION", "The description is empty.", "Say when the skill should be used.")
    before = _editable(content)
    result = _with_value(content.decode(), f" {_as_yaml(text)}").encode()
    after = read_skill(result)
    _verify(after.fields.get("description") == text and _rest(after) == _rest(before))
    _verify(not (after.flaws - before.flaws) & (INVALID_YAML - {"other_key_invalid"}))
    return result


def with_description_of(content: bytes, original: bytes) -> bytes:
    """The file with the description's bytes as the original had them, and every other edit kept."""
    current, wanted = _editable(content), _editable(original)
    text, old = content.decode(), original.decode()
    if span := _value_span(old):
        value = old[span[0] : span[1]]
        text = _with_value(text, value if _newline(old) == _newline(text) else _in_line_ends_of(text, value))
    else:
        text = _without_description(text, keep_header="no_header" not in wanted.flaws)
    after = read_skill(text.encode())
    _verify(after.description == wanted.description and _rest(after) == _rest(current))
    return text.encode()


def with_body(content: bytes, body: str) -> bytes:
    """The file with this text below its header, in the file's own line ends."""
    before = _editable(content)
    if body == before.body:
        return content
    text = content.decode()
    head, body = text[: len(text) - len(before.body)], _in_line_ends_of(text, body)
    if head.removeprefix(_BOM) and not head.endswith("\n"):
        head += _newline(text)
    result = (head + body).encode(errors="replace")
    after = read_skill(result)
    _verify((after.fields, after.body) == (before.fields, body))
    return result


def _editable(content: bytes) -> SkillFile:
    skill = read_skill(content)
    if note := skill.note({"too_large", "not_utf8"}):
        cause, _, remedy = note.partition(". ")
        raise SelftuneError("SKILL_NOT_EDITABLE", f"{cause}.", remedy)
    if "no_header" in skill.flaws and skill.body.lstrip().startswith("---"):
        message = "The header of SKILL.md has no clear start and end."
        raise SelftuneError("SKILL_NOT_EDITABLE", message, "Put `---` alone on the line before it and after it.")
    return skill


def _verify(is_right: bool) -> None:
    if not is_right:
        message = "The edit would not read back as meant, or would change other parts of SKILL.md, so it was not made."
        remedy = "Give each field of the header its own line, without anchors, and try again."
        raise SelftuneError("SKILL_NOT_EDITABLE", message, remedy)


def _rest(skill: SkillFile) -> tuple[dict[str, Any], str]:
    return {key: value for key, value in skill.fields.items() if key != "description"}, skill.body


def _as_yaml(text: str) -> str:
    """One line, in the forms that every agent's parser reads alike."""
    if _SAFE_UNQUOTED.fullmatch(text):
        return text
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))


def _newline(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def _in_line_ends_of(text: str, part: str) -> str:
    return part.replace("\r\n", "\n").replace("\n", _newline(text))


def _with_value(text: str, value: str) -> str:
    if span := _value_span(text):
        return text[: span[0]] + value + text[span[1] :]
    newline = _newline(text)
    line = f"description:{value}{newline}"
    if header := find_header(text):
        source = text[header.start : header.end]
        indent = next((source[entry.start : entry.value] for entry in find_entries(source)), "")
        return text[: header.end] + indent.removesuffix(indent.lstrip()) + line + text[header.end :]
    bom = _BOM if text.startswith(_BOM) else ""
    return f"{bom}---{newline}{line}---{newline}{text.removeprefix(bom)}"


def _without_description(text: str, keep_header: bool) -> str:
    if span := _value_span(text):
        text = text[: text.rfind("\n", 0, span[0]) + 1] + text[text.index("\n", span[1]) + 1 :]
    header = find_header(text)
    if header and header.start == header.end and not keep_header:
        return text[: text.index("---")] + text[header.body :]
    return text


def _value_span(text: str) -> tuple[int, int] | None:
    """From the colon of the description that counts, the last one, to the end of its value."""
    header = find_header(text)
    if header is None:
        return None
    source = text[header.start : header.end]
    entry = next((entry for entry in reversed(find_entries(source)) if entry.key == "description"), None)
    if entry is None:
        return None
    field = source[entry.start : entry.end]
    length = _scanned_length(field)
    if length is None and not read_skill(text.encode()).flaws & INVALID_YAML:
        length = _quoted_length(source[entry.start :])
    if length is None:
        length = max(line.end() for line in re.finditer(r"^[ \t]*[^\s#].*", field, re.MULTILINE))
    end = entry.start + len(source[entry.start : entry.start + length].rstrip("\r\n"))
    return header.start + entry.value, header.start + end


def _scanned_length(field: str) -> int | None:
    """Where the field's last token ends, which leaves out the comments after it."""
    try:
        tokens = list(yaml.scan(field, yaml.SafeLoader))
    except yaml.YAMLError:
        return None
    last = next(token for token in reversed(tokens) if not isinstance(token, yaml.BlockEndToken | yaml.StreamEndToken))
    return last.end_mark.index if last.end_mark else None


def _quoted_length(rest: str) -> int | None:
    """A quoted value can run on over lines that look like fields."""
    quoted = re.match(r"""[^:]*:\s*(?:"(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')""", rest, re.DOTALL)
    return quoted.end() if quoted else None
