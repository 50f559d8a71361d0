"""Whether anything keeps the daemon running."""

from collections.abc import Iterator

from selftune_client import service
from selftuned.runtime.context import Runtime
from selftuned.setup.checks.check import Check, failed, passed, warning
from selftuned.setup.service import units
from selftuned.setup.service.schedule import ScheduleRequest, list_schedule

_INSTALL = "Run `selftune schedule --install`."


def check_service(runtime: Runtime) -> Iterator[Check]:
    if manager := units.installed_manager(runtime):
        yield _installed(runtime, manager)
    elif units.is_supervised(runtime):
        yield passed("service", "A service that you installed runs the daemon.")
    elif not service.is_the_accounts(runtime.host.home, runtime.folder):
        yield passed("service", "None, since this is not the account's usual setup. Commands start the daemon.")
    elif entries := list_schedule(runtime, ScheduleRequest()).entries:
        yield passed("service", f"None, but {entries[0].path} starts the daemon.")
    else:
        yield warning("service", "After a crash or a reboot, nothing runs until your next command.", _INSTALL)
    if (key := runtime.settings.models.key_variable) and key not in runtime.host.env:
        remedy = f"Put {key}=... in {runtime.folder / 'service.env'} and run `selftune daemon restart`."
        yield warning("model key", f"The daemon's environment has no {key}.", remedy)


def _installed(runtime: Runtime, manager: service.Manager) -> Check:
    if not service.launcher_path(runtime.folder, "selftuned").exists():
        return failed("service", "Its launcher is missing.", _INSTALL, manager.file)
    if manager.file.read_bytes() != units.render(manager, runtime.folder).encode():
        return warning("service", "Its file is not what this version writes.", _INSTALL, manager.file)
    if units.is_supervised(runtime):
        return passed("service", f"{manager.name} runs the daemon, and restarts it after a crash.", manager.file)
    complaint = service.complaint_from([manager.reachable], runtime.env)
    message = f"It is installed, but {manager.name} did not start this daemon. {complaint}".strip()
    return warning("service", message, "Run `selftune daemon restart` from a login session.", manager.file)
