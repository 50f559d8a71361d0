"""Puts the parts of the OpenClaw adapter together."""

from selftuned.agents.host import Host
from selftuned.agents.openclaw.config import WORKSPACE_VARIABLE
from selftuned.agents.openclaw.cron import OpenClawScheduler
from selftuned.agents.openclaw.history import OpenClawHistory
from selftuned.agents.openclaw.hooks import OpenClawHooks
from selftuned.agents.openclaw.skills import OpenClawSkills
from selftuned.agents.protocol import Agent


def build(host: Host) -> Agent:
    home = host.folder("OPENCLAW_STATE_DIR", host.folder("OPENCLAW_HOME", host.home) / ".openclaw")
    config_path = host.folder("OPENCLAW_CONFIG_PATH", home / "openclaw.json")
    return Agent(
        name="openclaw",
        title="OpenClaw",
        command="openclaw",
        home=home,
        history=OpenClawHistory(host, home),
        skills=OpenClawSkills(host, home, config_path),
        hooks=OpenClawHooks(host, home, config_path),
        runner=None,
        loads_by_reading=True,
        reloads_skills=True,
        shows_notices=False,
        variables=("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH", WORKSPACE_VARIABLE),
        scheduler=OpenClawScheduler(host),
    )
