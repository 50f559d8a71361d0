"""Codex's hooks: our entries in hooks.json, whether Codex will run them, and what their payloads mean."""

import json
import os
import re
from pathlib import Path
from typing import Any

from selftuned.agents.codex.meaning import shows_header, skill_name, typed_text, use_key
from selftuned.agents.codex.rollout import text_of
from selftuned.agents.codex.settings import COMMAND, Setup
from selftuned.agents.config_files import setting
from selftuned.agents.hook_entries import install_entries, shell_handler, uninstall_entries
from selftuned.agents.hook_payloads import Payload, decode_payload, encode_reply
from selftuned.agents.patches import patched_paths
from selftuned.agents.protocol import Relay
from selftuned.agents.records import HookEvent, Use
from selftuned.agents.shell_reads import SkillAccess, skill_access
from selftuned.base.files import FileChange
from selftuned.base.processes import run_program, scratch_folder

_MATCHERS = {"UserPromptSubmit": None, "PreToolUse": "apply_patch|Bash", "PostToolUse": "Bash", "Stop": None}
_ORIGINAL = re.compile(r"selftune\S* codex hook")  # what the TypeScript selftune installed
_TRUST = "Start `codex` and trust selftune's hooks when it asks, or with /hooks."
_ASK_SECONDS = 15
_QUESTION = (
    {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "selftune", "version": "1"}}},
    {"method": "initialized"},
    {"id": 2, "method": "hooks/list", "params": {}},
)
_WITH_OPEN_INPUT = f'(cat; sleep {_ASK_SECONDS}) | "$@"'  # the server drops its work when its input ends


class CodexHooks:
    next_step = f"Codex runs a hook only once you trust it. {_TRUST} Until then, selftune reads its transcripts alone."

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @property
    def path(self) -> Path:
        return self.setup.folder / "hooks.json"

    def install(self, relay: Relay) -> list[FileChange]:
        return [install_entries(self.path, _MATCHERS, shell_handler(relay, "codex"), _ORIGINAL)]

    def uninstall(self) -> list[FileChange]:
        change = uninstall_entries(self.path)
        return [change] if change.needed else []

    def obstacle(self) -> str | None:
        """Only Codex knows whether it trusts a hook, so it is asked."""
        if setting(self.setup.config(), bool, "features", "hooks") is False:
            return "Codex's hooks are turned off. Run `codex features enable hooks`."
        program = self.setup.host.find_program(COMMAND)
        if program is None:
            return f"The `codex` program was not found, so its trust in the hooks is unknown. {_TRUST}"
        found = self.ask_codex(program)
        if found is None:
            return "Codex did not list its hooks. Check that `codex` starts, and upgrade it if it is old."
        ours = [hook for hook in found.get("hooks", []) if "selftune-relay" in str(hook.get("command"))]
        if not ours and (problems := found.get("warnings", []) + found.get("errors", [])):
            return f"Codex ignores {self.path}: {problems[0]}. Correct that file."
        if not ours:
            return f"Codex finds no hook of selftune's in {self.path}. Run `selftune codex install`."
        if any(hook.get("trustStatus") in ("untrusted", "modified") for hook in ours):
            return f"Codex skips the hooks until you trust them. {_TRUST}"
        if any(hook.get("enabled") is False for hook in ours):
            return "One of selftune's hooks is turned off in Codex. Turn it on with /hooks."
        return None

    def parse(self, payload: bytes, at: float) -> HookEvent | None:
        given = decode_payload(payload)
        session, cwd = given.session_id, given.cwd
        match given.event:
            case "UserPromptSubmit":
                return HookEvent("prompt", session, cwd, prompt=given.typed(typed_text(given.text), at))
            case "PreToolUse" if edits := self._access(given).edits:
                return HookEvent("before_edit", session, cwd, edits=edits)
            case "PostToolUse" if uses := self._uses(given, at):
                return HookEvent("after_tool", session, cwd, uses=uses)
            case "Stop":
                return HookEvent("stop", session, cwd)
        return None

    def reply(self, event: HookEvent, to_user: str, to_model: str) -> bytes:
        return encode_reply(event, to_user, to_model)

    def _access(self, given: Payload) -> SkillAccess:
        if given.tool_name == "apply_patch":
            return SkillAccess(edits=patched_paths(given.argument("command"), given.cwd))
        return skill_access(given.argument("command"), given.cwd, str(self.setup.host.home))

    def _uses(self, given: Payload, at: float) -> list[Use]:
        # The payload lacks the command's own working folder, so a bare `cat SKILL.md` waits for the transcript.
        paths = [path for path in self._access(given).reads if os.path.dirname(path) != given.cwd]
        output = text_of(given.tool_response) if paths and given.tool_response else ""
        if not shows_header(output):
            return []
        turn = None if given.agent_id else given.turn  # a subagent's turn is not one of the session's
        names = {path: skill_name(path, output if len(paths) == 1 else "") for path in paths}
        return [
            Use(given.session_id, use_key(given.turn or given.key("", at), path), at, name, "read", path, turn=turn)
            for path, name in names.items()
        ]

    def ask_codex(self, program: Path) -> dict[str, Any] | None:
        with scratch_folder() as folder:
            finished = run_program(
                ["/bin/sh", "-c", _WITH_OPEN_INPUT, "sh", program, "app-server", "-c", "features.plugins=false"],
                env=self.setup.host.env_for(program),
                cwd=folder,
                stdin="".join(json.dumps(message) + "\n" for message in _QUESTION),
                timeout=_ASK_SECONDS,
                enough=lambda line: re.search(r'^\{"id":2,|"id":2\}$', line) is not None,
            )
        try:
            return dict(json.loads(finished.stdout.rstrip().rpartition("\n")[2])["result"]["data"][0])
        except (ValueError, LookupError, TypeError):
            return None
