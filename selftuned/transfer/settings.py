"""Which settings travel in an archive, and which of them an import may adopt without asking."""

import json
import shlex
from typing import Any

from selftuned.base.errors import SelftuneError
from selftuned.base.secrets import mask_secrets
from selftuned.base.settings_file import setting_fields
from selftuned.runtime.context import Runtime

_OF_THIS_MACHINE = ("agents.environment",)
# None of these can run a program, send a prompt elsewhere, or start any spending. A new setting is held back.
_HARMLESS = ("agents.ignored", "loop.paused", "models.timeout_seconds", "models.parallel", "detect.")
_EXCLUDED = "privacy.excluded_projects"


def portable_settings(runtime: Runtime) -> dict[str, Any]:
    """Those that differ from their defaults."""
    changed = {key: value for key, value in _values(runtime).items() if value != setting_fields()[key].default}
    return {key: _masked(value) for key, value in changed.items() if key not in _OF_THIS_MACHINE}


def adopt_settings(runtime: Runtime, given: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Returns the keys adopted, and a command for each that is held back. What the user has set here stays."""
    adopted, commands = [], []
    fields, current = setting_fields(), _values(runtime)
    for key, value in given.items():
        if key == _EXCLUDED and isinstance(value, list):
            value = current[key] + [folder for folder in value if folder not in current[key]]
        if key not in fields or key in _OF_THIS_MACHINE or value == current[key]:
            continue
        is_tighter = key.startswith("budget.") and isinstance(value, int) and value < current[key]
        is_free = current[key] == fields[key].default and (key.startswith(_HARMLESS) or is_tighter)
        if (is_free or key == _EXCLUDED) and _change(runtime, key, value):
            adopted.append(key)
        else:
            spelled = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            commands.append(shlex.join(["selftune", "config", "set", key, spelled]))
    if adopted:
        runtime.settings_changed.send()
    # A backend is refused until its URL or command is set.
    return adopted, sorted(commands, key=lambda command: " models.backend " in command)


def _change(runtime: Runtime, key: str, value: Any) -> bool:
    try:
        runtime.settings_file.change({key: value})
    except (SelftuneError, ValueError):  # the command that is offered instead will say what is wrong with it
        return False
    return True


def _values(runtime: Runtime) -> dict[str, Any]:
    sections = runtime.settings.model_dump(mode="json")
    return {f"{section}.{name}": value for section, values in sections.items() for name, value in values.items()}


def _masked(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_masked, value))
    return mask_secrets(value) if isinstance(value, str) else value
