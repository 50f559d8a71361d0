"""What Cline's prompts and tool calls mean. Its session files and its plugin events agree on these."""

import os
import re
from collections.abc import Collection, Iterator

from msgspec import Struct

from selftuned.agents.patches import patched_paths
from selftuned.agents.records import Mode, Prompt, Use
from selftuned.agents.shell_reads import skill_access
from selftuned.agents.tally import skill_folder_name

_TYPED = re.compile(r"<user_input\b[^>]*>(.*)</user_input>", re.DOTALL)
_MODE_NOTICE = re.compile(r"<mode_notice>[^<]*</mode_notice>\s*")
_WORKFLOW = re.compile(r'<user_command slash="([^"]+)">.*?(?:</user_command>|\Z)', re.DOTALL)
_LOADED = re.compile(r"<command-name>([^<\n]+)</command-name>")
_MACHINE_TEXT = (
    "[SYSTEM]",
    "[TASK RESUMPTION]",
    "System-delivered teammate async run updates:",
    "The user approved switching to act mode. Continue with the approved plan now.",
)


class Call(Struct):
    id: str
    name: str
    input: object = None

    def texts(self) -> list[str]:
        """Every text in the input. Cline accepts its paths and commands in a dozen shapes."""
        return list(_texts(self.input))


def typed_text(block: str) -> str | None:
    """What the user typed, if this text block of a user message holds it."""
    typed = _TYPED.match(block)
    if not typed:
        return None
    text = _WORKFLOW.sub(r"/\1", _MODE_NOTICE.sub("", typed[1]))
    return text if text.strip() and not text.startswith(_MACHINE_TEXT) else None


def loaded_skill(result: str) -> str | None:
    """A load that failed is not flagged as an error: only the start of its result tells."""
    loaded = _LOADED.match(result)
    return loaded[1] if loaded else None


def skill_use(session: str, key: str, at: float, name: str, prompt: Prompt | None) -> Use:
    """A typed command is passed on for the model to load, so it shows only as a load of the skill that it names."""
    mode: Mode = "model"
    if prompt and re.search(rf"(?<!\S)/(?:[\w.-]+:)?{re.escape(name)}(?!\S)", prompt.text, re.IGNORECASE):
        key, mode = f"{prompt.key}:{name}", "user"
    return Use(session, key, at, name, mode)


def skill_reads(
    session: str, key: str, at: float, call: Call, failed: Collection[str], cwd: str, home: str
) -> list[Use]:
    """`failed` has the file or command of each part of the call that did not succeed."""
    if call.name not in ("read_files", "run_commands"):
        return []
    done = [text for text in call.texts() if not any(query.startswith(text) for query in failed)]
    if call.name == "read_files":
        paths = [absolute(text, cwd) for text in done]
    else:
        paths = [path for command in done for path in skill_access(command, cwd, home).reads]
    named = [(skill_folder_name(path), path) for path in dict.fromkeys(paths)]
    return [Use(session, f"{key}:{path}", at, name, "read", path) for name, path in named if name]


def edited_paths(call: Call, cwd: str, home: str) -> list[str]:
    if call.name == "run_commands":
        return [path for command in call.texts() for path in skill_access(command, cwd, home).edits]
    if call.name == "apply_patch":
        return [path for patch in call.texts() for path in patched_paths(patch, cwd)]
    path = call.input.get("path") if call.name == "editor" and isinstance(call.input, dict) else None
    return [absolute(path, cwd)] if isinstance(path, str) else []


def absolute(path: str, cwd: str) -> str:
    return os.path.normpath(os.path.join(cwd, path))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
