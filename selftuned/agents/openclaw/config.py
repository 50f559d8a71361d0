"""What openclaw.json says about agents and their workspaces."""

import functools
from dataclasses import dataclass
from pathlib import Path

from selftuned.agents.config_files import lookup, texts
from selftuned.agents.host import Host
from selftuned.agents.jsonl import file_source
from selftuned.agents.openclaw.json5_settings import Json5Settings
from selftuned.agents.records import Source
from selftuned.base.errors import SelftuneError

WORKSPACE_VARIABLE = "OPENCLAW_WORKSPACE_DIR"


def read_config(path: Path) -> object:
    """The settings, or None if they cannot be read. The result is shared: do not alter it."""
    try:
        return _read_config(found) if (found := file_source(str(path))) else None
    except (OSError, SelftuneError):
        return None


@functools.lru_cache(1)
def _read_config(source: Source) -> object:
    return Json5Settings(Path(source.path)).get([])


@dataclass(frozen=True)
class Persona:
    """One of the gateway's own agents."""

    id: str
    workspace: Path
    allowed: list[str] | None  # None: every skill


def personas(config: object, host: Host, home: Path) -> list[Persona]:
    defaults, entries, older = (lookup(config, "agents", key) for key in ("defaults", "entries", "list"))
    if not isinstance(entries, dict) or not entries:
        entries = (
            {str(lookup(entry, "id")): entry for entry in older} if isinstance(older, list) and older else {"main": {}}
        )
    first = next((name for name, entry in entries.items() if lookup(entry, "default")), next(iter(entries)))
    shared = [host.expand(path) for path in texts(lookup(defaults, "workspace"))]
    found = []
    for name, entry in entries.items():
        if own := texts(lookup(entry, "workspace")):
            workspace = host.expand(own[0])
        elif name == first:
            workspace = shared[0] if shared else host.folder(WORKSPACE_VARIABLE, home / "workspace")
        else:
            workspace = shared[0] / name if shared else home / f"workspace-{name}"
        lists = [allowed for holder in (entry, defaults) if (allowed := lookup(holder, "skills")) is not None]
        found.append(Persona(name, workspace, texts(lists[0]) if lists else None))
    return found
