"""Reads what `hooks/plugins/cline.js` sends."""

from pathlib import Path
from typing import Literal

import msgspec

from selftuned.agents.cline.messages import Call, edited_paths, loaded_skill, skill_reads, skill_use, typed_text
from selftuned.agents.config_files import read_table
from selftuned.agents.jsonl import decode_leniently
from selftuned.agents.plugins import PluginHooks
from selftuned.agents.records import HookEvent, Prompt
from selftuned.base.text import digest


class _Said(msgspec.Struct):
    id: str
    text: str


class _Payload(msgspec.Struct):
    moment: Literal["prompt", "before_edit", "after_tool", "stop"]
    session: str
    cwd: str
    subagent: bool = False
    said: _Said | None = None  # the latest user message, which also comes with a tool's result
    call: Call | None = None
    heading: str = ""  # the first line of a skill's result
    failed: list[str] = []


_PAYLOAD = msgspec.json.Decoder(_Payload)


class ClineHooks(PluginHooks):
    def __init__(self, path: Path, settings: Path, home: str) -> None:
        super().__init__("cline", path)
        self.settings = settings
        self.home = home

    def obstacle(self) -> str | None:
        disabled = read_table(self.settings).get("disabledPlugins")
        if isinstance(disabled, list) and str(self.path) in disabled:
            return f"Cline has turned the plugin off. Remove it from `disabledPlugins` in {self.settings}."
        return None

    def parse(self, payload: bytes, at: float) -> HookEvent | None:
        sent = decode_leniently(_PAYLOAD, payload)
        if sent.subagent and not sent.call:
            return None
        event, prompt = HookEvent(sent.moment, sent.session, sent.cwd), None
        if sent.said and not sent.subagent and (text := typed_text(sent.said.text)):
            prompt = Prompt(sent.session, sent.said.id, at, text, sent.said.id)
        if sent.moment == "prompt":
            event.prompt = prompt
        elif sent.call and sent.moment == "before_edit":
            event.edits = edited_paths(sent.call, sent.cwd, self.home)
        elif name := loaded_skill(sent.heading):
            event.uses = [skill_use(sent.session, digest(payload), at, name, prompt)]
        elif sent.call:
            event.uses = skill_reads(sent.session, digest(payload), at, sent.call, sent.failed, sent.cwd, self.home)
        for use in event.uses:
            use.turn = prompt.turn if prompt else None
        return event
