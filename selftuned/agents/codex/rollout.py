"""The records of a rollout file, in the three forms that Codex has written.

- Paginated: prompts and commands are `item_completed` events.
- Enveloped, before that: prompts are `user_message` events, and a command is a call followed by its output.
- Bare, the oldest: a header, then the model's items with no envelope, no events and no times.
"""

import re
import shlex
from typing import Any

import msgspec
from msgspec import Raw, Struct

from selftuned.agents.jsonl import decode_leniently
from selftuned.agents.records import Listed

SHELL_TOOLS = frozenset({"exec_command", "shell", "shell_command", "container.exec", "local_shell_call"})

_NOTHING = Raw(b"null")
_ANY = msgspec.json.Decoder()
_ROOT = re.compile(r"^- `(r\d+)` = `(.*)`$", re.MULTILINE)
_ENTRY = re.compile(r"^- (\S.{0,200}?): (?:(.*) )?\(file: (.*)\)$", re.MULTILINE)
_EXIT_CODE = re.compile(rb'(?:exited with code |Exit code: |exit_code\\?":)(-?\d+)')
_SCRIPT_COMMAND = re.compile(r"""\b(?:cmd|command)["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)
_SCRIPT_ESCAPE = re.compile(r"\\(.)")


class _Tokens(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0


class Usage(Struct):
    total_token_usage: _Tokens = msgspec.field(default_factory=_Tokens)
    last_token_usage: _Tokens = msgspec.field(default_factory=_Tokens)


class Entry(Struct, gc=False):
    """A line, its payload, or that payload's item. What is large, or varies in type, stays raw until it is needed."""

    type: str = ""
    timestamp: str | None = None
    ordinal: int = 0
    payload: "Entry | None" = None
    item: "Entry | None" = None
    id: str | None = None
    session_id: str | None = None
    history_mode: str | None = None
    subagent_history_start_ordinal: int | None = None
    turn_id: str | None = None
    root_turn_id: str | None = None
    cwd: str | None = None
    role: str | None = None
    name: str | None = None
    call_id: str | None = None
    exit_code: int | None = None
    info: Usage | None = None
    status: object = None
    source: Any = None
    command: Any = None
    content: Raw = _NOTHING
    message: Raw = _NOTHING
    arguments: Raw = _NOTHING
    action: Raw = _NOTHING
    input: Raw = _NOTHING
    output: Raw = _NOTHING
    aggregated_output: Raw = _NOTHING
    changes: Raw = _NOTHING


class _Part(Struct):
    text: str = ""


_TEXT: msgspec.json.Decoder[str | list[_Part] | None] = msgspec.json.Decoder(str | list[_Part] | None)
_CHANGES = msgspec.json.Decoder(dict[str, Raw] | None)


def texts_of(raw: Raw) -> list[str]:
    content = decode_leniently(_TEXT, bytes(raw))
    return [content] if isinstance(content, str) else [part.text for part in content or []]


def text_of(raw: Raw) -> str:
    return "".join(texts_of(raw))


def changed_paths(item: Entry) -> list[str]:
    return list(_CHANGES.decode(item.changes) or ())


def script_of(command: object) -> str:
    """The shell text of a command that may be an argument list."""
    if not isinstance(command, list):
        return str(command or "")
    words = [str(word) for word in command]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)


def mentions_skill_file(call: Entry) -> bool:
    return b"SKILL.md" in bytes(call.input) + bytes(call.arguments)


def work_of(call: Entry) -> tuple[list[tuple[str, str]], str]:
    """The shell commands of a call, each with its working folder, and any text that may hold a patch."""
    if call.name == "exec":  # code mode: only what its JavaScript spells out can be known
        script = text_of(call.input)
        return [(_unescaped(command), "") for _, command in _SCRIPT_COMMAND.findall(script)], _unescaped(script)
    given = _arguments(call)
    if (call.name or call.type) in SHELL_TOOLS:
        return [(script_of(given.get("cmd") or given.get("command")), str(given.get("workdir") or ""))], ""
    return [], text_of(call.input) or str(given.get("input", ""))


def printed(output: Raw) -> str:
    """What a command printed, without the report that Codex puts around it."""
    text = text_of(output)
    _, wrapped, quoted = text.partition('"output":"')
    return _unescaped(quoted) if wrapped else text.partition("Output:\n")[2] or text


def _arguments(call: Entry) -> dict[str, Any]:
    """The model writes these, so they may be anything."""
    try:
        given = _ANY.decode(call.action if call.type == "local_shell_call" else text_of(call.arguments))
    except msgspec.DecodeError:
        return {}
    return given if isinstance(given, dict) else {}


def _unescaped(script: str) -> str:
    return _SCRIPT_ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else escape[1], script)


def exit_code_of(output: Raw) -> int | None:
    """Each version words it differently, before or after what the command printed."""
    view = memoryview(output)
    found = _EXIT_CODE.search(view[:250]) or _EXIT_CODE.search(view[-100:])
    return int(found[1]) if found else None


def listing_in(text: str) -> tuple[Listed, ...] | None:
    """The skills in a message, if it is the one that lists them. Early versions appended it to AGENTS.md."""
    if text.startswith("# AGENTS.md instructions") and "\n## Skills\n" in text:
        text = text.rpartition("\n## Skills\n")[2]
        if "(file: " not in text:
            return None
    elif not text.startswith("<skills_instructions>"):
        return None
    roots = dict(_ROOT.findall(text))
    entries = []
    for name, description, path in _ENTRY.findall(text):
        root, slash, rest = path.partition("/")
        entries.append(Listed(name, description or None, roots.get(root, root) + slash + rest))
    return tuple(entries)
