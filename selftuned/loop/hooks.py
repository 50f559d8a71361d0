"""Runs the named hooks for an agent's event. They work from memory: no model, transcript or growing query."""

from collections.abc import Callable
from dataclasses import dataclass

from selftuned.agents.protocol import Agent
from selftuned.agents.records import HookEvent
from selftuned.ingest.inbox import Inbox
from selftuned.loop.activation.hook import auto_activate
from selftuned.loop.advice import Advice
from selftuned.loop.corrections import CorrectionRuns
from selftuned.loop.guards import evolution_guard, skill_change_guard
from selftuned.loop.nudge import nudge
from selftuned.runtime.context import Runtime

ECHO_ROUTE = "echo"  # lets `doctor` send something through the installed relay

Hook = Callable[[Runtime, Agent, HookEvent, Advice], None]


@dataclass(frozen=True)
class HookAnswer:
    body: bytes = b""
    blocked: bool = False


def record(runtime: Runtime, agent: Agent, event: HookEvent, advice: Advice) -> None:
    runtime.part(Inbox).add(agent, event)


# Each with the moment at which it runs, in order.
NAMED_HOOKS: dict[str, tuple[str, Hook]] = {
    "prompt-log": ("prompt", record),
    "nudge": ("prompt", nudge),
    "auto-activate": ("prompt", auto_activate),
    "evolution-guard": ("before_edit", evolution_guard),
    "skill-change-guard": ("before_edit", skill_change_guard),
    "skill-eval": ("after_tool", record),
    "session-stop": ("stop", record),
}


def answer_hook(runtime: Runtime, agent_name: str, payload: bytes, only: str = "") -> HookAnswer:
    if agent_name == ECHO_ROUTE:
        return HookAnswer(payload[:100])
    agent = runtime.agents.get(agent_name)
    event = agent.hooks.parse(payload, runtime.now()) if agent else None
    if agent is None or event is None:
        return HookAnswer()
    if event.moment == "stop":
        runtime.part(CorrectionRuns).note_stop()
    advice = Advice()
    for name, (moment, hook) in NAMED_HOOKS.items():
        if moment == event.moment and only in ("", name):
            hook(runtime, agent, event, advice)
            if advice.block:
                return HookAnswer(advice.block.encode(), blocked=True)
    if advice.to_user or advice.to_model:
        return HookAnswer(agent.hooks.reply(event, "\n".join(advice.to_user), "\n".join(advice.to_model)))
    return HookAnswer()
