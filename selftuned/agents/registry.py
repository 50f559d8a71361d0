"""The supported agents. Each package named here has an `adapter.build(host)`."""

from importlib import import_module

from selftuned.agents.host import Host
from selftuned.agents.protocol import Agent

AGENT_NAMES = ("claude_code", "codex", "opencode", "pi", "cline", "openclaw")


def build_agents(host: Host) -> dict[str, Agent]:
    return {name: import_module(f"selftuned.agents.{name}.adapter").build(host) for name in AGENT_NAMES}
