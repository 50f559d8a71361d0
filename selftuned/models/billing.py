"""What the loop may spend, what it has spent, and who pays."""

from selftuned.base.views import View
from selftuned.models.backends import backend_for, runner_for
from selftuned.models.budget import Budget, Spending
from selftuned.runtime.context import Runtime


class Bill(View):
    autonomy: bool
    paused: bool
    spending: Spending
    billed_to: list[str]


def describe_bill(runtime: Runtime, only: str | None = None) -> Bill:
    """`only` names the one agent whose payer is wanted."""
    settings, payers = runtime.settings, []
    for agent in [runtime.agent(only)] if only else runtime.present_agents():
        _, backend = backend_for(runtime, agent.name) or (None, None)
        payers += [it.billing(settings.models.use_api_key) for it in (backend, runner_for(runtime, agent.name)) if it]
    spending = runtime.part(Budget).spending()
    loop = settings.loop
    return Bill(autonomy=loop.autonomy, paused=loop.paused, spending=spending, billed_to=list(dict.fromkeys(payers)))
