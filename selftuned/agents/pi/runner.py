"""Asks the user's own Pi, in a scratch folder, with none of its extensions, skills, context files or sessions."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from selftuned.agents import failures
from selftuned.agents.config_files import read_json
from selftuned.agents.host import Host
from selftuned.agents.pi.output import TITLE, Output, failure_from
from selftuned.agents.pi.settings import read_settings
from selftuned.agents.protocol import REPLAY_TURNS, Call, Outcome, StagedSkill, with_schema
from selftuned.agents.staging import stage_skills
from selftuned.base.bundled import bundled
from selftuned.base.processes import run_program, scratch_folder

MAX_TURNS = 30
_ISOLATED = (
    *("--print", "--mode", "json", "--offline", "--no-session", "--no-approve"),
    *("--no-extensions", "--no-skills", "--no-prompt-templates", "--no-context-files", "--no-themes"),
)


class _Login(Struct):
    type: str = ""


class PiRunner:
    def __init__(self, host: Host, home: Path) -> None:
        self.host = host
        self.home = home

    def billing(self, use_api_key: bool) -> str:
        provider = read_settings(self.home).default_provider
        if subscribed := self._subscription(provider):
            return f"your {subscribed} subscription, through Pi"
        return f"the key that Pi has for {provider or 'its default provider'}"

    def complete(self, system: str, prompt: str, schema: dict[str, Any], call: Call) -> Outcome:
        with scratch_folder() as folder:
            # By file, because Pi would read a text that happened to be a path.
            instructions = folder / "system.md"
            instructions.write_text(with_schema(system, schema), "utf-8", "replace")
            options = ["--no-tools", "--system-prompt", str(instructions), "--append-system-prompt", ""]
            return self._run(options, prompt, Output(self.host, folder, {}), call, lambda _: False)

    def replay(self, prompt: str, skills: Sequence[StagedSkill], target: str, call: Call) -> Outcome:
        def settled(output: Output) -> bool:
            return target in output.fired or output.turns >= REPLAY_TURNS

        with scratch_folder() as folder:
            output = Output(self.host, folder, stage_skills(skills, folder / "skills", whole=False))
            return self._run(["--tools", "read"], prompt, output, call, settled)

    def perform(self, prompt: str, skills: Sequence[StagedSkill], call: Call) -> Outcome:
        with scratch_folder() as folder:
            output = Output(self.host, folder, stage_skills(skills, folder / "skills", whole=True))
            return self._run(["--tools", "read,ls,edit,write"], prompt, output, call, lambda it: it.turns >= MAX_TURNS)

    def _run(
        self, options: list[str], prompt: str, output: Output, call: Call, settled: Callable[[Output], bool]
    ) -> Outcome:
        def enough(line: str) -> bool:
            output.take(line)
            return settled(output)

        program = self.host.require_program("pi", TITLE)
        provider, model_options = self._model(call)
        argv = [str(program), *_ISOLATED, "--extension", str(bundled("hooks/plugins/pi_sandbox.js"))]
        argv += [*model_options, *options, *(part for path in output.staged for part in ("--skill", path))]
        env = self.host.env_for(program) | {"PI_TELEMETRY": "0"}
        if not call.use_api_key and self._subscription(provider):
            env = {name: value for name, value in env.items() if not name.endswith("_API_KEY")}
        done = run_program(
            argv, env=env, cwd=output.cwd, stdin=prompt, timeout=call.timeout, cancelled=call.cancelled, enough=enough
        )
        if output.error:
            raise failure_from(output.error)
        if settled(output) or output.answered:
            return output.outcome()
        if done.timed_out:
            raise failures.timed_out(TITLE, call.timeout)
        if done.code:
            raise failure_from(done.stderr)
        raise failures.bad_output(TITLE, output.outcome().text if output.last else done.stdout)

    def _model(self, call: Call) -> tuple[str, list[str]]:
        """The provider, and the options that choose the model.

        The default is named outright: if it came from an extension, Pi would otherwise fall back to another provider.
        """
        settings = read_settings(self.home)
        provider, model = settings.default_provider, call.model or settings.default_model
        if call.model and "/" in call.model:
            provider, _, model = call.model.partition("/")
        options = ["--model", f"{provider}/{model}" if provider else model] if model else []
        return provider, [*options, *(["--extension", "builtin:llama.cpp"] if provider == "llama.cpp" else [])]

    def _subscription(self, provider: str) -> str | None:
        """The provider, or with none given any provider, if the user logged in to it. Pi prefers that to a key."""
        logins = read_json(self.home / "auth.json", dict[str, _Login])
        return next((name for name, login in logins.items() if login.type == "oauth" and provider in ("", name)), None)
