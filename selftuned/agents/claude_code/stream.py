"""Reads the events of `claude -p --output-format stream-json`, and turns its failures into ours."""

import contextlib
import json
from collections.abc import Iterator, Mapping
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
    rate_limit_info: _RateLimit | None = None
    usage: Usage | None = None


_DECODER = msgspec.json.Decoder(_Event)


@dataclass
class _Seen:
    names: Mapping[str, str]
    fired: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    tokens: dict[str | None, int] = field(default_factory=dict)  # by message, since each of its blocks repeats them
    said: str = ""

    def take(self, message: Message) -> None:
        self.tokens[message.id] = _total(message.usage)
        for block in [] if isinstance(message.content, str) else message.content:
            self.said = block.text or self.said
            if block.type == "tool_use":
                self.tools.append(block.name)
            if block.name == "Skill" and isinstance(block.input, ToolInput):
                name = self.names.get(str(block.input.skill).strip().removeprefix("/"))
                if name and name not in self.fired:
                    self.fired.append(name)


def read_outcome(finished: Finished, names: Mapping[str, str], timeout: float) -> Outcome:
    """`names` maps what the model may ask for to the staged skills. Running out of turns is no failure."""
    seen, result, limit = _Seen(names), None, _RateLimit()
    for event in _events(finished.stdout):
        if event.type == "assistant" and isinstance(event.message, Message):
            seen.take(event.message)
        result = event if event.type == "result" else result
        limit = event.rate_limit_info or limit
    if result is None:
        if finished.timed_out:
            raise failures.timed_out(TITLE, timeout)
        said = finished.stderr or finished.stdout
        raise failures.call_failed(TITLE, said) if finished.code else failures.bad_output(TITLE, said)
    if result.is_error and result.subtype != "error_max_turns":
        raise _failure(result, limit)
    text = (result.result or seen.said) if result.structured_output is None else json.dumps(result.structured_output)
    return Outcome(text, tuple(seen.fired), tuple(seen.tools), max(sum(seen.tokens.values()), _total(result.usage)))


def _events(output: str) -> Iterator[_Event]:
    for line in output.encode().splitlines():
        with contextlib.suppress(ValueError, RecursionError):
            yield decode_leniently(_DECODER, line)


def _failure(result: _Event, limit: _RateLimit) -> failures.ModelError:
    if result.api_error == "no_credential" or result.api_error_status == 401:
        return failures.not_logged_in(TITLE, "Run `claude auth login`, then try again.")
    if result.api_error == "usage_limit_reached" or (result.api_error_status == 429 and limit.status == "rejected"):
        return failures.usage_limit(TITLE, limit.resets_at)
    said = result.result or " ".join(map(str, result.errors)) or result.subtype
    return (failures.bad_output if "structured_output" in result.subtype else failures.call_failed)(TITLE, said)


def _total(usage: Usage | None) -> int:
    return sum(filter(None, msgspec.structs.astuple(usage))) if usage else 0
