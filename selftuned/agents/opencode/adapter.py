"""Puts the parts of the OpenCode adapter together."""

from selftuned.agents.host import Host
from selftuned.agents.opencode.config import Config
from selftuned.agents.opencode.history import OpenCodeHistory
from selftuned.agents.opencode.hooks import OpenCodeHooks
from selftuned.agents.opencode.runner import OpenCodeRunner
from selftuned.agents.opencode.skills import OpenCodeSkills
from selftuned.agents.protocol import Agent

_VARIABLES = (
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "OPENCODE_DB",
    "OPENCODE_CONFIG",
    "OPENCODE_CONFIG_DIR",
    "OPENCODE_DISABLE_PROJECT_CONFIG",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS",
)


def build(host: Host) -> Agent:
    config = Config(host)
    return Agent(
        name="opencode",
        title="OpenCode",
        command="opencode",
        home=config.folder,
        history=OpenCodeHistory(config.data, config.database, str(host.home)),
        skills=OpenCodeSkills(config),
        hooks=OpenCodeHooks(config.folder / "plugins/selftune.js", str(host.home)),
        runner=OpenCodeRunner(config),
        loads_by_reading=False,
        reloads_skills=False,
        variables=_VARIABLES,
    )
