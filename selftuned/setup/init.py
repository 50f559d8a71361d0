"""`selftune init`, which a second run leaves as it is, and `selftune uninstall`, which undoes it."""

import os

from pydantic import Field
from sqlalchemy import func, select

from selftune_client.service import launchers
from selftuned.agents.host import Host
from selftuned.agents.protocol import Agent
from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange
from selftuned.base.views import Request, View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.ingest.sync import SyncReport, SyncRequest, sync
from selftuned.models.billing import Bill, describe_bill
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work
from selftuned.setup.agent_skill import AgentSkill, install_agent_skill, remove_agent_skill
from selftuned.setup.edits import FileEdit, apply_edits
from selftuned.setup.hooks import HookChanges, HooksRequest, change_hooks
from selftuned.setup.move_in import MovedIn, finish_moving_in, move_logs_in
from selftuned.setup.relay import installed_relay
from selftuned.setup.service.schedule import SCRATCH, Schedule, ScheduleRequest, install_service, remove_schedule
from selftuned.store.tables.timeline import prompts, sessions


class InitRequest(Request):
    agent: str | None = Field(None, description="One agent, in place of all that are found.")
    service: bool = True
    autonomy: bool = True
    sync: bool = True
    environment: dict[str, str] = Field({}, description="The caller's PATH and folder overrides. Others are ignored.")


class InitReport(View):
    agents: list[HookChanges]
    agent_skill: AgentSkill
    sync: SyncReport | None
    skills: int
    sessions: int
    prompts: int
    bill: Bill
    service: Schedule | None
    moved_in: MovedIn | None = Field(description="Set if this run took over from the TypeScript selftune.")


class UninstallRequest(Request):
    dry_run: bool = False


class UninstallReport(View):
    dry_run: bool
    changes: list[FileEdit]
    notes: list[str]
    data: str


def init(work: Work, request: InitRequest) -> InitReport:
    runtime = work.runtime
    _remember_environment(runtime, request.environment)
    agents = [runtime.agent(request.agent)] if request.agent else runtime.present_agents()
    if not agents:
        titles = ", ".join(agent.title for agent in runtime.agents.values())
        remedy = "Install one, name it with --agent, or try `selftune demo`."
        raise SelftuneError("AGENT_NOT_FOUND", f"None of these agents was found: {titles}.", remedy)
    for agent in agents:  # a file that must be refused stops everything before the first edit
        change_hooks(runtime, agent.name, HooksRequest(dry_run=True))
    move_logs_in(work)
    hooks = [change_hooks(runtime, agent.name, HooksRequest()) for agent in agents]
    skill = install_agent_skill(runtime, agents)
    synced = sync(work, SyncRequest(only=request.agent)) if request.sync else None
    if moved := finish_moving_in(work):
        hooks = list({it.agent: it for it in [*hooks, *moved.hooks]}.values())
    service = install_service(runtime) if request.service else None
    runtime.settings_file.change({"loop.autonomy": request.autonomy})
    runtime.settings_changed.send()
    with runtime.db.read() as connection:
        counts = {
            table.name: connection.scalar(select(func.count()).select_from(table)) for table in (sessions, prompts)
        }
    skills = len(runtime.part(Catalogue).refresh().skills)
    bill = describe_bill(runtime, request.agent)
    return InitReport(
        agents=hooks,
        agent_skill=skill,
        sync=synced,
        skills=skills,
        bill=bill,
        service=service,
        moved_in=moved,
        **counts,
    )


def uninstall(runtime: Runtime, request: UninstallRequest) -> UninstallReport:
    planned = [change for agent in runtime.all_agents.values() for change in agent.hooks.uninstall()]
    planned += [FileChange.to(path, None) for path in (installed_relay(runtime).program, *launchers(runtime.folder))]
    unscheduled = remove_schedule(runtime, ScheduleRequest(dry_run=request.dry_run))
    skill = remove_agent_skill(runtime, request.dry_run)
    changes = unscheduled.changes + skill.changes + apply_edits(runtime, planned, request.dry_run)
    notes = [note for note in unscheduled.notes if note != SCRATCH]
    notes += [f"{path} stays, because it was edited." for path in skill.kept]
    if not request.dry_run and runtime.settings.loop.autonomy:
        runtime.settings_file.change({"loop.autonomy": False})
        runtime.settings_changed.send()
    return UninstallReport(dry_run=request.dry_run, changes=changes, notes=notes, data=str(runtime.folder))


def _remember_environment(runtime: Runtime, given: dict[str, str]) -> None:
    """A service starts with none of the shell's variables, so keep the ones that the agents need."""
    agents = list(runtime.agents.values())
    kept = runtime.settings.agents.environment
    kept = kept | {name: given[name] for agent in agents for name in agent.variables if given.get(name)}
    folders = [*_program_folders(agents, Host({**runtime.env, **given})), *kept.get("PATH", "").split(os.pathsep)]
    if path := os.pathsep.join(sorted(set(filter(None, folders)), key=folders.index)):
        kept["PATH"] = path
    if kept != runtime.settings.agents.environment:
        runtime.settings_file.change({"agents.environment": kept})


def _program_folders(agents: list[Agent], shell: Host) -> list[str]:
    programs = [found for agent in agents if (found := shell.find_program(agent.command))]
    node = shell.find_program("node") if programs else None
    return [str(program.parent) for program in [*programs, *filter(None, [node])]]
