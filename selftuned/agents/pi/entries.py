"""The entries of a session in Pi's format, with only the fields that selftune needs."""

import html
import re

import msgspec
from msgspec import Raw, Struct, field

from selftuned.agents.host import Host
from selftuned.agents.jsonl import decode_leniently
from selftuned.agents.records import Listed

LISTING_START = "<available_skills>"
_LISTED = re.compile(
    r"<skill>\s*<name>([^<]*)</name>\s*(?:<description>([^<]*)</description>\s*)?<location>([^<]*)</location>"
)


class Arguments(Struct):
    """A model may give any value here, and an extension's tool may use the same names for other things."""

    path: object = None
    file_path: object = None
    command: object = None
    workdir: object = None
    input: object = None


class Block(Struct):
    """A part of a message, or a call that one tool made to another."""

    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: Arguments | str | list[object] | None = None
    status: str = ""


class Usage(Struct, rename="camel"):
    input: int | None = 0
    output: int | None = 0
    cache_read: int | None = 0
    cache_write: int | None = 0

    @property
    def tokens(self) -> tuple[int, int]:
        """In, cached ones included, and out."""
        return (self.input or 0) + (self.cache_read or 0) + (self.cache_write or 0), self.output or 0


class _NestedCalls(Struct):
    calls: list[Block] = []


class _Provenance(Struct):
    kind: str = ""


class _Run(Struct):
    id: str | None = field(default=None, name="runId")


class Message(Struct, rename="camel"):
    role: str
    content: Raw = Raw(b'""')  # left undecoded, since most of it is tool output
    timestamp: float | str | None = None
    usage: Usage | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str | None = None
    is_error: bool | None = False
    nested_calls: _NestedCalls | None = None
    sections: dict[str, str | None] | None = None
    # OpenClaw adds these.
    provenance: _Provenance | None = None
    idempotency_key: str | None = None
    exclude_from_context: bool | None = False
    run: _Run | None = field(default=None, name="__openclaw")

    @property
    def starts_turn(self) -> bool:
        """Not so a command such as `/status`, which may be typed while the model works."""
        return self.role == "user" and not self.exclude_from_context

    def blocks(self) -> list[Block]:
        content = decode_leniently(_CONTENT, bytes(self.content))
        return [Block("text", content)] if isinstance(content, str) else content or []


class Entry(Struct, rename="camel"):
    type: str
    id: str = ""  # the first version of the format has one only in the header
    timestamp: str = ""
    message: Message | None = None
    cwd: str = ""
    parent_session: str | None = None
    branched_from: str | None = None  # the older name of `parentSession`


_CONTENT: msgspec.json.Decoder[str | list[Block] | None] = msgspec.json.Decoder(str | list[Block] | None)


def text_of(blocks: list[Block]) -> str:
    return "\n".join([block.text for block in blocks if block.type == "text"])


def listed_skills(system_prompt: str, host: Host) -> tuple[Listed, ...]:
    return tuple(
        Listed(html.unescape(name), html.unescape(description) or None, str(host.expand(html.unescape(location))))
        for name, description, location in _LISTED.findall(system_prompt)
    )
