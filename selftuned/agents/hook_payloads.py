"""The hook payloads and replies that Claude Code and Codex share."""

from typing import Any

import msgspec

from selftuned.agents.jsonl import decode_leniently
from selftuned.agents.records import HookEvent, Prompt
from selftuned.base.text import digest

_EVENT_NAMES = {"prompt": "UserPromptSubmit", "before_edit": "PreToolUse", "after_tool": "PostToolUse"}


class Payload(msgspec.Struct):
    session_id: str = "unknown"
    cwd: str = ""
    hook_event_name: str = ""
    prompt_id: str | None = None
    turn_id: str | None = None
    agent_id: str | None = None  # set inside a subagent
    prompt: str | None = None
    user_prompt: str | None = None
    command_name: str = ""
    tool_name: str = ""
    tool_input: Any = None
    tool_use_id: str | None = None
    tool_response: msgspec.Raw = msgspec.Raw()  # can be large, so it is left undecoded

    @property
    def event(self) -> str:
        """A payload written by hand may not name its event, so the fields decide."""
        if self.hook_event_name:
            return self.hook_event_name
        if self.tool_name:
            return "PostToolUse" if self.tool_response or self.tool_name in ("Read", "Skill") else "PreToolUse"
        return "Stop" if self.prompt is None and self.user_prompt is None else "UserPromptSubmit"

    @property
    def turn(self) -> str | None:
        return self.prompt_id or self.turn_id

    @property
    def text(self) -> str:
        return self.prompt or self.user_prompt or ""

    def argument(self, name: str) -> str:
        """One text field of the tool's input, or nothing."""
        value = self.tool_input.get(name) if isinstance(self.tool_input, dict) else None
        return value if isinstance(value, str) else ""

    def key(self, about: str, at: float) -> str:
        """A turn can hold several prompts. With no turn, only the time tells a repeated prompt from the first."""
        return self.tool_use_id or digest(f"{self.session_id}\0{self.turn or at}\0{about}")

    def typed(self, text: str | None, at: float) -> Prompt | None:
        """The prompt, unless there is no text or a subagent was given it."""
        return Prompt(self.session_id, self.key(text, at), at, text, self.turn) if text and not self.agent_id else None


_DECODER = msgspec.json.Decoder(Payload)


def decode_payload(data: bytes) -> Payload:
    return decode_leniently(_DECODER, data)


def encode_reply(event: HookEvent, to_user: str, to_model: str) -> bytes:
    """Nothing is said to the model at a stop, where it would make the turn go on."""
    reply: dict[str, object] = {"systemMessage": to_user} if to_user else {}
    if to_model and event.moment in _EVENT_NAMES:
        reply["hookSpecificOutput"] = {"hookEventName": _EVENT_NAMES[event.moment], "additionalContext": to_model}
    return msgspec.json.encode(reply) if reply else b""
