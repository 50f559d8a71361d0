"""Reads what `hooks/plugins/opencode.js` sends."""

from pathlib import Path
from typing import Literal

import msgspec

from selftuned.agents.jsonl import decode_leniently
from selftuned.agents.opencode.messages import Message, Part, edited_paths, skill_uses, typed_prompt
from selftuned.agents.plugins import PluginHooks
from selftuned.agents.records import HookEvent
from selftuned.base.text import digest


class _Payload(msgspec.Struct):
    moment: Literal["prompt", "before_edit", "after_tool", "stop"]
    session: str  # the user's own, even for a subagent's event
    cwd: str
    subagent: bool = False
    message: Message | None = None  # the latest user message, which also comes with a tool's result
    parts: list[Part] = []
    call: Part | None = None


_PAYLOAD = msgspec.json.Decoder(_Payload)


class OpenCodeHooks(PluginHooks):
    next_step = "Restart OpenCode if it is running: it loads plugins when it starts."

    def __init__(self, path: Path, home: str) -> None:
        super().__init__("opencode", path)
        self.home = home

    def parse(self, payload: bytes, at: float) -> HookEvent | None:
        sent = decode_leniently(_PAYLOAD, payload)
        if sent.subagent and not sent.call:
            return None
        event = HookEvent(sent.moment, sent.session, sent.cwd)
        prompt, commanded = typed_prompt(sent.session, sent.message, sent.parts) if sent.message else (None, [])
        if sent.moment == "prompt":
            event.prompt, event.uses = prompt, commanded
        elif sent.call and sent.moment == "before_edit":
            event.edits = edited_paths(sent.call, sent.cwd, self.home)
        elif sent.call:
            uses = skill_uses(sent.session, digest(payload), at, sent.call, sent.cwd, self.home)
            event.uses = [use for use in uses if use.path not in [typed.path for typed in commanded]]
        return event
