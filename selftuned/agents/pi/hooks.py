"""Live capture and guards through an extension, which Pi loads with no entry in its settings."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from selftuned.agents.host import Host
from selftuned.agents.jsonl import decode_leniently
from selftuned.agents.pi.entries import Block
from selftuned.agents.pi.history import is_subagent
from selftuned.agents.pi.prompts import typed_request
from selftuned.agents.pi.tools import files_edited, skills_read, use_key
from selftuned.agents.pi.transcript import Request, read_mode
from selftuned.agents.plugins import PluginHooks
from selftuned.agents.records import HookEvent, Prompt, Use
from selftuned.agents.tally import skill_folder_name


class Payload(Struct):
    """What the plugins of both Pi and OpenClaw send."""

    moment: Literal["prompt", "before_edit", "after_tool", "stop"]
    at: float
    session: str = ""
    cwd: str = ""
    prompt: str = ""  # that of the turn in progress
    call: Block = field(default_factory=Block)


class _PiPayload(Payload):
    file: str | None = None
    sent: float | None = None


_DECODER = msgspec.json.Decoder(_PiPayload)


def hook_event(given: Payload, request: Request | None, at: float, host: Host) -> HookEvent:
    """Without a request, the turn is not the user's: its edits are guarded and nothing is recorded."""
    event = HookEvent(given.moment, given.session, given.cwd)
    if given.moment == "before_edit":
        event.edits = files_edited(given.call, given.cwd, host)
    elif request and given.moment == "prompt":
        event.prompt = Prompt(given.session, f"{given.session}:{request.turn}", at, request.text)
        if skill := request.inlined:
            event.uses = [
                Use(given.session, use_key(request.turn, skill.path or ""), at, skill.name, "user", skill.path)
            ]
    elif request and given.moment == "after_tool":
        for path in skills_read(given.call, given.cwd, host):
            name = skill_folder_name(path) or ""
            if not (request.inlined and request.inlined.path == path):
                event.uses.append(
                    Use(given.session, use_key(request.turn, path), at, name, read_mode(name, request.named), path)
                )
    return event


class PiHooks(PluginHooks):
    next_step = "In a Pi session that is already open, type /reload."

    def __init__(self, host: Host, home: Path) -> None:
        super().__init__("pi", home / "extensions" / "selftune.js")
        self.host = host

    def parse(self, payload: bytes, at: float) -> HookEvent | None:
        given = decode_leniently(_DECODER, payload)
        # With `--no-session` the user asked for no record, or an extension is running a subagent.
        if given.file and not is_subagent(given.file):
            return hook_event(given, typed_request(given.prompt, given.sent or given.at), at, self.host)
        return hook_event(given, None, at, self.host) if given.moment == "before_edit" else None
