"""`selftune pause` and `resume`. Whatever acts unattended asks `settings.loop.active` first."""

from selftuned.base.views import View
from selftuned.models.billing import Bill, describe_bill
from selftuned.runtime.context import Runtime
from selftuned.runtime.jobs import Jobs


class PauseReport(View):
    paused: bool
    cancelled_jobs: list[int] = []
    bill: Bill


def pause(runtime: Runtime) -> PauseReport:
    _set_paused(runtime, True)
    jobs = runtime.part(Jobs)
    cancelled = [jobs.cancel(job.id).id for job in jobs.running() if job.unattended]
    return PauseReport(paused=True, cancelled_jobs=cancelled, bill=describe_bill(runtime))


def resume(runtime: Runtime) -> PauseReport:
    _set_paused(runtime, None)
    return PauseReport(paused=False, bill=describe_bill(runtime))


def _set_paused(runtime: Runtime, paused: bool | None) -> None:
    runtime.settings_file.change({"loop.paused": paused})
    runtime.settings_changed.send()
