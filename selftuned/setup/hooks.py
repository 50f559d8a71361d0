"""Installs and removes one agent's hooks."""

from selftuned.base.views import Request, View
from selftuned.runtime.context import Runtime
from selftuned.setup.edits import FileEdit, apply_edits
from selftuned.setup.relay import installed_relay, plan_relay
from selftuned.store.facts import set_fact


class HooksRequest(Request):
    uninstall: bool = False
    dry_run: bool = False


class HookChanges(View):
    agent: str
    title: str
    dry_run: bool
    changes: list[FileEdit]
    next_step: str = ""


def change_hooks(runtime: Runtime, agent_name: str, request: HooksRequest) -> HookChanges:
    agent = runtime.agent(agent_name)
    if request.uninstall:
        planned = agent.hooks.uninstall()
    else:
        planned = agent.hooks.install(installed_relay(runtime))
        apply_edits(runtime, [plan_relay(runtime)], request.dry_run)
    changes = apply_edits(runtime, planned, request.dry_run)
    if changes and not request.dry_run:
        with runtime.db.write() as connection:
            set_fact(connection, f"hooks_changed:{agent.name}", runtime.now())
    next_step = agent.hooks.next_step if changes and not (request.uninstall or request.dry_run) else ""
    return HookChanges(
        agent=agent.name, title=agent.title, dry_run=request.dry_run, changes=changes, next_step=next_step
    )
