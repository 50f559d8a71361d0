from fastapi import APIRouter, Response

from selftuned.api.calling import CurrentRuntime, RunJob, job_route
from selftuned.models.billing import Bill, describe_bill
from selftuned.setup.configure import ConfigChange, ConfigView, change_config, show_config
from selftuned.setup.doctor import Diagnosis, doctor
from selftuned.setup.hooks import HookChanges, HooksRequest, change_hooks
from selftuned.setup.init import InitReport, InitRequest, UninstallReport, UninstallRequest, init, uninstall
from selftuned.team.checks import check_uploads

router = APIRouter(tags=["setup"])


@router.post("/init", **job_route(InitReport))
def post_init(run: RunJob, request: InitRequest) -> Response:
    return run(init, request)


@router.get("/bill")
def get_bill(runtime: CurrentRuntime, agent: str | None = None) -> Bill:
    return describe_bill(runtime, agent)


@router.post("/uninstall")
def post_uninstall(runtime: CurrentRuntime, request: UninstallRequest) -> UninstallReport:
    return uninstall(runtime, request)


@router.post("/agents/{agent}/hooks")
def post_hooks(runtime: CurrentRuntime, agent: str, request: HooksRequest) -> HookChanges:
    return change_hooks(runtime, agent, request)


@router.get("/doctor")
def get_doctor(runtime: CurrentRuntime, cwd: str = "") -> Diagnosis:
    return doctor(runtime, cwd, check_uploads)


@router.get("/config")
def get_config(runtime: CurrentRuntime, key: str | None = None) -> ConfigView:
    return show_config(runtime, key)


@router.post("/config")
def post_config(runtime: CurrentRuntime, change: ConfigChange) -> ConfigView:
    return change_config(runtime, change)
