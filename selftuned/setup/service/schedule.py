"""`selftune schedule` and `cron`. The daemon keeps the timetable: these entries only keep the daemon running."""

import shlex
from typing import Literal

from pydantic import Field

from selftune_client import service
from selftuned.agents.protocol import Scheduler
from selftuned.base.errors import SelftuneError
from selftuned.base.views import Request, View
from selftuned.runtime.context import Runtime
from selftuned.setup.edits import FileEdit, apply_edits
from selftuned.setup.service import crontab, units
from selftuned.setup.service.old_schedules import remove_old_schedules
from selftuned.store.facts import get_fact, set_fact

EVERY = "*/15 * * * *"
JOB = "selftune-due"
FORMATS = ("cron", "launchd", "systemd")
SCRATCH = "HOME or SELFTUNE_CONFIG_DIR is not this account's usual one, so its service and crontab are left alone."
_PLATFORMS = "scheduled_platforms"  # asking an agent's scheduler is slow, so remember which ones have our job
_MODEL_VARIABLES = (
    "_API_KEY",
    "_AUTH_TOKEN",
    "_OAUTH_TOKEN",
    "_BASE_URL",
    "_USE_BEDROCK",
    "_USE_VERTEX",
    "HTTPS_PROXY",
)


class ScheduleRequest(Request):
    format: Literal["cron", "launchd", "systemd"] | None = None
    platform: str | None = Field(None, description="An agent with a scheduler of its own, such as openclaw.")
    dry_run: bool = False


class Entry(View):
    format: str = Field(description="cron, launchd, systemd, or an agent's name.")
    path: str = Field(description="Its file, or else where it is kept.")
    content: str


class Schedule(View):
    entries: list[Entry] = []
    dry_run: bool = False
    changes: list[FileEdit] = []
    notes: list[str] = []
    hand_over: bool = Field(False, description="The service's daemon takes over when this one is stopped.")


def show_examples(runtime: Runtime, request: ScheduleRequest) -> Schedule:
    apply_edits(runtime, units.plan_launchers(runtime.folder), request.dry_run)  # so that a pasted example works
    return Schedule(entries=[_entry(runtime, name) for name in _chosen(runtime, request) or FORMATS])


def list_schedule(runtime: Runtime, request: ScheduleRequest) -> Schedule:
    if not _is_own(runtime):
        return Schedule(notes=[SCRATCH])
    found = Schedule()
    for name in _chosen(runtime, request) or [*FORMATS, *_platforms(runtime)]:
        try:
            if content := _installed_content(runtime, name):
                found.entries.append(_entry(runtime, name).model_copy(update={"content": content}))
        except SelftuneError as error:
            found.notes.append(f"{error.message} {error.suggestion}")
    return found


def install_schedule(runtime: Runtime, request: ScheduleRequest) -> Schedule:
    """With no format: the service if there is a manager, or else cron."""
    chosen = _chosen(runtime, request)
    if not _is_own(runtime):
        if request.dry_run:
            return Schedule(entries=show_examples(runtime, request).entries, dry_run=True, notes=[SCRATCH])
        raise SelftuneError("NOT_THE_ACCOUNTS", SCRATCH, "Run `selftune schedule` and install an entry by hand.")
    name = chosen[0] if chosen else manager.name if (manager := units.reachable_manager(runtime)) else "cron"
    done = Schedule(entries=[_entry(runtime, name)], dry_run=request.dry_run)
    if manager := service.managers(runtime.host.home).get(name):
        done.changes = units.install_unit(runtime, manager, request.dry_run)
        done.hand_over = not request.dry_run and not units.is_supervised(runtime)
    else:
        apply_edits(runtime, units.plan_launchers(runtime.folder), request.dry_run)
        done.changes = _set_timer(runtime, done.entries[0], True, request.dry_run)
    done.notes += _unseen_variables(runtime)
    return _without_old_schedules(runtime, done)


def install_service(runtime: Runtime) -> Schedule:
    """For `init`, which goes on without a service, and says so."""
    on_demand = "The daemon runs now, and after a reboot any selftune command starts it."
    if not _is_own(runtime):
        return Schedule(notes=[f"No service: {SCRATCH} {on_demand}"])
    if (manager := units.reachable_manager(runtime)) is None:
        cause = "there is no systemd user manager or launchd here."
        remedy = "To have cron start it, run `selftune schedule --install --format cron`."
    else:
        try:
            return install_schedule(runtime, ScheduleRequest.model_validate({"format": manager.name}))
        except SelftuneError as error:
            cause, remedy = error.message, error.suggestion
    return _without_old_schedules(runtime, Schedule(notes=[f"No service: {cause} {on_demand} {remedy}"]))


def remove_schedule(runtime: Runtime, request: ScheduleRequest) -> Schedule:
    """With no format, every entry. One that cannot be removed is a note, and does not stop the others."""
    done = list_schedule(runtime, request).model_copy(update={"dry_run": request.dry_run})
    for entry in done.entries:
        try:
            if entry.format in service.managers(runtime.host.home):
                done.changes += units.remove_unit(runtime, request.dry_run)
            else:
                done.changes += _set_timer(runtime, entry, False, request.dry_run)
        except SelftuneError as error:
            done.notes.append(f"{error.message} {error.suggestion}")
    return done


def _is_own(runtime: Runtime) -> bool:
    return service.is_the_accounts(runtime.host.home, runtime.folder)


def _chosen(runtime: Runtime, request: ScheduleRequest) -> list[str]:
    if request.format and request.platform:
        raise SelftuneError("INVALID_FLAG", "--format and --platform exclude each other.", "Give one of them.")
    if request.platform:
        _scheduler(runtime, request.platform)
        return [runtime.agent(request.platform).name]
    return [request.format] if request.format else []


def _scheduler(runtime: Runtime, platform: str) -> Scheduler:
    agent = runtime.agent(platform)
    if agent.scheduler is None:
        raise SelftuneError("INVALID_FLAG", f"{agent.title} has no scheduler.", "Leave out --platform.")
    return agent.scheduler


def _platforms(runtime: Runtime) -> list[str]:
    with runtime.db.read() as connection:
        return list(get_fact(connection, _PLATFORMS, []))


def _run_due(runtime: Runtime) -> list[str]:
    return [units.launcher(runtime.folder, "selftune"), "run", "--due"]


def _entry(runtime: Runtime, name: str) -> Entry:
    if manager := service.managers(runtime.host.home).get(name):
        return Entry(format=name, path=str(manager.file), content=units.render(manager, runtime.folder))
    if name == "cron":
        return Entry(format=name, path="the line in your crontab", content=crontab.cron_line(EVERY, _run_due(runtime)))
    place = f"the {runtime.all_agents[name].title} job {JOB}"
    return Entry(format=name, path=place, content=f"{EVERY} {shlex.join(_run_due(runtime))}\n")


def _installed_content(runtime: Runtime, name: str) -> str:
    if manager := service.managers(runtime.host.home).get(name):
        return manager.file.read_text(errors="replace") if manager.file.exists() else ""
    if name == "cron":
        return crontab.our_lines(crontab.read_crontab(runtime.env))
    return "".join(
        f"{job.cron} {shlex.join(job.argv)}\n" for job in _scheduler(runtime, name).jobs() if job.name == JOB
    )


def _set_timer(runtime: Runtime, entry: Entry, wanted: bool, dry_run: bool) -> list[FileEdit]:
    """Adds or removes the cron line, or an agent's job."""
    before = _installed_content(runtime, entry.format) if wanted else entry.content
    if wanted and entry.format == "cron" and not crontab.has_crontab(runtime.env):
        remedy = "Install cron, or have your own supervisor run `selftuned`."
        raise SelftuneError("NO_SCHEDULER", "There is no `crontab` program here.", remedy)
    if wanted and before == entry.content:
        return []
    if not dry_run and entry.format == "cron":
        table = crontab.read_crontab(runtime.env)
        crontab.write_crontab(runtime.env, crontab.with_our_line(table, entry.content if wanted else ""))
    elif not dry_run:
        _set_job(runtime, entry.format, wanted)
    return [FileEdit(path=entry.path, action="remove" if not wanted else "update" if before else "create")]


def _set_job(runtime: Runtime, platform: str, wanted: bool) -> None:
    scheduler, others = _scheduler(runtime, platform), [name for name in _platforms(runtime) if name != platform]
    if wanted:
        scheduler.add(JOB, EVERY, _run_due(runtime))
    else:
        scheduler.remove(JOB)
    with runtime.db.write() as connection:
        set_fact(connection, _PLATFORMS, [*others, platform] if wanted else others)


def _without_old_schedules(runtime: Runtime, done: Schedule) -> Schedule:
    old = remove_old_schedules(runtime.host, runtime.folder, done.dry_run)
    done.changes += [FileEdit(path=place, action="remove") for place in old.removed]
    done.notes += old.warnings
    return done


def _unseen_variables(runtime: Runtime) -> list[str]:
    """A daemon that a command started has the shell's variables. A scheduled one will not, and keys are not copied."""
    file, key = runtime.folder / "service.env", runtime.settings.models.key_variable
    names = ", ".join(sorted(name for name in runtime.env if name.endswith(_MODEL_VARIABLES) or name == key))
    if not names or file.exists() or units.is_supervised(runtime):
        return []
    remedy = f"If your model needs them, put NAME=value lines in {file} and run `selftune daemon restart`."
    return [f"A scheduled daemon does not get your shell's {names}. {remedy}"]
