"""Whether events and transcripts really arrive."""

from collections.abc import Iterator

from sqlalchemy import func, select, text

from selftuned.agents.protocol import Agent
from selftuned.base.clock import to_iso
from selftuned.base.errors import SelftuneError
from selftuned.base.processes import run_program
from selftuned.base.text import counted
from selftuned.ingest.door import is_excluded
from selftuned.ingest.inbox import Inbox
from selftuned.ingest.sync import describe_trouble, synced_agents
from selftuned.loop.hooks import ECHO_ROUTE
from selftuned.runtime.context import Runtime
from selftuned.setup.checks.check import Check, failed, passed, warning
from selftuned.setup.relay import COMPILED, installed_relay, plan_relay
from selftuned.store.facts import get_fact
from selftuned.store.tables.timeline import prompts, sessions, sources

_SOURCES_SHOWN = 5
_GRACE_SECONDS = 5


def check_relay(runtime: Runtime) -> Iterator[Check]:
    relay = installed_relay(runtime)
    if plan_relay(runtime).needed:
        yield failed("relay", "It is not installed, or not this version's.", "Run `selftune init`.", relay.program)
    elif run_program([relay.program, relay.socket, ECHO_ROUTE], env={}, stdin="hello", timeout=5).stdout != "hello":
        yield failed("relay", "It did not reach the daemon in time.", "Run `selftune daemon restart`.", relay.program)
    elif COMPILED.exists():
        yield passed("relay", "The compiled relay is in use, and reaches the daemon.", relay.program)
    else:
        message = "The Python relay is in use, and reaches the daemon. It adds about 10 ms to each hook."
        yield warning("relay", message, "Install a C compiler, then reinstall selftune.", relay.program)


def check_hooks(runtime: Runtime) -> Iterator[Check]:
    agents = runtime.present_agents()
    if not agents:
        yield failed("agents", "No supported agent was found.", "Install one, or try `selftune demo`.")
    for agent in agents:
        try:
            yield _hooks_of(runtime, agent)
        except SelftuneError as error:
            yield failed(f"{agent.title} hooks", error.message, error.suggestion)


def _hooks_of(runtime: Runtime, agent: Agent) -> Check:
    name = f"{agent.title} hooks"
    if missing := [change for change in agent.hooks.install(installed_relay(runtime)) if change.needed]:
        return failed(
            name, "Not installed, or out of date.", f"Run `selftune {agent.command} install`.", missing[0].path
        )
    if obstacle := agent.hooks.obstacle():
        return failed(name, "Installed, but they will not run.", obstacle)
    delivered = runtime.part(Inbox).last_delivery(agent)
    with runtime.db.read() as connection:
        expected_since = max(get_fact(connection, f"hooks_changed:{agent.name}", 0), delivered or 0, runtime.started_at)
        unreported = prompts.c.agent == agent.name, prompts.c.at > expected_since + _GRACE_SECONDS
        missed = connection.execute(select(func.count()).where(*unreported)).scalar_one()
    if missed:
        message = f"Its transcripts hold {counted(missed, 'recent prompt')} that no hook reported."
        return failed(name, message, f"Restart {agent.title}, and trust the folder if it asks.")
    if delivered is None:
        return warning(name, "Installed, but no event has arrived yet.", f"Type a prompt in {agent.title}.")
    return passed(name, f"Events arrive; the last was at {to_iso(delivered)[:19]}Z.")


def check_sources(runtime: Runtime) -> Iterator[Check]:
    for agent in runtime.present_agents():
        name, ours = f"{agent.title} history", sources.c.agent == agent.name
        with runtime.db.read() as connection:
            count = connection.execute(select(func.count()).where(ours)).scalar_one()
            troubled = connection.execute(
                select(sources).where(ours, text("(damaged > 0 OR problem IS NOT NULL)"))
            ).all()
        if agent.name not in synced_agents(runtime) and any(True for _ in agent.history.sources()):
            yield warning(name, "Its past sessions have not been read.", f"Run `selftune ingest {agent.command}`.")
        elif not troubled:
            yield passed(name, f"{counted(count, 'source')} read.")
        for row in troubled[:_SOURCES_SHOWN]:
            message = describe_trouble(row.path, row.problem, row.damaged)
            remedy = "If you repair or remove the file, run `selftune sync --force`."
            yield (failed if row.problem else warning)(name, message, remedy)
        if len(troubled) > _SOURCES_SHOWN:
            yield warning(name, f"{len(troubled) - _SOURCES_SHOWN} more have trouble.", "Run `selftune sync --force`.")


def check_privacy(runtime: Runtime) -> Iterator[Check]:
    if not runtime.settings.privacy.excluded_projects:
        return
    with runtime.db.read() as connection:
        folders = connection.scalars(select(sessions.c.cwd).distinct()).all()
    for folder in (folder for folder in folders if is_excluded(runtime, folder)):
        message = "This project is excluded, but sessions from before that are still stored."
        yield warning("privacy", message, "Remove them with `selftune forget --project FOLDER`.", folder)
