"""`selftune alpha`: join a hub, upload to it, and leave it."""

import secrets
import threading
from datetime import datetime

from pydantic import Field, SecretStr

from selftuned.base.clock import HOUR
from selftuned.base.errors import SelftuneError
from selftuned.base.files import write_file
from selftuned.base.views import Problem, Request, View
from selftuned.detect.examine import catch_up
from selftuned.loop.schedule import Scheduler, Task
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work
from selftuned.store.facts import get_fact, set_fact
from selftuned.team.connection import Link, hub_address, link_path, read_authority, read_link, token_in
from selftuned.team.payload import build_payload
from selftuned.team.protocol import MAX_BODY, Payload

_UPLOADED, _PROBLEM = "team:uploaded", "team:problem"


class JoinRequest(Request):
    url: str = Field(max_length=2000)
    token: SecretStr = Field(max_length=2000)
    ca: str | None = Field(None, description="A PEM file with the certificate authority to trust for this hub.")


class Membership(View):
    hub: str | None = None
    member: str | None = None
    uploaded_at: datetime | None = None
    problem: Problem | None = Field(None, description="Why the latest upload failed, if it did.")


class Left(View):
    was_joined: bool
    problem: Problem | None = Field(None, description="Why this machine's counts are still on the hub, if they are.")


class UploadRequest(Request):
    dry_run: bool = False


class Uploaded(View):
    hub: str | None
    dry_run: bool
    skills: int
    days: int
    deploys: int
    bytes: int
    payload: Payload | None = Field(description="In a dry run, exactly what would be sent.")


class Turns:
    """One exchange with the hub at a time, so that an upload cannot land after a newer one or after leaving."""

    def __init__(self, runtime: Runtime) -> None:
        self.lock = threading.Lock()


def join(runtime: Runtime, request: JoinRequest) -> Membership:
    """Not a job, because a job's request is stored. Joining the same hub again replaces the token."""
    url, token = hub_address(request.url), token_in(request.token.get_secret_value())
    with runtime.part(Turns).lock:
        old = read_link(runtime)
        if old and old.url != url:
            raise _already_joined(old)
        authority = read_authority(request.ca) if request.ca else old.authority if old else ""
        link = Link(url=url, token=token, authority=authority, machine=old.machine if old else secrets.token_hex(12))
        link.member = link.call("GET", "/me").member
        if old and old.member != link.member:
            raise _already_joined(old)
        write_file(link_path(runtime), link.model_dump_json().encode())
        with runtime.db.write() as connection:
            for fact in (_PROBLEM,) if old else (_PROBLEM, _UPLOADED):
                set_fact(connection, fact, None)
        schedule_uploads(runtime)
    return membership(runtime)


def leave(runtime: Runtime) -> Left:
    """Takes this machine's counts off the hub. Uploads stop even if that fails."""
    with runtime.part(Turns).lock:
        left = Left(was_joined=link_path(runtime).exists())
        try:
            if link := read_link(runtime):
                link.call("DELETE", f"/machines/{link.machine}")
        except SelftuneError as error:
            left.problem = Problem.model_validate(error)
        link_path(runtime).unlink(missing_ok=True)
        schedule_uploads(runtime)
    return left


def membership(runtime: Runtime) -> Membership:
    if (link := read_link(runtime)) is None:
        return Membership()
    with runtime.db.read() as connection:
        uploaded_at, problem = get_fact(connection, _UPLOADED), get_fact(connection, _PROBLEM)
    return Membership(hub=link.url, member=link.member, uploaded_at=uploaded_at, problem=problem)


def upload(work: Work, request: UploadRequest) -> Uploaded:
    runtime = work.runtime
    link = read_link(runtime) if request.dry_run else _joined(runtime)
    catch_up(work)
    work.report("Counting")
    payload = build_payload(runtime) if request.dry_run else _send(work)
    return Uploaded(
        hub=link.url if link else None,
        dry_run=request.dry_run,
        skills=len({version.skill for version in payload.versions}),
        days=len({part.day for part in payload.days}),
        deploys=len(payload.deploys),
        bytes=len(payload.model_dump_json().encode()),
        payload=payload if request.dry_run else None,
    )


def schedule_uploads(runtime: Runtime) -> None:
    """The task is on the timetable only while this machine belongs to a hub."""
    tasks = runtime.part(Scheduler).tasks
    if link_path(runtime).exists():
        tasks["upload"] = Task("upload", HOUR, upload, lambda _: UploadRequest())
    else:
        tasks.pop("upload", None)


def _send(work: Work) -> Payload:
    runtime = work.runtime
    with runtime.part(Turns).lock:
        link, payload = _joined(runtime), build_payload(runtime)
        work.report(f"Uploading to {link.url}")
        try:
            link.call("PUT", f"/machines/{link.machine}", _body(payload))
        except SelftuneError as error:
            with runtime.db.write() as connection:
                set_fact(connection, _PROBLEM, Problem.model_validate(error).model_dump())
            raise
        with runtime.db.write() as connection:
            set_fact(connection, _UPLOADED, runtime.now())
            set_fact(connection, _PROBLEM, None)
    return payload


def _body(payload: Payload) -> bytes:
    if len(body := payload.model_dump_json().encode()) > MAX_BODY:
        message = f"The upload has {len(body):,} bytes, and a hub takes {MAX_BODY:,}."
        raise SelftuneError("TOO_LARGE", message, "Turn off the skills that you do not use, and report it.")
    return body


def _joined(runtime: Runtime) -> Link:
    if link := read_link(runtime):
        return link
    remedy = "Run `selftune alpha join URL`, or see what would be sent with `selftune alpha upload --dry-run`."
    raise SelftuneError("NOT_JOINED", "This machine has not joined a hub, so nothing was sent.", remedy)


def _already_joined(link: Link) -> SelftuneError:
    message = f"This machine uploads to {link.url} as {link.member}."
    return SelftuneError("ALREADY_JOINED", message, "Run `selftune alpha leave` first.")
