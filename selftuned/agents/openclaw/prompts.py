"""Tells what a person typed from what OpenClaw wrapped around it, or wrote itself."""

import re

from selftuned.agents.pi.entries import Message, text_of
from selftuned.agents.pi.transcript import Request, Transcript, command_mark

_MACHINE = (
    "[cron:",
    "[OpenClaw ",
    "[Subagent ",
    "[Inter-session message]",
    "[System Message]",
    "[Queued announce messages",
    "Read HEARTBEAT.md if it exists",
    "Pre-compaction memory flush",
    "A new session was started via /new or /reset",
    "A scheduled reminder has been triggered",
    "An async command you ran earlier has completed",
)
# Context may come before or after the person's words. Chat messages of other people are in it.
_CONTEXT = re.compile(
    r"""
    ^<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)
    | ^(?:Context:\n)?<active_memory_plugin>.*?(?:</active_memory_plugin>|\Z)
    | ^(?:Context:\ ⟦openclaw:ctx⟧|Untrusted\ context\ \(metadata).*
    | ^[^\n]{1,100}(?:\(untrusted[^\n)]{0,60}\):|⟦openclaw:ctx⟧)\n(?:```json\n.*?(?:\n```|\Z)|.*?(?:\n\n|\Z))
    | ^\[message_id:[^\n\]]{1,200}\]$
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_PREFIXES = re.compile(
    r"""
    (?:\s*+(?:
        System(?:\ \(untrusted\))?:\ \[\d{4}-[^\n]*+
        | \[(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Telegram|WhatsApp|Discord|Slack|Signal|iMessage|WebChat|Matrix|Teams)
            \ [^\n\]]{0,200}?\d{4}-\d\d-\d\d[\ T]\d\d:\d\d[^\n\]]{0,40}\]
        | Use\ the\ following\ explicitly\ referenced\ skills[^\n]*+(?:\n-\ [^\n]*+)++\n\nUser\ request:
    ))*
    """,
    re.VERBOSE,
)
_BUILT_IN = re.compile(
    r"""
    /(?:acp|activation|agents|allowlist|approve|bash|btw|codex|commands|compact|config|context|dashboard|debug
    |diagnostics|dreaming|elev|elevated|exec|export|export-session|export-trajectory|fast|goal|help|id|learn|login|loop
    |mcp|models?|name|new|openclaw|pair|plugins?|queue|reason|reasoning|reset|restart|send|session|side|status|steer
    |stop|subagents|t|tasks|tell|think|thinking|tools|trace|trajectory|tts|update|usage|v|verbose|voice|whoami)
    (?![^\s:@])
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FRESH_START = re.compile(r"\A/(?:new|reset)\s+")  # what follows it goes to the model
_OLD_COMMAND = re.compile(r'Use the "([^"\n]+)" skill for this request\.(?:\s+User input:\n(.*))?', re.DOTALL)
_COMMAND = re.compile(r"/(?:skill\s+)?([\w-]+)")
_REFERENCE = re.compile(r"(?<!\\)\$(?![A-Z0-9_]+(?![\w-]))([\w-]+)")  # $HOME is a shell variable


def typed_request(stored: str) -> Request | None:
    text = _CONTEXT.sub("", stored)
    text = _PREFIXES.sub("", text, count=1).strip()
    text = _FRESH_START.sub("", text)
    if not text or text.startswith(_MACHINE) or _BUILT_IN.match(text):
        return None
    if old := _OLD_COMMAND.fullmatch(text):
        text = f"/skill {old[1]} {old[2] or ''}".rstrip()
    command = _COMMAND.match(text)
    names = [command[1]] if command else _REFERENCE.findall(text)
    return Request(text, named=tuple(map(command_mark, dict.fromkeys(names))))


def is_subagent(session_key: str) -> bool:
    return ":subagent:" in f":{session_key}"


def is_unattended(session_key: str) -> bool:
    """Whether a schedule or a webhook runs the session, so that nobody types in it."""
    return not {"cron", "hook", "heartbeat"}.isdisjoint(re.sub("^agent:[^:]*:", "", session_key).split(":"))


class OpenClawTranscript(Transcript):
    def request(self, message: Message) -> Request | None:
        if message.provenance and message.provenance.kind != "external_user":
            return None
        return typed_request(text_of(message.blocks()))
