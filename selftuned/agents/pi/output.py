"""Follows what `pi --mode json` prints. Pi exits with 0 after an API error, so the messages are the verdict."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from selftuned.agents import failures
from selftuned.agents.host import Host
from selftuned.agents.jsonl import decode_leniently
from selftuned.agents.pi.entries import Entry, Message, text_of
from selftuned.agents.pi.tools import skills_read
from selftuned.agents.protocol import Outcome

TITLE = "Pi"
_EVENT = msgspec.json.Decoder(Entry)
_REFUSED = re.compile(r"\b401\b|unauthori[sz]ed|authentication|api[ _-]key|/login|oauth", re.IGNORECASE)
_LIMITED = re.compile(r"\b(?:402|429)\b|(?:usage|rate)[ _]limit|quota|credit balance|extra usage", re.IGNORECASE)


@dataclass
class Output:
    host: Host
    cwd: Path
    staged: dict[str, str]  # skills' names by path
    fired: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    tokens: int = 0
    turns: int = 0
    last: Message | None = None

    def take(self, line: str) -> None:
        try:
            message = decode_leniently(_EVENT, line.encode()).message if '"message_end"' in line[:30] else None
            blocks = message.blocks() if message and message.role == "assistant" else None
        except msgspec.DecodeError:
            return
        if message is None or blocks is None:
            return
        self.last = message
        self.tokens += sum(message.usage.tokens) if message.usage else 0
        if self.error:
            return
        self.turns += 1
        for call in [block for block in blocks if block.type == "toolCall"]:
            self.tools.append(call.name)
            self.fired += [
                self.staged[path] for path in skills_read(call, str(self.cwd), self.host) if path in self.staged
            ]

    @property
    def error(self) -> str:
        failed = self.last and self.last.stop_reason in ("error", "aborted")
        return (self.last.error_message or "the request was cut off") if self.last and failed else ""

    @property
    def answered(self) -> bool:
        return bool(self.last and self.last.stop_reason == "stop" and self.outcome().text.strip())

    def outcome(self) -> Outcome:
        text = text_of(self.last.blocks()) if self.last else ""
        return Outcome(text, tuple(dict.fromkeys(self.fired)), tuple(self.tools), self.tokens)


def failure_from(said: str) -> failures.ModelError:
    if _LIMITED.search(said):
        return failures.usage_limit(TITLE)
    if _REFUSED.search(said):
        return failures.not_logged_in(TITLE, "Run `pi` and type /login.")
    return failures.call_failed(TITLE, said)
