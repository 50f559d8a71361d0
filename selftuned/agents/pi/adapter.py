"""Puts the parts of the Pi adapter together."""

from selftuned.agents.host import Host
from selftuned.agents.pi.history import SESSION_FOLDER_VARIABLE, PiHistory
from selftuned.agents.pi.hooks import PiHooks
from selftuned.agents.pi.runner import PiRunner
from selftuned.agents.pi.skills import PiSkills
from selftuned.agents.protocol import Agent

_HOME_VARIABLE = "PI_CODING_AGENT_DIR"


def build(host: Host) -> Agent:
    home = host.folder(_HOME_VARIABLE, host.home / ".pi" / "agent")
    return Agent(
        name="pi",
        title="Pi",
        command="pi",
        home=home,
        history=PiHistory(host, home),
        skills=PiSkills(host, home),
        hooks=PiHooks(host, home),
        runner=PiRunner(host, home),
        loads_by_reading=True,
        reloads_skills=False,
        variables=(_HOME_VARIABLE, SESSION_FOLDER_VARIABLE),
    )
