"""What counts as a typed prompt and as a skill load. Hooks and rollouts share it, so that their records merge."""

import os
import re

from selftuned.agents.tally import skill_folder_name

_MACHINE_TEXT = re.compile(
    r"<(?:environment_context|user_instructions|user_shell_command|user_action|turn_aborted|subagent_notification"
    r"|hook_prompt|heartbeat|skill)[ >]|# AGENTS\.md instructions"
    r"|Generate a file named AGENTS\.md that serves as a contributor guide"  # what /init sends
)
_EDITOR_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:\s*", re.MULTILINE)
_PLUGIN_FOLDER = re.compile(r"/plugins/cache/[^/]+/([^/]+)/")
_DESCRIPTION = re.compile(r"""^[\s\d]{0,12}["']?description["']? ?:""", re.MULTILINE)
_NAME = re.compile(r"""\A[\s\d]*---\r?\n(?:.*\n){0,20}?(?:\s*\d+\t)?name: *["']?([^"'#\r\n]+)""")


def typed_text(text: str) -> str:
    """What the user typed, without the context that the editor extension puts before it. Empty for machine text."""
    start = text.lstrip()
    if start.startswith(_EDITOR_CONTEXT):
        return _REQUEST_HEADING.split(start, maxsplit=1)[-1]
    return "" if not start or _MACHINE_TEXT.match(start) else text


def shows_header(output: str) -> bool:
    """Whether a command printed the start of a skill. Its exit code may be unknown, or be another command's."""
    return _DESCRIPTION.search(output) is not None


def skill_name(path: str, output: str) -> str:
    """The name that Codex would list, from the file's place and what was printed of it."""
    named = _NAME.match(output[:4096])
    name = named[1].strip() if named else skill_folder_name(path) or ""
    plugin = _PLUGIN_FOLDER.search(path)
    return f"{plugin[1]}:{name}" if plugin else name


def use_key(turn: str, path: str) -> str:
    """A skill loads once in a turn, however often it is mentioned or read."""
    return f"{turn}:{os.path.basename(os.path.dirname(path))}"
