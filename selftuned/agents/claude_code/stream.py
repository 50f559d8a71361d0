"""Follows the events of `claude -p --output-format stream-json`, and turns its failures into ours."""

import json
from dataclasses import dataclass, field
from typing import Any

import msgspec

from selftuned.agents import failures
from selftuned.agents.claude_code.transcript import Message, ToolInput, Usage
from selftuned.agents.jsonl import decode_leniently
from selftuned.agents.protocol import Outcome
from selftuned.base.processes import Finished

TITLE = "Claude Code"


class _RateLimit(msgspec.Struct, rename="camel"):
    status: str = ""
    resets_at: float | None = None


class _Event(msgspec.Struct):
    type: str
    subtype: str = ""
    message: Message | str | None = None
    is_error: bool = False
    result: str | None = None
    errors: list[Any] = []
    structured_output: Any = None
    api_error: Any = None
    api_error_status: int | None = None
    error_status: int | None = None
    rate_limit_info: _RateLimit | None = None
    usage: Usage | None = None


_DECODER = msgspec.json.Decoder(_Event)


@dataclass
class Stream:
    names: dict[str, str] = field(default_factory=dict)  # what the model may ask for, to the staged skill
    target: str | None = None
    _fired: list[str] = field(default_factory=list)
    _tools: list[str] = field(default_factory=list)
    _tokens: dict[str | None, int] = field(default_factory=dict)  # by message, since each of its blocks repeats them
    _said: str = ""
    _result: _Event | None = None
    _limit: _RateLimit = field(default_factory=_RateLimit)

    def take(self, line: str) -> bool:
        """Note one line of output. Return whether the outcome is now known."""
        try:
            event = decode_leniently(_DECODER, line.encode())
        except (ValueError, RecursionError):
            return False
        if event.type == "assistant" and isinstance(event.message, Message):
            self._take_message(event.message)
        elif event.type == "result" or (event.subtype == "api_retry" and event.error_status == 401):
            self._result = event
        self._limit = event.rate_limit_info or self._limit
        return self._result is not None or self.target in self._fired

    def outcome(self, finished: Finished, timeout: float) -> Outcome:
        """Running out of turns is an outcome. Any other end without an answer raises."""
        result, text, tokens = self._result, self._said, sum(self._tokens.values())
        if result:
            self._check(result)
            tokens = max(tokens, _total(result.usage))
            text = (result.result or text) if result.structured_output is None else json.dumps(result.structured_output)
        elif finished.timed_out:
            raise failures.timed_out(TITLE, timeout)
        elif self.target not in self._fired:
            said = finished.stderr or finished.stdout
            raise failures.call_failed(TITLE, said) if finished.code else failures.bad_output(TITLE, said)
        return Outcome(text, tuple(self._fired), tuple(self._tools), tokens)

    def _take_message(self, message: Message) -> None:
        self._tokens[message.id] = _total(message.usage)
        for block in [] if isinstance(message.content, str) else message.content:
            self._said = block.text or self._said
            if block.type == "tool_use":
                self._tools.append(block.name)
            if block.name == "Skill" and isinstance(block.input, ToolInput):
                name = self.names.get(str(block.input.skill).strip().removeprefix("/"))
                if name and name not in self._fired:
                    self._fired.append(name)

    def _check(self, result: _Event) -> None:
        said = result.result or " ".join(map(str, result.errors)) or result.subtype
        if result.api_error == "no_credential" or 401 in (result.api_error_status, result.error_status):
            raise failures.not_logged_in(TITLE, "Run `claude auth login`, then try again.")
        if not result.is_error or result.subtype == "error_max_turns":
            return
        if result.api_error == "usage_limit_reached" or self._limit.status == "rejected":
            raise failures.usage_limit(TITLE, self._limit.resets_at)
        if "structured_output" in result.subtype:
            raise failures.bad_output(TITLE, said)
        raise failures.call_failed(TITLE, said)


def _total(usage: Usage | None) -> int:
    return sum(filter(None, msgspec.structs.astuple(usage))) if usage else 0
