"""Jobs in OpenClaw's scheduler. Only its running gateway may change them, so this goes through `openclaw cron`."""

import json
import re
from collections.abc import Sequence
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from selftuned.agents.host import Host
from selftuned.agents.protocol import ScheduledJob
from selftuned.base.errors import SelftuneError
from selftuned.base.processes import run_program, scratch_folder
from selftuned.base.secrets import mask_secrets
from selftuned.base.text import shorten

Answer = TypeVar("Answer")

TIMEOUT_SECONDS = 120.0
_KEY_PREFIX = "selftune:"
_REMEDY = "Check the schedule, and that the gateway is running: `openclaw gateway status`."


class _Schedule(Struct):
    expr: str = ""


class _Payload(Struct):
    argv: tuple[str, ...] = ()


class _Job(Struct, rename="camel"):
    id: str
    name: str = ""
    declaration_key: str | None = None
    enabled: bool = True
    schedule: _Schedule = field(default_factory=_Schedule)
    payload: _Payload = field(default_factory=_Payload)


class _Jobs(Struct):
    jobs: list[_Job]


class _Added(Struct):
    created: bool


class _Removed(Struct):
    removed: bool


class OpenClawScheduler:
    def __init__(self, host: Host) -> None:
        self.host = host

    def add(self, name: str, cron: str, argv: Sequence[str]) -> bool:
        job = [f"--name={name}", f"--declaration-key={_KEY_PREFIX}{name}", f"--cron={cron}"]
        return self._ask(_Added, "add", *job, f"--command-argv={json.dumps(list(argv))}", "--no-deliver").created

    def jobs(self) -> list[ScheduledJob]:
        return [ScheduledJob(name, job.schedule.expr, job.payload.argv, job.enabled) for name, job in self._ours()]

    def remove(self, name: str) -> bool:
        removed = [self._ask(_Removed, "rm", job.id).removed for known, job in self._ours() if known == name]
        return any(removed)

    def _ours(self) -> list[tuple[str, _Job]]:
        jobs = self._ask(_Jobs, "list", "--all").jobs
        # The TypeScript selftune's jobs have no key, only a name.
        keyed = [
            (job.declaration_key or _KEY_PREFIX * job.name.startswith("selftune-") + job.name, job) for job in jobs
        ]
        return [(key.removeprefix(_KEY_PREFIX), job) for key, job in keyed if key.startswith(_KEY_PREFIX)]

    def _ask(self, shape: type[Answer], *arguments: str) -> Answer:
        if (program := self.host.find_program("openclaw")) is None:
            raise SelftuneError("AGENT_NOT_FOUND", "The `openclaw` program was not found.", "Install it and try again.")
        with scratch_folder() as folder:
            argv = [str(program), "cron", *arguments, "--json"]
            done = run_program(argv, env=self.host.env_for(program), cwd=folder, timeout=TIMEOUT_SECONDS)
        # Notices from plugins may come before the answer.
        printed = re.search(r"^\{.*\}", done.stdout, re.MULTILINE | re.DOTALL)
        try:
            return msgspec.json.decode(printed[0] if printed and done.code == 0 else "", type=shape)
        except msgspec.DecodeError as error:
            said = f"no answer within {TIMEOUT_SECONDS:g} s" if done.timed_out else done.stderr or done.stdout
            message = f"`openclaw cron {arguments[0]}` failed: {shorten(mask_secrets(said), 300)}"
            raise SelftuneError("SCHEDULER_FAILED", message, _REMEDY, retryable=True) from error
