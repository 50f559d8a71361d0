"""Runs `codex exec` as a model to ask, and to see which skills it picks."""

import json
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from selftuned.agents import failures
from selftuned.agents.codex import launch
from selftuned.agents.codex.events import TOOL_LOG, Run
from selftuned.agents.codex.settings import TITLE, Setup
from selftuned.agents.codex.skills import CodexSkills
from selftuned.agents.config_files import section
from selftuned.agents.protocol import Call, Outcome, StagedSkill, with_schema
from selftuned.agents.staging import stage_skills
from selftuned.base.processes import run_program, scratch_folder
from selftuned.base.text import digest

# Codex has no turn limit and marks no turns, so a replay is measured in tool calls.
_MAX_DETOURS = 3
_MAX_TOOL_CALLS = 10


class CodexRunner:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def billing(self, use_api_key: bool) -> str:
        return launch.billing(self.setup, use_api_key)

    def complete(self, system: str, prompt: str, schema: dict[str, Any], call: Call) -> Outcome:
        with scratch_folder() as folder:
            flags = ["-s", "read-only"]
            if schema and _is_strict(schema):
                (folder / "schema.json").write_text(json.dumps(schema))
                flags += ["--output-schema", str(folder / "schema.json")]
            elif schema:
                system = with_schema(system, schema)
            (folder / "system.md").write_text(system, encoding="utf-8", errors="replace")
            settings = {
                "model_instructions_file": str(folder / "system.md"),
                "model_reasoning_effort": "low",
                "project_doc_max_bytes": 0,
                "skills.include_instructions": False,
                "skills.config": self._hiding(lambda name: True),  # `$name` would bring one in even so
            }
            run = Run(str(folder), str(self.setup.host.home))
            outcome = self._run(run, prompt, call, flags, settings, features_off=("shell_tool", "view_image"))
        if not outcome.text.strip():
            raise failures.bad_output(TITLE, outcome.text)
        return outcome

    def replay(self, prompt: str, skills: Sequence[StagedSkill], target: str, call: Call) -> Outcome:
        def settled(run: Run) -> bool:
            return target in run.fired or run.detours >= _MAX_DETOURS or len(run.tools) >= _MAX_TOOL_CALLS

        with scratch_folder() as folder:
            run = self._stage(folder, skills, prompt, whole=False)
            return self._run(run, prompt, call, ["-s", "read-only"], self._only(skills), settled=settled)

    def perform(self, prompt: str, skills: Sequence[StagedSkill], call: Call) -> Outcome:
        with scratch_folder() as folder:
            run = self._stage(folder, skills, prompt, whole=True)
            return self._run(run, prompt, call, ["-s", "workspace-write"], self._only(skills))

    def _stage(self, folder: Path, skills: Sequence[StagedSkill], prompt: str, whole: bool) -> Run:
        run = Run(str(folder), str(self.setup.host.home))
        for skill in skills:
            run.staged[_write_skill(folder / ".agents/skills", skill, whole)] = skill.name
            if re.search(rf"\${re.escape(skill.name)}(?![\w:-])", prompt):  # Codex loads it, and reports nothing
                run.fired.append(skill.name)
        return run

    def _only(self, skills: Sequence[StagedSkill]) -> dict[str, object]:
        """The user's own listing settings, with the staged skills in place of theirs."""
        kept = {f"skills.{key}": value for key, value in (section(self.setup.config(), "skills")).items()}
        return kept | {"skills.config": self._hiding({skill.name for skill in skills}.__contains__)}

    def _hiding(self, replaced: Callable[[str], bool]) -> list[dict[str, object]]:
        """Rules that hide the user's skills, and those of Codex's own that are replaced or turned off."""
        return [
            {"path": os.path.realpath(view.path), "enabled": False}
            for view in CodexSkills(self.setup).find(None)
            if view.scope == "user" or (view.scope == "bundled" and (view.fate == "disabled" or replaced(view.name)))
        ]

    def _run(
        self,
        run: Run,
        prompt: str,
        call: Call,
        flags: list[str],
        settings: Mapping[str, object],
        features_off: Collection[str] = (),
        settled: Callable[[Run], bool] = lambda run: False,
    ) -> Outcome:
        def enough(line: str) -> bool:
            run.follow(line)
            return bool(run.tools) and settled(run)

        argv, env = launch.command(self.setup, call, settings, features_off)
        finished = run_program(
            [*argv, *flags, "-C", run.cwd, "-"],
            env=env | TOOL_LOG,
            cwd=Path(run.cwd),
            stdin=prompt,
            timeout=call.timeout,
            cancelled=call.cancelled,
            enough=enough,
        )
        if not (run.tools and settled(run)):
            run.check(finished, call.timeout)
        run.follow_log(finished.stderr)
        return run.outcome()


def _write_skill(root: Path, skill: StagedSkill, whole: bool) -> str:
    """A plugin's skill gets its prefix from a manifest in a folder above it."""
    plugin, _, name = skill.name.rpartition(":")
    if plugin:
        root /= f"plugin-{digest(plugin)[:6]}"
        (root / ".codex-plugin").mkdir(parents=True, exist_ok=True)
        (root / ".codex-plugin/plugin.json").write_text(json.dumps({"name": plugin}))
    if os.path.isdir(root / name):  # two skills may have one name, which may come from the folder's
        root /= digest(skill.content)[:6]
    (path,) = stage_skills([replace(skill, name=name)], root, whole)
    return path


def _is_strict(schema: object) -> bool:
    """OpenAI refuses a schema in which an object has an optional or an unnamed property."""
    if isinstance(schema, list):
        return all(map(_is_strict, schema))
    if not isinstance(schema, dict):
        return True
    closed = schema.get("additionalProperties") is False and {*schema.get("required", ())} == {
        *schema.get("properties", ())
    }
    return (closed or schema.get("type") != "object") and all(map(_is_strict, schema.values()))
