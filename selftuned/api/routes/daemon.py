import os

from fastapi import APIRouter, Request

from selftune_client import __version__, locations
from selftuned.base.views import View

router = APIRouter(tags=["daemon"])


class DaemonStatus(View):
    running: bool = True
    pid: int
    socket: str
    version: str


@router.get("/daemon")
async def daemon_status(request: Request) -> DaemonStatus:
    socket = locations.socket_path(request.app.state.runtime.folder)
    return DaemonStatus(pid=os.getpid(), socket=str(socket), version=__version__)
