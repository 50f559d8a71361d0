"""The supported agents. Each `AgentName` is a package with an `adapter.build(host)`."""

from importlib import import_module
from typing import get_args

from selftuned.agents.host import Host
from selftuned.agents.protocol import Agent
from selftuned.base.settings import AgentName


def build_agents(host: Host) -> dict[str, Agent]:
    return {name: import_module(f"selftuned.agents.{name}.adapter").build(host) for name in get_args(AgentName)}
