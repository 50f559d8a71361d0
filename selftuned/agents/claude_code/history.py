"""Reads Claude Code's transcripts: one file for each session, and one for each subagent."""

import math
import os
import re

import msgspec

from selftuned.agents import tally
from selftuned.agents.claude_code.listing import read_listing
from selftuned.agents.claude_code.prompts import expanded_command, slash_name, typed_text
from selftuned.agents.claude_code.transcript import EDITING_TOOLS, Attachment, Block, Message, Origin, Record, ToolInput
from selftuned.agents.jsonl import JsonlHistory
from selftuned.agents.records import Activity, Batch, Listing, Mode, Prompt, Session, Source, Use

_BODY = re.compile(r"Base (?:directory for this skill|Path): (.+)")
_TYPED_ORIGINS = (None, "human", "sdk")
_NO_INPUT = ToolInput()


class State(msgspec.Struct):
    activity: Activity | None = None
    session: str = ""
    message: str | None = None  # whose usage has been counted: each of its blocks repeats it
    output_tokens: int = 0
    local_turn: str | None = None  # the last turn that the program handled without the model
    called: dict[str, Use] = {}  # loads that wait for their result
    loaded: list[Use] = []  # loads that wait for their body, which names the folder


class ClaudeHistory(JsonlHistory[Record, State]):
    known_types = frozenset({"user", "assistant"})
    record_type = Record
    state_type = State

    def source_at(self, path: str) -> Source | None:
        is_subagent = os.path.basename(path).startswith("agent-")
        source = super().source_at(path) if is_subagent or "/subagents/" not in path else None
        # The names are random. In the order of time, the rows that a report reads lie together.
        return source and msgspec.structs.replace(source, order=math.inf if is_subagent else source.modified)

    def visit(self, record: Record, state: State, batch: Batch, source: Source) -> bool:
        kind, message = record.type, record.message
        if isinstance(message, Message) and record.timestamp:
            if kind == "assistant":
                _visit_assistant(record, message, record.timestamp.timestamp(), state, batch)
            elif kind != "user":
                return False
            elif isinstance(blocks := message.content, list) and blocks and blocks[0].type == "tool_result":
                for block in blocks:
                    if block.is_error or state.called:
                        _visit_result(block, record.timestamp.timestamp(), state, batch)
            else:
                _visit_user(record, _texts(blocks), record.timestamp.timestamp(), state, batch)
            return True
        if kind in self.known_types:
            batch.damaged += 1
        elif record.attachment and record.timestamp and not record.is_sidechain:
            _visit_attachment(record, record.attachment, record.timestamp.timestamp(), state, batch)
        elif record.subtype == "compact_boundary" and state.activity:
            tally.note_compaction(state.activity, state.activity.ended_at)
        return kind == "summary"  # older versions wrote files that hold nothing else

    def pause(self, state: State, batch: Batch) -> None:
        if state.activity and state.activity.events:
            batch.activities.append(state.activity)


def _texts(content: str | list[Block]) -> list[str]:
    return [content] if isinstance(content, str) else [block.text for block in content if block.text]


def _is_human(origin: Origin | str | None) -> bool:
    return not isinstance(origin, Origin) or origin.kind == "human"


def _begin(record: Record, at: float, state: State, batch: Batch) -> Activity:
    """Start the totals of a prompt, or of a subagent."""
    if state.activity and state.activity.events:
        batch.activities.append(state.activity)
    if record.session_id != state.session:
        state.session = record.session_id
        headless = record.entrypoint == "sdk-cli"
        batch.sessions.append(Session(record.session_id, record.cwd, at, not record.is_sidechain, headless))
    turn = record.turn_prompt_id or record.prompt_id
    copied = bool(record.forked_from) or turn != record.prompt_id
    key = record.uuid or f"{record.session_id}:{at}"
    state.activity = Activity(record.session_id, key, at, turn=turn, copied=copied)
    return state.activity


def _add_prompt(activity: Activity, text: str, state: State, batch: Batch) -> None:
    activity.prompt_key = activity.key
    state.loaded = []
    batch.prompts.append(Prompt(activity.session, activity.key, activity.at, text, activity.turn, activity.copied))


def _use(activity: Activity, key: str, at: float, name: str, mode: Mode, path: str | None = None) -> Use:
    return Use(activity.session, key, at, name, mode, path, activity.prompt_key, activity.turn, activity.copied)


def _add_use(use: Use, activity: Activity, state: State, batch: Batch) -> None:
    batch.uses.append(use)
    if use.mode != "read":
        state.loaded.append(use)
        tally.note_skill(activity, use.at)


def _visit_user(record: Record, texts: list[str], at: float, state: State, batch: Batch) -> None:
    if state.loaded and texts and (body := _BODY.match(texts[0])):
        _name_folder(body[1].strip().rstrip("/"), state, batch)
    elif record.is_sidechain:
        if state.activity is None:
            _begin(record, at, state, batch)
    elif record.is_meta:
        if texts and texts[0].startswith("<local-command-caveat>"):
            state.local_turn = record.prompt_id
    elif record.is_compact_summary or record.turn_origin not in _TYPED_ORIGINS:
        return
    elif _is_human(record.origin) and (text := "\n".join(filter(None, map(typed_text, texts)))):
        name = next(filter(None, map(expanded_command, texts)), None)
        if any(use.name == name and use.mode == "model" for use in state.loaded):
            return  # older versions echo the model's call as if it had been typed
        activity = _begin(record, at, state, batch)
        _add_prompt(activity, text, state, batch)
        if state.local_turn and state.local_turn == record.prompt_id:
            name = name or slash_name(text)  # a skill with `context: fork`, whose body goes to a subagent
        if name:
            _add_use(_use(activity, activity.key, at, name, "user"), activity, state, batch)


def _name_folder(folder: str, state: State, batch: Batch) -> None:
    """A load is reported as soon as it succeeds, and again here if a read ended in between."""
    name = os.path.basename(folder)
    use = next((use for use in state.loaded if use.name.rpartition(":")[2] == name), state.loaded[-1])
    state.loaded.remove(use)
    use.path = f"{folder}/SKILL.md"
    if not any(other is use for other in reversed(batch.uses)):
        batch.uses.append(use)


def _visit_assistant(record: Record, message: Message, at: float, state: State, batch: Batch) -> None:
    activity = state.activity or _begin(record, at, state, batch)
    if state.loaded and (message.id != state.message or message.id is None):
        state.loaded = []  # a command, or a forked skill, has no body here
    if record.is_api_error_message:
        tally.note_error(activity, at)
        return
    if usage := message.usage:
        output = usage.output_tokens or 0
        if message.id != state.message or message.id is None:
            cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
            tally.note_tokens(activity, at, (usage.input_tokens or 0) + cached, output)
            state.message, state.output_tokens = message.id, output
        elif output > state.output_tokens:
            tally.note_tokens(activity, at, 0, output - state.output_tokens)
            state.output_tokens = output
    for block in [Block("text", message.content)] if isinstance(message.content, str) else message.content:
        if block.type == "tool_use":
            _visit_call(record, block, at, activity, state)
        elif block.text and block.text != "No response requested.":
            tally.note_answer(activity, at, block.text)


def _visit_call(record: Record, block: Block, at: float, activity: Activity, state: State) -> None:
    given = block.input if isinstance(block.input, ToolInput) else _NO_INPUT
    target = str(given.file_path or given.skill or given.command or "")
    edits: tuple[str, ...] = ()
    if target.endswith("SKILL.md") and given.file_path:
        path = os.path.normpath(os.path.join(record.cwd, target))
        if block.name in EDITING_TOOLS:
            edits = (path,)
        elif block.name == "Read" and (name := tally.skill_folder_name(path)):
            state.called[block.id] = _use(activity, block.id, at, name, "read", path)
    elif block.name in ("Skill", "SlashCommand") and (words := target.removeprefix("/").split()):
        state.called[block.id] = _use(activity, block.id, at, words[0], "model")
    tally.note_tool(activity, at, block.name, target, edits)


def _visit_result(block: Block, at: float, state: State, batch: Batch) -> None:
    use = state.called.pop(block.tool_use_id, None)
    if state.activity and block.is_error:
        tally.note_error(state.activity, at)
    elif state.activity and use:
        _add_use(use, state.activity, state, batch)


def _visit_attachment(record: Record, attachment: Attachment, at: float, state: State, batch: Batch) -> None:
    running = state.activity
    if attachment.type == "skill_listing" and isinstance(attachment.content, str):
        if running and running.output_tokens == 0 and not running.tools and not running.finished:
            at = min(at, running.at)  # it is written after the prompt that it is sent with
        entries = read_listing(attachment.content, attachment.names)
        batch.listings.append(Listing(record.session_id, at, entries, complete=bool(attachment.is_initial)))
    elif attachment.type == "queued_command" and attachment.command_mode == "prompt" and not attachment.is_meta:
        texts = _texts(msgspec.convert(attachment.prompt, str | list[Block]))
        if _is_human(attachment.origin) and (text := "\n".join(filter(None, map(typed_text, texts)))):
            activity = _begin(record, at, state, batch)
            if running:
                activity.turn, activity.copied = running.turn, running.copied
            _add_prompt(activity, text, state, batch)
