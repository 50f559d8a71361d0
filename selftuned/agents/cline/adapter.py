"""Puts the parts of the Cline adapter together. It has no runner: Cline cannot be run without its tools."""

from pathlib import Path

from selftuned.agents.cline.history import ClineHistory
from selftuned.agents.cline.hooks import ClineHooks
from selftuned.agents.cline.skills import ClineSkills
from selftuned.agents.host import Host
from selftuned.agents.protocol import Agent

_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_REMOTE_EDITORS = (".vscode-server", ".vscode-remote", ".cursor-server")


def build(host: Host) -> Agent:
    folder = host.folder("CLINE_DIR", host.home / ".cline")
    data = host.folder("CLINE_DATA_DIR", folder / "data")
    sessions = host.folder("CLINE_SESSION_DATA_DIR", data / "sessions")
    settings = host.folder("CLINE_GLOBAL_SETTINGS_PATH", data / "settings/global-settings.json")
    return Agent(
        name="cline",
        title="Cline",
        command="cline",
        home=folder,
        history=ClineHistory(sessions, (data / "tasks", *_extension_tasks(host)), str(host.home)),
        skills=ClineSkills(host.home, folder, settings),
        hooks=ClineHooks(folder / "plugins/selftune.js", settings, str(host.home)),
        runner=None,
        loads_by_reading=False,
        reloads_skills=True,
        shows_notices=False,
        variables=("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR", "CLINE_GLOBAL_SETTINGS_PATH"),
    )


def _extension_tasks(host: Host) -> list[Path]:
    bases = [host.folder("XDG_CONFIG_HOME", host.home / ".config"), host.home / "Library/Application Support"]
    editors = [base / editor for base in bases for editor in _EDITORS]
    editors += [host.home / editor / "data" for editor in _REMOTE_EDITORS]
    return [editor / "User/globalStorage/saoudrizwan.claude-dev/tasks" for editor in editors]
