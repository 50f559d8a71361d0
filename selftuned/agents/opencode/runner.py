"""Asks the user's own OpenCode, with its providers and login but none of its plugins, MCP servers or sessions."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selftuned.agents import failures
from selftuned.agents.config_files import lookup
from selftuned.agents.opencode.config import Config, Settings, read_settings
from selftuned.agents.opencode.output import TITLE, Output
from selftuned.agents.protocol import REPLAY_TURNS, Call, Outcome, StagedSkill, with_schema
from selftuned.agents.staging import stage_skills
from selftuned.base.processes import run_program, scratch_folder

MAX_STEPS = 30
_AGENT = "selftune"
_KEPT_SETTINGS = ("provider", "enabled_providers", "disabled_providers")
_REPLACED_VARIABLES = ("OPENCODE_CONFIG", "OPENCODE_PERMISSION", "OPENCODE_AUTO_SHARE", "OPENCODE_EXPERIMENTAL", "GIT_")
_QUIET = {"snapshot": False, "share": "disabled", "autoupdate": False, "formatter": False, "lsp": False}
_WITH_ERROR_LOG = ("/bin/sh", "-c", 'exec "$0" "$@" --print-logs --log-level ERROR 2>&1')
_SYSTEM_FILE = "system.md"
_LOOKING = {"read": "allow", "glob": "allow", "grep": "allow", "skill": "allow"}


@dataclass(frozen=True)
class OpenCodeRunner:
    config: Config

    def billing(self, use_api_key: bool) -> str:
        provider = _usual_model(self.config.user_settings()).partition("/")[0]
        if provider in self._subscriptions():
            return f"your {provider} subscription, through OpenCode"
        return f"the login or key that OpenCode has for {provider or 'the model you last used'}"

    def complete(self, system: str, prompt: str, schema: dict[str, Any], call: Call) -> Outcome:
        with scratch_folder() as scratch:
            # By file, because OpenCode expands `{file:…}` and `{env:…}` anywhere in its configuration.
            (scratch / _SYSTEM_FILE).write_text(with_schema(system, schema), "utf-8", "replace")
            settings = _settings(scratch, {}, prompt=f"{{file:{scratch / _SYSTEM_FILE}}}")
            outcome = self._run(scratch, settings, prompt, call, Output(), lambda it: it.steps >= REPLAY_TURNS)
        if not outcome.text.strip():
            raise failures.bad_output(TITLE, outcome.text)
        return outcome

    def replay(self, prompt: str, skills: Sequence[StagedSkill], target: str, call: Call) -> Outcome:
        def settled(output: Output) -> bool:
            return target in output.fired or output.steps >= REPLAY_TURNS

        with scratch_folder() as scratch:
            output = Output(stage_skills(skills, scratch / "skills", whole=False))
            # With nobody to ask, loading the target ends the turn, before another request is paid for.
            loading = {"skill": {"*": "allow", re.sub(r"[^\w-]", "?", target): "ask"}}
            return self._run(scratch, _settings(scratch, _LOOKING | loading), prompt, call, output, settled)

    def perform(self, prompt: str, skills: Sequence[StagedSkill], call: Call) -> Outcome:
        with scratch_folder() as scratch:
            output = Output(stage_skills(skills, scratch / "skills", whole=True))
            writing = {"edit": {"*": "allow", "*.git": "deny"}, "external_directory": {f"{scratch}/skills/*": "allow"}}
            settings = _settings(scratch, _LOOKING | writing)
            return self._run(scratch, settings, prompt, call, output, lambda it: it.steps >= MAX_STEPS)

    def _run(
        self,
        scratch: Path,
        settings: Settings,
        prompt: str,
        call: Call,
        output: Output,
        settled: Callable[[Output], bool],
    ) -> Outcome:
        def enough(line: str) -> bool:
            output.take(line)
            return output.hopeless or (bool(output.finish) and settled(output))

        program = self.config.host.require_program("opencode", TITLE)
        # Its tools may reach all of a repository that it is in. An empty `.git` file ends the search for one.
        work = scratch / "work"
        work.mkdir()
        (work / ".git").touch()
        argv = [*_WITH_ERROR_LOG, str(program), "run", "--pure", "--format", "json", "--title", _AGENT]
        argv += ["--agent", _AGENT, "--dir", str(work)]
        env = self._environment(program, scratch, settings, call)
        done = run_program(
            argv, env=env, cwd=work, stdin=prompt, timeout=call.timeout, cancelled=call.cancelled, enough=enough
        )
        if not output.error and (output.finish == "stop" or settled(output)):
            return output.outcome()
        if failure := output.failure():
            raise failure
        if done.timed_out:
            raise failures.timed_out(TITLE, call.timeout)
        if done.code:
            raise failures.call_failed(TITLE, done.stdout[-400:])
        raise failures.bad_output(TITLE, output.outcome().text or done.stdout)

    def _environment(self, program: Path, scratch: Path, settings: Settings, call: Call) -> dict[str, str]:
        user = self.config.user_settings()
        settings = {name: user[name] for name in _KEPT_SETTINGS if name in user} | settings
        if model := call.model or _usual_model(user):
            settings["model"] = model
        unpaid = [] if call.use_api_key else [f"{provider.upper()}_API_KEY" for provider in self._subscriptions()]
        inherited = self.config.host.env_for(program).items()
        env = {name: value for name, value in inherited if not name.startswith((*_REPLACED_VARIABLES, *unpaid))}
        return env | {
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings, ensure_ascii=False),
            "OPENCODE_DB": ":memory:",
            "XDG_CONFIG_HOME": str(scratch / "config"),
            "OPENCODE_TEST_HOME": str(scratch),  # the only switch that hides ~/.opencode and keeps ~/.aws
            "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            # It would download its plugin library into each new configuration folder.
            "npm_config_offline": "true",
            "npm_config_cache": str(scratch / "npm"),
        }

    def _subscriptions(self) -> list[str]:
        logins = read_settings([self.config.data / "auth.json"])
        return [provider for provider, login in logins.items() if lookup(login, "type") == "oauth"]


def _usual_model(user: Settings) -> str:
    agent = str(user.get("default_agent", "build"))
    return str(lookup(user, "agent", agent, "model") or user.get("model") or "")


def _settings(scratch: Path, allowed: Settings, **agent: str) -> Settings:
    """The rules are global too: if OpenCode did not find our agent, it would fall back to one with every tool."""
    permission = {"*": "deny"} | allowed
    agents = {_AGENT: {"mode": "primary", "permission": permission, **agent}}
    return _QUIET | {"permission": permission, "agent": agents, "skills": {"paths": [str(scratch / "skills")]}}
