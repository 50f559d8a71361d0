"""What OpenCode's message parts mean. Its storage, its plugin events and its JSON output all use this one shape."""

import os
import re
from collections.abc import Sequence

from msgspec import Struct, field, json

from selftuned.agents.jsonl import Record, decode_leniently
from selftuned.agents.patches import patched_paths
from selftuned.agents.records import Prompt, Use
from selftuned.agents.shell_reads import SkillAccess, skill_access
from selftuned.agents.tally import skill_folder_name
from selftuned.base.text import digest

# A typed skill command is stored as the skill's body, these two lines, and the arguments.
_EXPANDED_SKILL = re.compile(
    r"Base directory for this skill: (?P<folder>.+)\n"
    r"Relative paths in this skill \(e\.g\., scripts/, references/\) are relative to this base directory\.(?:\n\n|\Z)"
)
_QUOTED_BY_RUN = re.compile(r'"(?=.* )((?:\\"|[^"])*+)"', re.DOTALL)
_BUILT_IN_COMMANDS = (
    "Create or update `AGENTS.md` for this repository.\n",
    "Please analyze this codebase and create an AGENTS.md file containing:\n",
    "The following tool was executed by the user",
)
_FILE_EDITORS = frozenset({"edit", "multiedit", "write"})
_PATCHERS = frozenset({"apply_patch", "patch"})


class Fields(Struct, rename="camel"):
    """A tool's input or metadata. Any tool may use these names, for values of any type."""

    name: object = None
    dir: object = None
    file_path: object = None
    patch_text: object = None
    command: object = None
    workdir: object = None
    exit: object = None


class ToolState(Struct):
    status: str = ""
    input: Fields | str | None = None
    metadata: Fields | None = None


class Cache(Struct):
    read: float = 0
    write: float = 0


class Tokens(Struct):
    input: float = 0
    output: float = 0
    reasoning: float = 0
    cache: Cache = field(default_factory=Cache)

    @property
    def sent(self) -> int:
        return int(self.input + self.cache.read + self.cache.write)

    @property
    def received(self) -> int:
        return int(self.output + self.reasoning)


class Part(Struct):
    type: str
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    overflow: bool = False
    tool: str = ""
    call: str = field(default="", name="callID")
    state: ToolState | None = None
    reason: str = ""
    tokens: Tokens | None = None

    def given(self, name: str) -> str:
        """One text field of the tool's input."""
        return _text(self.state and self.state.input, name)

    def reported(self, name: str) -> str:
        return _text(self.state and self.state.metadata, name)

    @property
    def failed(self) -> bool:
        if not self.state:
            return False
        code = self.state.metadata.exit if self.tool == "bash" and self.state.metadata else None
        return self.state.status == "error" or self.tool == "invalid" or bool(code)


class Times(Struct):
    created: float
    completed: float | None = None


class _Diffs(Struct):
    pass


class Message(Struct):
    role: str
    time: Times
    id: str = ""  # a column of its own in the database
    summary: bool | _Diffs | None = None  # True on the answer that a compaction wrote
    tokens: Tokens | None = None

    @property
    def at(self) -> float:
        return self.time.created / 1000


MESSAGE = json.Decoder(Message)
PART = json.Decoder(Part)


def decoded(decoder: json.Decoder[Record], data: bytes) -> Record | None:
    try:
        return decode_leniently(decoder, data)
    except (ValueError, RecursionError):
        return None


def is_command(parts: Sequence[Part]) -> bool:
    """Whether a user message is one of OpenCode's own commands, a shell line, or a command run as a subtask."""
    return any(part.type == "subtask" or part.text.startswith(_BUILT_IN_COMMANDS) for part in parts)


def typed_prompt(session: str, message: Message, parts: Sequence[Part]) -> tuple[Prompt | None, list[Use]]:
    """What the user typed, if anything, and the skill that it named."""
    text = "\n".join([part.text for part in parts if part.type == "text" and not (part.synthetic or part.ignored)])
    if not text.strip() or is_command(parts):
        return None, []
    # A fork's copy has a new id, but the same time and text.
    key = f"{message.time.created:.0f}:{digest(text)}"
    expanded = _EXPANDED_SKILL.search(text)
    if not expanded:
        return Prompt(session, key, message.at, _unquoted(text), message.id), []
    name, path = os.path.basename(expanded["folder"]), f"{expanded['folder']}/SKILL.md"
    typed = f"/{name} {_unquoted(text[expanded.end() :])}".rstrip()
    use = Use(session, f"{key}:{name}", message.at, name, "user", path, prompt_key=key, turn=message.id)
    return Prompt(session, key, message.at, typed, message.id), [use]


def skill_uses(session: str, key: str, at: float, call: Part, cwd: str, home: str) -> list[Use]:
    """The skills that one tool call loaded or read."""
    if not call.state or call.state.status != "completed" or call.failed:
        return []
    if call.tool == "skill":
        name, folder = call.reported("name") or call.given("name"), call.reported("dir")
        path = f"{folder}/SKILL.md" if os.path.isabs(folder) else None
        return [Use(session, key, at, name, "model", path)] if name else []
    if call.tool == "read":
        paths = [_absolute(call.given("file_path"), cwd)]
    elif call.tool == "bash":
        paths = _shell_access(call, cwd, home).reads
    else:
        return []
    named = [(skill_folder_name(path), path) for path in paths]
    return [Use(session, f"{key}:{path}", at, name, "read", path) for name, path in named if name]


def edited_paths(call: Part, cwd: str, home: str) -> list[str]:
    if call.tool == "bash":
        return _shell_access(call, cwd, home).edits
    if call.tool in _PATCHERS:
        return patched_paths(call.given("patch_text"), cwd)
    path = call.given("file_path") if call.tool in _FILE_EDITORS else ""
    return [_absolute(path, cwd)] if path else []


def _shell_access(call: Part, cwd: str, home: str) -> SkillAccess:
    return skill_access(call.given("command"), _absolute(call.given("workdir"), cwd), home)


def _absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, path))


def _unquoted(text: str) -> str:
    """`opencode run "two words"` adds quotes of its own."""
    quoted = _QUOTED_BY_RUN.fullmatch(text)
    return quoted[1].replace('\\"', '"') if quoted else text


def _text(fields: object, name: str) -> str:
    value = getattr(fields, name, None)
    return value if isinstance(value, str) else ""
