"""All that the TCP listener serves. No route here may take a path, a command or a setting."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, FastAPI, Query, Response
from fastapi.staticfiles import StaticFiles

from selftuned import dashboard
from selftuned.api.calling import CurrentRuntime, RunJob
from selftuned.api.errors import explain_errors
from selftuned.api.routes import jobs, loop, release
from selftuned.dashboard import activity, listings, overview, relations, sessions, skills, timeline, triage, versions
from selftuned.dashboard.asking import PageRequest, skill_by_key
from selftuned.dashboard.keys import Keys
from selftuned.dashboard.pulse import Beat, Pulse
from selftuned.detect.labels import Labels
from selftuned.evolve.evolve import EvolveRequest, evolve
from selftuned.ingest.sync import SyncRequest, sync
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.runtime.context import Runtime

Word = Annotated[str, Body(embed=True)]

router = APIRouter()
router.post("/proposals/approve")(release.post_approve)
router.post("/proposals/reject")(release.post_reject)
router.post("/jobs/{job_id}/cancel")(jobs.cancel_job)
router.post("/pause")(loop.post_pause)
router.post("/resume")(loop.post_resume)
router.get("/runs/{run_id}")(loop.get_run)


def build_dashboard(runtime: Runtime, keys: Keys) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.runtime = runtime
    explain_errors(app)

    @app.post("/api/login")
    def log_in(ticket: Word) -> dict[str, str]:
        return {"token": keys.redeem(ticket)}

    app.include_router(router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(dashboard.__file__).with_name("static"), html=True))
    return app


@router.get("/pulse")
async def get_pulse(runtime: CurrentRuntime, seen: int | None = None) -> Beat:
    return await runtime.part(Pulse).wait(seen)


@router.get("/frame")
def get_frame(runtime: CurrentRuntime) -> overview.Frame:
    return overview.frame(runtime)


@router.get("/overview")
def get_overview(runtime: CurrentRuntime) -> overview.Overview:
    return overview.overview(runtime)


@router.get("/timeline")
def get_timeline(runtime: CurrentRuntime, request: Annotated[timeline.TimelineRequest, Query()]) -> timeline.Timeline:
    return timeline.rate_timeline(runtime, request)


@router.get("/skills")
def get_skills(runtime: CurrentRuntime, request: Annotated[skills.SkillPageRequest, Query()]) -> skills.SkillPage:
    return skills.page_skills(runtime, request)


@router.get("/skill")
def get_skill(runtime: CurrentRuntime, request: Annotated[skills.SkillStoryRequest, Query()]) -> skills.SkillStory:
    return skills.tell_skill(runtime, request)


@router.get("/misses")
def get_misses(runtime: CurrentRuntime, request: Annotated[triage.TriageRequest, Query()]) -> triage.MissPage:
    return triage.page_misses(runtime, request)


@router.get("/proposals")
def get_proposals(
    runtime: CurrentRuntime, request: Annotated[versions.VersionsRequest, Query()]
) -> versions.VersionPage:
    return versions.page_versions(runtime, request)


@router.get("/proposal")
def get_proposal(runtime: CurrentRuntime, proposal_id: str) -> versions.VersionStory:
    return versions.tell_version(runtime, proposal_id)


@router.get("/sessions")
def get_sessions(runtime: CurrentRuntime, request: Annotated[PageRequest, Query()]) -> sessions.SessionPage:
    return sessions.page_sessions(runtime, request)


@router.get("/session")
def get_session(runtime: CurrentRuntime, request: Annotated[sessions.SessionRequest, Query()]) -> sessions.SessionStory:
    return sessions.tell_session(runtime, request)


@router.get("/rivals")
def get_rivals(runtime: CurrentRuntime, request: Annotated[PageRequest, Query()]) -> relations.RivalPage:
    return relations.page_rivals(runtime, request)


@router.get("/workflows")
def get_workflows(runtime: CurrentRuntime, request: Annotated[PageRequest, Query()]) -> relations.WorkflowPage:
    return relations.page_workflows(runtime, request)


@router.get("/listings")
def get_listings(runtime: CurrentRuntime, request: Annotated[listings.ListingsRequest, Query()]) -> listings.Listings:
    return listings.page_listings(runtime, request)


@router.get("/activity")
def get_activity(runtime: CurrentRuntime, request: Annotated[PageRequest, Query()]) -> activity.Activity:
    return activity.activity(runtime, request)


@router.post("/labels")
def post_label(runtime: CurrentRuntime, ruling: triage.Ruling) -> Labels:
    return triage.rule(runtime, ruling)


@router.post("/rollback")
def post_rollback(run: RunJob, proposal_id: Word) -> Response:
    return run(rollback, RollbackRequest(proposal_id=proposal_id))


@router.post("/sync")
def post_sync(run: RunJob) -> Response:
    return run(sync, SyncRequest())


@router.post("/evolve")
def post_evolve(runtime: CurrentRuntime, run: RunJob, skill: Word) -> Response:
    return run(evolve, EvolveRequest(skill_path=str(skill_by_key(runtime, skill).path), review_required=True))
