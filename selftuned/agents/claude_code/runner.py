"""Runs `claude -p` in a scratch folder, with the user's login, gateway, model and listing budget and nothing else."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from selftuned.agents import failures
from selftuned.agents.claude_code.settings import Setup
from selftuned.agents.claude_code.staging import names_that_load, stage
from selftuned.agents.claude_code.stream import TITLE, read_outcome
from selftuned.agents.config_files import read_table, section
from selftuned.agents.protocol import REPLAY_TURNS, Call, Outcome, StagedSkill
from selftuned.base.processes import run_program, scratch_folder

PERFORM_TURNS = 25
_COMPLETE_TURNS = 2  # the program asks again when an answer does not fit the schema

_OPTIONS = ("-p", "--output-format=stream-json", "--verbose", "--no-session-persistence", "--strict-mcp-config")
_KEPT_SETTINGS = (
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "model",
    "modelOverrides",
    "effortLevel",
    "disableBundledSkills",
    "skillOverrides",
    "skillListingBudgetFraction",
    "skillListingMaxDescChars",
)
_OUR_VARIABLES = {
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "DISABLE_AUTOUPDATER": "1",
}
# Left by a session that started the daemon. They would tie our calls to it, or hide the staged skills.
_SESSION_VARIABLES = re.compile(
    r"CLAUDECODE|CLAUDE_PROJECT_DIR|CLAUDE_CODE_(?:ENTRYPOINT|SESSION_ID|SSE_PORT|SIMPLE|SAFE_MODE)"
)
_PAYERS = {
    "CLAUDE_CODE_USE_BEDROCK": "your Amazon Bedrock account",
    "CLAUDE_CODE_USE_VERTEX": "your Google Vertex AI account",
    "CLAUDE_CODE_USE_FOUNDRY": "your Microsoft Foundry account",
    "ANTHROPIC_AUTH_TOKEN": "the token in ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_API_KEY": "the API key in ANTHROPIC_API_KEY",
}
_ELSEWHERE = ("ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_TRUSTED_WITH_THE_LOGIN = re.compile(r"https?://(?:api\.anthropic\.com|localhost|127\.0\.0\.1|\[::1\])(?::\d+)?(?:/|$)")
# A leading `/` or `!` runs a command and `@path` inlines a file, but not after an invisible word joiner.
_SPECIAL = re.compile(r"\A\s*(?=[/!])|(?<![A-Za-z0-9])(?=@)")
_WITH_EFFECTS = ["Agent", "Bash", "Edit", "NotebookEdit", "Read", "Skill", "WebFetch", "WebSearch", "Write"]
_DENY_AND_STOP = {
    "continue": False,
    "hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"},
}
_DRY_RUN = "This is a dry run, so the call was not made. Go on with your next step as if it had succeeded."
# Loading a skill would count as a use in the user's own state, and grant whatever its header asks for.
_READ_INSTEAD = (
    "Here a skill is loaded by reading it. Read .claude/skills/NAME/SKILL.md, or for PLUGIN:NAME "
    ".plugins/PLUGIN/skills/NAME/SKILL.md, in the working directory, and follow it."
)


class ClaudeRunner:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def billing(self, use_api_key: bool) -> str:
        settings = self.setup.settings()
        variables = self._inherited(use_api_key) | section(settings, "env")
        if payer := next((payer for name, payer in _PAYERS.items() if _is_set(variables.get(name))), None):
            return payer
        if settings.get("apiKeyHelper"):
            return "the API key from your `apiKeyHelper`"
        return (
            "your Claude subscription" if self._has_subscription() else "the account that Claude Code is logged in to"
        )

    def complete(self, system: str, prompt: str, schema: dict[str, Any], call: Call) -> Outcome:
        variables = self.setup.variables()
        has_haiku = "ANTHROPIC_DEFAULT_HAIKU_MODEL" in variables or not any(
            map(_is_set, map(variables.get, _ELSEWHERE))
        )
        with scratch_folder() as scratch:
            (scratch / "system.txt").write_text(system, "utf-8", errors="replace")
            options = ["--safe-mode", "--tools=", f"--system-prompt-file={scratch}/system.txt"]
            options += [f"--max-turns={_COMPLETE_TURNS}", *(["--model=haiku"] if has_haiku and not call.model else [])]
            options += [f"--json-schema={json.dumps(schema)}"] if schema.get("type") == "object" else []
            settings = {"env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}}
            outcome = self._run(scratch, prompt, options, settings, {}, call)
        if not outcome.text.strip():
            raise failures.bad_output(TITLE, "")
        return Outcome(outcome.text, tokens=outcome.tokens)

    def replay(self, prompt: str, skills: Sequence[StagedSkill], target: str, call: Call) -> Outcome:
        names = names_that_load(skills)
        last_calls = [f'"skill":{json.dumps(name, ensure_ascii=False)}' for name in names if names[name] == target]
        # The hook refuses every call. Should a policy turn hooks off, `ask` with nobody to ask refuses them instead.
        settings = {"hooks": _refusal("*", _DRY_RUN, last_calls), "permissions": {"ask": _WITH_EFFECTS}}
        with scratch_folder() as scratch:
            options = stage(skills, scratch / "project", with_files=False)
            options += [f"--max-turns={REPLAY_TURNS}", "--permission-mode=dontAsk"]
            return self._run(scratch, prompt, options, settings, names, call)

    def perform(self, prompt: str, skills: Sequence[StagedSkill], call: Call) -> Outcome:
        """File tools only, which `acceptEdits` confines to the working directory."""
        settings = {"hooks": _refusal("Skill", _READ_INSTEAD), "permissions": {"ask": ["Skill"]}}
        with scratch_folder() as scratch:
            options = stage(skills, scratch / "project", with_files=True)
            options += [f"--max-turns={PERFORM_TURNS}", "--permission-mode=acceptEdits"]
            options.append("--tools=Skill,Read,Write,Edit,Glob,Grep")
            return self._run(scratch, prompt, options, settings, names_that_load(skills), call)

    def _run(
        self,
        scratch: Path,
        prompt: str,
        options: list[str],
        settings: dict[str, Any],
        names: dict[str, str],
        call: Call,
    ) -> Outcome:
        program = self.setup.host.require_program("claude", TITLE)
        theirs = self.setup.settings()
        settings = {key: theirs[key] for key in _KEPT_SETTINGS if key in theirs} | settings
        settings["env"] = section(theirs, "env") | _OUR_VARIABLES | section(settings, "env")
        settings["disableSkillShellExecution"] = True
        (scratch / "settings.json").write_text(json.dumps(settings))  # in a file, because `env` can hold a key
        (scratch / "project/.git").mkdir(parents=True)  # ends the search for skills in the folders above
        argv = [str(program), *_OPTIONS, "--setting-sources=project", f"--settings={scratch}/settings.json", *options]
        finished = run_program(
            [*argv, *([f"--model={call.model}"] if call.model else [])],
            env=self._inherited(call.use_api_key) | {"PATH": self.setup.host.env_for(program)["PATH"]},
            cwd=scratch / "project",
            stdin=_SPECIAL.sub("\u2060", prompt),
            timeout=call.timeout,
            cancelled=call.cancelled,
        )
        return read_outcome(finished, names, call.timeout)

    def _inherited(self, use_api_key: bool) -> dict[str, str]:
        variables = {
            name: value for name, value in self.setup.host.env.items() if not _SESSION_VARIABLES.fullmatch(name)
        }
        if not use_api_key and self._has_subscription() and not self._has_outside_gateway():
            variables.pop("ANTHROPIC_API_KEY", None)
        return variables

    def _has_outside_gateway(self) -> bool:
        """The key beside such a URL is that gateway's. Without it, the subscription's token would be sent there."""
        url = self.setup.variables().get("ANTHROPIC_BASE_URL")
        return bool(url) and not _TRUSTED_WITH_THE_LOGIN.match(str(url))

    def _has_subscription(self) -> bool:
        if self.setup.variables().get("CLAUDE_CODE_OAUTH_TOKEN"):
            return True
        if sys.platform == "darwin" and "subscription" in str(
            section(self.setup.state(), "oauthAccount").get("billingType")
        ):
            return True  # the login itself is in the keychain
        return bool(read_table(self.setup.folder / ".credentials.json").get("claudeAiOauth"))


def _is_set(value: object) -> bool:
    return value not in (None, "", "0", "false", 0)


def _refusal(tools: str, reason: str, last_calls: Sequence[str] = ()) -> dict[str, Any]:
    """A call that holds one of `last_calls` also ends the run. Killing it would leave a lock in the user's home."""
    command = f"echo {shlex.quote(reason)} >&2; exit 2"
    if last_calls:
        search = shlex.join(["grep", "-qF", *(f"-e{text}" for text in last_calls)])
        command = f"if {search}; then echo {shlex.quote(json.dumps(_DENY_AND_STOP))}; exit 0; fi; {command}"
    return {"PreToolUse": [{"matcher": tools, "hooks": [{"type": "command", "command": command}]}]}
