"""Puts the parts of the Codex adapter together."""

from selftuned.agents.codex.history import CodexHistory
from selftuned.agents.codex.hooks import CodexHooks
from selftuned.agents.codex.runner import CodexRunner
from selftuned.agents.codex.settings import COMMAND, TITLE, Setup
from selftuned.agents.codex.skills import CodexSkills
from selftuned.agents.host import Host
from selftuned.agents.protocol import Agent


def build(host: Host) -> Agent:
    setup = Setup(host)
    return Agent(
        name="codex",
        title=TITLE,
        command=COMMAND,
        home=setup.folder,
        history=CodexHistory(setup.folder, host.home),
        skills=CodexSkills(setup),
        hooks=CodexHooks(setup),
        runner=CodexRunner(setup),
        loads_by_reading=True,
        reloads_skills=True,
        variables=("CODEX_HOME",),
    )
