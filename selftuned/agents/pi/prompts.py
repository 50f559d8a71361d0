"""Recovers what the user typed from the message that Pi made of it."""

import re

from selftuned.agents.pi.entries import Message, text_of
from selftuned.agents.pi.transcript import Request, Transcript
from selftuned.agents.records import Listed
from selftuned.base.text import digest

_SKILL = re.compile(r'<skill name="([^"\n]+)" location="([^"\n]+)">\n.*?\n</skill>(?:\n\n(.*))?', re.DOTALL)
_ATTACHED = re.compile(r'<file name="([^"\n]+)">.*?</file>\n?', re.DOTALL)


def typed_request(stored: str, sent: object = None) -> Request | None:
    """`/skill:name` and `@file` are stored as the files' text. `sent` is the message's own timestamp."""
    turn = digest(f"{sent} {stored}")
    if skill := _SKILL.fullmatch(stored):
        return Request(f"/skill:{skill[1]} {skill[3] or ''}".rstrip(), turn, Listed(skill[1], path=skill[2]))
    files, start = "", 0
    while attached := _ATTACHED.match(stored, start):
        files, start = f"{files}@{attached[1]} ", attached.end()
    text = files + stored[start:]
    return Request(text, turn) if text.strip() else None


class PiTranscript(Transcript):
    def request(self, message: Message) -> Request | None:
        return typed_request(text_of(message.blocks()), message.timestamp)
