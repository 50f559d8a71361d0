"""Reads one conversation in a Cline session's folder: the user's own, or a subagent's beside it."""

from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from selftuned.agents import tally
from selftuned.agents.cline.documents import read_document
from selftuned.agents.cline.messages import Call, edited_paths, loaded_skill, skill_reads, skill_use, typed_text
from selftuned.agents.failures import unknown_format
from selftuned.agents.jsonl import decode_leniently
from selftuned.agents.records import Activity, Batch, Prompt, Session

SUFFIX = ".messages.json"
_WRAPPERS = ("<user_input", "<task>")  # the second is in a resumed task, which is read from its own folder
_COMPACTIONS = ("compaction", "compaction_summary", "auto_compaction", "manual_compaction")
_REPORTING_TOOLS = ("read_files", "run_commands", "editor", "apply_patch", "search_codebase", "fetch_web_content")


class _Manifest(msgspec.Struct):
    cwd: str
    started_at: datetime


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: object = None
    tool_use_id: str = ""
    content: msgspec.Raw = msgspec.Raw(b"null")
    is_error: bool | None = None


class _Outcome(msgspec.Struct):
    query: str = ""
    success: bool = True


class _Metrics(msgspec.Struct, rename="camel"):
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0


class _Metadata(msgspec.Struct):
    kind: object = None


class _Message(msgspec.Struct):
    id: str
    role: str
    content: list[_Block] | str
    ts: float | None = None
    metrics: _Metrics | None = None
    metadata: _Metadata | None = None


class _Origin(msgspec.Struct):
    mode: str = "user"


class _Conversation(msgspec.Struct):
    version: Literal[1]
    messages: list[msgspec.Raw]
    origin: _Origin = msgspec.field(default_factory=_Origin)


_MANIFEST = msgspec.json.Decoder(_Manifest)
_CONVERSATION = msgspec.json.Decoder(_Conversation)
_MESSAGE = msgspec.json.Decoder(_Message)
_RESULT: msgspec.json.Decoder[str | _Outcome | list[_Outcome]] = msgspec.json.Decoder(str | _Outcome | list[_Outcome])


def manifest_of(folder: Path) -> Path:
    return folder / f"{folder.name}.json"


def read_conversation(path: Path, cursor: bytes, home: str) -> Batch:
    """The cursor is the place and id of the last prompt, whose turn is read again."""
    manifest = read_document(manifest_of(path.parent), _MANIFEST)
    conversation = read_document(path, _CONVERSATION)
    session = Session(path.parent.name, manifest.cwd, manifest.started_at.timestamp())
    turns = _Turns(session, home, subagent=path.name != session.id + SUFFIX)
    start = _resume(conversation.messages, cursor)
    for index, raw in enumerate(conversation.messages[start:], start):
        if message := _decoded(raw):
            turns.visit(index, message)
        else:
            turns.batch.damaged += 1
    # What Cline imported from another agent has no typed prompt of its own, and is read from that agent's records.
    if len(conversation.messages) > 1 and not turns.understood and conversation.origin.mode == "user":
        raise unknown_format(f"none of its {len(conversation.messages)} messages is a prompt")
    return turns.batch


def _resume(messages: list[msgspec.Raw], cursor: bytes) -> int:
    place, _, name = cursor.decode().partition(" ")
    message = _decoded(messages[int(place)]) if place.isdigit() and int(place) < len(messages) else None
    return int(place) if message and message.id == name else 0


def _decoded(raw: msgspec.Raw) -> _Message | None:
    try:
        return decode_leniently(_MESSAGE, bytes(raw))
    except (ValueError, RecursionError):
        return None


class _Turns:
    def __init__(self, session: Session, home: str, subagent: bool) -> None:
        self.home = home
        self.session = session
        self.subagent = subagent
        self.batch = Batch(sessions=[] if subagent else [session])
        self.at = session.at
        self.prompt: Prompt | None = None
        self.activity: Activity | None = None
        self.calls: dict[str, Call] = {}
        self.used: set[str] = set()
        self.understood = subagent

    def visit(self, index: int, message: _Message) -> None:
        self.at = message.ts / 1000 if message.ts else self.at
        blocks = [_Block("text", message.content)] if isinstance(message.content, str) else message.content
        if message.metadata and message.metadata.kind in _COMPACTIONS:
            if self.activity:
                tally.note_compaction(self.activity, self.at)
        elif message.role == "user":
            self._hear(index, message, blocks)
        elif message.role == "assistant" and self.activity:
            self._follow(self.activity, message, blocks)

    def _hear(self, index: int, message: _Message, blocks: list[_Block]) -> None:
        for block in blocks:
            self.understood |= block.text.startswith(_WRAPPERS)
            if self.activity and (call := self.calls.pop(block.tool_use_id, None)):
                self._result(self.activity, f"{message.id}:{call.id}", call, block)
        if self.subagent:
            if not self.activity:
                self._begin(Activity(self.session.id, message.id, self.at))
        elif text := next(filter(None, [typed_text(block.text) for block in blocks]), None):
            # A fork keeps the ids and times of the messages that it copies.
            copied = self.at < self.session.at
            self.prompt = Prompt(self.session.id, message.id, self.at, text, message.id, copied)
            self.batch.prompts.append(self.prompt)
            self.batch.cursor = f"{index} {message.id}".encode()
            self._begin(Activity(self.session.id, message.id, self.at, message.id, message.id, copied))

    def _begin(self, activity: Activity) -> None:
        self.activity, self.calls = activity, {}
        self.batch.activities.append(activity)

    def _follow(self, activity: Activity, message: _Message, blocks: list[_Block]) -> None:
        if message.metrics:
            tally.note_tokens(activity, self.at, message.metrics.input_tokens, message.metrics.output_tokens)
        if answer := "\n".join([block.text for block in blocks if block.type == "text"]):
            tally.note_answer(activity, self.at, answer)
        for call in [Call(block.id, block.name, block.input) for block in blocks if block.type == "tool_use"]:
            target = next(iter(call.texts()), "")
            if call.name == "submit_and_exit":
                tally.note_answer(activity, self.at, target)
            else:
                self.calls[call.id] = call
                tally.note_tool(activity, self.at, call.name, target, edited_paths(call, self.session.cwd, self.home))

    def _result(self, activity: Activity, key: str, call: Call, block: _Block) -> None:
        text, failed = _outcome(call, block)
        name = loaded_skill(text) if call.name == "skills" else None
        if block.is_error or failed or (call.name == "skills" and not name):
            tally.note_error(activity, self.at)
        if block.is_error:
            return
        if name:
            uses = [skill_use(self.session.id, key, self.at, name, self.prompt)]
        else:
            uses = skill_reads(self.session.id, key, self.at, call, failed, self.session.cwd, self.home)
        for use in uses:
            use.prompt_key, use.turn, use.copied = activity.prompt_key, activity.turn, activity.copied
            tally.note_skill(activity, self.at)
            if use.key not in self.used:
                self.used.add(use.key)
                self.batch.uses.append(use)


def _outcome(call: Call, block: _Block) -> tuple[str, list[str]]:
    """The result's text, and the parts of the call that failed. A single part's outcome is JSON inside a string."""
    if call.name != "skills" and call.name not in _REPORTING_TOOLS:
        return "", []
    try:
        result = decode_leniently(_RESULT, bytes(block.content))
        if isinstance(result, str) and result.startswith(("{", "[")):
            result = decode_leniently(_RESULT, result.encode())
    except (ValueError, RecursionError):
        return "", []
    if isinstance(result, str):
        return result, []
    return "", [part.query for part in (result if isinstance(result, list) else [result]) if not part.success]
