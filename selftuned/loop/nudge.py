"""The `nudge` hook."""

from selftuned.agents.protocol import Agent
from selftuned.agents.records import HookEvent
from selftuned.detect.nudges import Nudger
from selftuned.loop.advice import Advice
from selftuned.runtime.context import Runtime


def nudge(runtime: Runtime, agent: Agent, event: HookEvent, advice: Advice) -> None:
    if event.prompt and not event.uses and runtime.settings.detect.nudges:
        nudger = runtime.part(Nudger)
        if hint := nudger.suggest(agent.name, event.session, event.cwd, event.prompt.text, agent.loads_by_reading):
            advice.to_model.append(hint)
