from typing import Annotated

from fastapi import APIRouter, Query, Response

from selftuned.api.calling import CurrentRuntime, RunJob, job_route
from selftuned.release.deploy import ApproveRequest, Deployed, DeployRequest, approve, deploy
from selftuned.release.history import (
    History,
    HistoryRequest,
    ProposalList,
    ProposalsRequest,
    history,
    list_proposals,
    show_proposal,
)
from selftuned.release.ledger import Proposal, Version
from selftuned.release.proposals import RejectRequest, reject
from selftuned.release.rollback import RollbackRequest, RolledBack, rollback
from selftuned.release.watch import WatchReport, WatchRequest, watch

router = APIRouter(tags=["release"])


@router.get("/proposals")
def get_proposals(runtime: CurrentRuntime, request: Annotated[ProposalsRequest, Query()]) -> ProposalList:
    return list_proposals(runtime, request)


@router.get("/proposals/{proposal_id:path}")
def get_proposal(runtime: CurrentRuntime, proposal_id: str) -> Version:
    return show_proposal(runtime, proposal_id)


@router.post("/proposals/approve", **job_route(Version))
def post_approve(run: RunJob, request: ApproveRequest) -> Response:
    return run(approve, request)


@router.post("/proposals/reject")
def post_reject(runtime: CurrentRuntime, request: RejectRequest) -> Proposal:
    return reject(runtime, request)


@router.post("/deploy", **job_route(Deployed))
def post_deploy(run: RunJob, request: DeployRequest) -> Response:
    return run(deploy, request)


@router.post("/rollback", **job_route(RolledBack))
def post_rollback(run: RunJob, request: RollbackRequest) -> Response:
    return run(rollback, request)


@router.post("/watch", **job_route(WatchReport))
def post_watch(run: RunJob, request: WatchRequest) -> Response:
    return run(watch, request)


@router.get("/history")
def get_history(runtime: CurrentRuntime, request: Annotated[HistoryRequest, Query()]) -> History:
    return history(runtime, request)
