"""Why OpenClaw does not offer a skill that it can read: its settings, or what the skill says it needs."""

import sys
from typing import Any

from selftuned.agents.config_files import lookup, texts
from selftuned.agents.host import Host
from selftuned.agents.protocol import Fate, SkillView
from selftuned.skills.frontmatter import SkillFile

_ON_BY_DEFAULT = ("browser.enabled", "browser.evaluateEnabled")


def withheld(view: SkillView, file: SkillFile, config: object, host: Host) -> tuple[Fate, str] | None:
    """The fate and its note."""
    metadata = lookup(file.fields, "metadata", "openclaw") or lookup(file.fields, "metadata", "clawdbot")
    key = str(lookup(metadata, "skillKey") or view.name)
    entry = lookup(config, "skills", "entries", key)
    if lookup(entry, "enabled") is False:
        return "disabled", f"openclaw.json turns it off. Remove `skills.entries.{key}.enabled` there."
    allowed = texts(lookup(config, "skills", "allowBundled"))
    if view.scope == "bundled" and allowed and key not in allowed and view.name not in allowed:
        return "disabled", "It is not in `skills.allowBundled` in openclaw.json. Add it there."
    if (systems := texts(lookup(metadata, "os"))) and sys.platform not in systems:
        return "conditional", f"OpenClaw offers it only on {', '.join(systems)}. Change `os` in its metadata."
    if not lookup(metadata, "always") and (missing := _missing(metadata, entry, config, host)):
        return "conditional", f"OpenClaw offers it only with {', '.join(missing)}. Provide that, or change `requires`."
    return None


def _missing(metadata: Any, entry: Any, config: object, host: Host) -> list[str]:
    def required(kind: str) -> list[str]:
        return texts(lookup(metadata, "requires", kind))

    def has_variable(name: str) -> bool:
        keyed = name == lookup(metadata, "primaryEnv") and lookup(entry, "apiKey")
        configured = lookup(entry, "env", name) or lookup(config, "env", name) or lookup(config, "env", "vars", name)
        return bool(host.env.get(name) or keyed or configured)

    def is_on(path: str) -> bool:
        value = lookup(config, *path.split("."))
        return path in _ON_BY_DEFAULT if value is None else value not in (False, "")

    missing = [f"the program `{name}`" for name in required("bins") if not host.find_program(name)]
    if (choices := required("anyBins")) and not any(map(host.find_program, choices)):
        missing.append(f"the program `{'` or `'.join(choices)}`")
    missing += [f"the variable {name}" for name in required("env") if not has_variable(name)]
    return missing + [f"the setting `{path}`" for path in required("config") if not is_on(path)]
