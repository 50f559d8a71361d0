"""Claude Code's hooks: our entries in the user's settings, and what their payloads mean."""

import re

from selftuned.agents.claude_code.prompts import slash_name, typed_text
from selftuned.agents.claude_code.settings import Setup
from selftuned.agents.claude_code.transcript import EDITING_TOOLS
from selftuned.agents.hook_entries import exec_handler, install_entries, uninstall_entries
from selftuned.agents.hook_payloads import Payload, decode_payload, encode_reply
from selftuned.agents.protocol import Relay
from selftuned.agents.records import HookEvent, Use
from selftuned.agents.tally import skill_folder_name
from selftuned.base.files import FileChange

_MATCHERS = {
    "UserPromptSubmit": None,
    "UserPromptExpansion": None,  # a typed skill fires no tool hook
    "PreToolUse": "|".join(EDITING_TOOLS),
    "PostToolUse": "Skill|Read",
    "Stop": None,
}
_NAMES = "(?:prompt-log|auto-activate|skill-change-guard|evolution-guard|skill-eval|commit-track|session-stop)"
# What the TypeScript selftune installed. Left in place, it would write to the same folder as we do.
_ORIGINAL = re.compile(rf"selftune/hooks/{_NAMES}\.ts|\b(?:npx|bunx) (?:-y )?selftune(?:@\S+)? hook {_NAMES}")


class ClaudeHooks:
    next_step = ""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def install(self, relay: Relay) -> list[FileChange]:
        return [install_entries(self.setup.settings_path, _MATCHERS, exec_handler(relay, "claude_code"), _ORIGINAL)]

    def uninstall(self) -> list[FileChange]:
        change = uninstall_entries(self.setup.settings_path)
        return [change] if change.needed else []

    def obstacle(self) -> str | None:
        if self.setup.settings().get("disableAllHooks") is True:
            return f"`disableAllHooks` is on. Remove it from {self.setup.settings_path}."
        return None

    def parse(self, payload: bytes, at: float) -> HookEvent | None:
        given = decode_payload(payload)
        session, cwd = given.session_id, given.cwd
        match given.event:
            case "UserPromptSubmit":
                # A command is reported when it is expanded: only then has it the name that the transcript records.
                text = None if given.turn and slash_name(given.text) else typed_text(given.text)
                return HookEvent("prompt", session, cwd, given.typed(text, at))
            case "UserPromptExpansion" if prompt := given.typed(typed_text(given.text), at):
                use = Use(session, prompt.key, at, given.command_name, "user", turn=given.turn)
                return HookEvent("prompt", session, cwd, prompt, [use])
            case "PreToolUse" if given.tool_name in EDITING_TOOLS and (path := self._file(given)):
                return HookEvent("before_edit", session, cwd, edits=[path])
            case "PostToolUse" if loaded := self._use(given, at):
                return HookEvent("after_tool", session, cwd, uses=[loaded])
            case "Stop":
                return HookEvent("stop", session, cwd)
        return None

    def reply(self, event: HookEvent, to_user: str, to_model: str) -> bytes:
        is_expansion = any(use.mode == "user" for use in event.uses)  # whose reply may not name another event
        return encode_reply(event, to_user, "" if is_expansion else to_model)

    def _file(self, given: Payload) -> str:
        path = given.argument("file_path")
        return path and str(self.setup.host.expand(path, given.cwd))

    def _use(self, given: Payload, at: float) -> Use | None:
        if given.tool_name == "Read" and (name := skill_folder_name(path := self._file(given))):
            return Use(given.session_id, given.key(name, at), at, name, "read", path, turn=given.turn)
        if given.tool_name == "Skill" and (name := given.argument("skill").strip().removeprefix("/")):
            return Use(given.session_id, given.key(name, at), at, name, "model", turn=given.turn)
        return None
