"""Where OpenClaw finds skills, and which of them it lists."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from selftuned.agents.config_files import lookup, texts
from selftuned.agents.host import Host
from selftuned.agents.openclaw.config import Persona, personas, read_config
from selftuned.agents.openclaw.listing import FRAME, fit
from selftuned.agents.openclaw.requirements import withheld
from selftuned.agents.pi.skills import FATAL_FLAWS, apply_precedence, distinct, is_listed, view_of
from selftuned.agents.protocol import Scope, Shown, SkillView
from selftuned.skills.walk import find_skill_files, load

_DEPTH = 6
_LIMITS = {"maxSkillsPromptChars": 18_000, "maxSkillsInPrompt": 150, "maxSkillFileBytes": 256_000}
# It mends a one-line description, and no other field.
_FATAL = FATAL_FLAWS - {"unquoted_colon", "unquoted_symbol"}
_ESCAPES = "It links outside its skills folder. Add the target to `skills.load.allowSymlinkTargets` in openclaw.json."
_TOO_LARGE = "The file is over OpenClaw's size limit. Move the bulk to other files."
_NOT_ALLOWED = "It is not in the agent's `skills` list in openclaw.json. Add it there."


@dataclass(frozen=True)
class _Root:
    folder: Path
    scope: Scope
    rank: int
    confined: bool = False  # links that lead out of it are refused


class OpenClawSkills:
    def __init__(self, host: Host, home: Path, config_path: Path) -> None:
        self.host = host
        self.home = home
        self.config_path = config_path

    def find(self, cwd: Path | None) -> list[SkillView]:
        config = read_config(self.config_path)
        everyone = personas(config, self.host, self.home)
        alone = len(everyone) == 1  # then its workspace's skills are in every session
        if cwd is None:
            roots = [*(self._own_roots(everyone[0], "user") if alone else ()), *self._shared_roots(config, alone)]
        elif owners := [persona for persona in everyone if persona.workspace == cwd]:
            roots, everyone = [] if alone else self._own_roots(owners[0], "project"), owners
        else:  # a session that runs elsewhere adds that folder's skills after all others
            roots = [_Root(cwd / "skills", "project", 8, True), _Root(cwd / ".agents/skills", "project", 9, True)]
        return distinct(
            replace(self._view(path, root, config, everyone), project=cwd)
            for root in roots
            for path in _skill_files(root.folder)
        )

    def show(self, views: Sequence[SkillView]) -> list[Shown]:
        # Names are settled first, so a skill that is turned off still hides one of lower precedence.
        results = apply_precedence(views, lambda view: is_listed(view) or view.fate != "broken")
        listed = [result.view for result in results if result.fate == "shown"]
        limits = self._limit("maxSkillsPromptChars"), self._limit("maxSkillsInPrompt")
        fitted = iter(fit(listed, str(self.host.home), *limits))
        return [next(fitted) if result.fate == "shown" else result for result in results]

    def budget(self) -> int | None:
        return max(0, self._limit("maxSkillsPromptChars") - FRAME)

    def _limit(self, name: str) -> int:
        chosen = lookup(read_config(self.config_path), "skills", "limits", name)
        return max(0, chosen) if isinstance(chosen, int) else _LIMITS[name]

    def _own_roots(self, persona: Persona, scope: Scope) -> list[_Root]:
        return [
            _Root(persona.workspace / "skills", scope, 0, confined=True),
            _Root(persona.workspace / ".agents/skills", scope, 1, confined=True),
            _Root(self.home / "agents" / persona.id / "agent/workshop-skills", "plugin", 4, confined=True),
        ]

    def _shared_roots(self, config: object, alone: bool) -> Iterator[_Root]:
        if self.home == self.host.home / ".openclaw":
            yield _Root(self.host.home / ".agents/skills", "user", 2)
        yield _Root(self.home / "skills", "user", 3)
        if os.path.isdir(self.home) and (program := self.host.find_program("openclaw")):
            yield _Root(program.resolve().with_name("skills"), "bundled", 5)
            if alone:  # of several agents, one at most has these
                yield _Root(program.resolve().with_name("custodian-skills"), "bundled", 5)
        for folder in texts(lookup(config, "skills", "load", "extraDirs")):
            yield _Root(self.host.expand(folder), "user", 6, confined=True)
        yield _Root(self.home / "plugin-skills", "plugin", 7)  # OpenClaw links its enabled plugins' skills here

    def _view(self, path: Path, root: _Root, config: object, audience: list[Persona]) -> SkillView:
        file = load(path)
        view = view_of(path, file, root.scope, root.rank, _FATAL)
        if view.fate == "broken" and not is_listed(view):
            return view
        trusted = [root.folder, *map(self.host.expand, texts(lookup(config, "skills", "load", "allowSymlinkTargets")))]
        if root.confined and not any(path.resolve().is_relative_to(os.path.realpath(it)) for it in trusted):
            return replace(view, fate="broken", note=_ESCAPES)
        if len(file.body.encode()) > self._limit("maxSkillFileBytes"):
            return replace(view, fate="broken", note=_TOO_LARGE)
        if not any(persona.allowed is None or view.name in persona.allowed for persona in audience):
            return replace(view, fate="disabled", note=_NOT_ALLOWED)
        fate, note = withheld(view, file, config, self.host) or (view.fate, view.note)
        return replace(view, fate=fate, note=note)


def _skill_files(folder: Path) -> list[Path]:
    own = folder / "SKILL.md"
    return [own] if os.path.isfile(own) else find_skill_files(folder, _DEPTH, inside_skills=False, hidden=False)
