"""Turns Codex's rollout files into sessions, prompts, skill uses and totals."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from selftuned.agents import tally
from selftuned.agents.codex import rollout
from selftuned.agents.codex.meaning import shows_header, skill_name, typed_text, use_key
from selftuned.agents.codex.rollout import Entry
from selftuned.agents.jsonl import JsonlHistory
from selftuned.agents.patches import patched_paths
from selftuned.agents.records import Activity, Batch, Listing, Mode, Prompt, Session, Source, Use
from selftuned.agents.shell_reads import skill_access
from selftuned.base.clock import from_iso
from selftuned.base.text import digest

_INJECTED_SKILL = re.compile(r"<skill>\s*<name>(.*)</name>\s*<path>(.*)</path>")
_BARE_CWD = re.compile(r"<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)")
_READ_ERROR = re.compile(r"SKILL\.md.{0,20}: (?:No such file|Permission denied|Operation not permitted)")
_CALLS = frozenset({"function_call", "custom_tool_call", "local_shell_call"})
_REPORTED_AS_ITEMS = rollout.SHELL_TOOLS | {"apply_patch", "exec", "wait"}
_BARE_STEP = 0.001  # between records that have no time, to keep their order
_COPYING_SECONDS = 2


class Thread(Struct, omit_defaults=True):
    """What the earlier records of one file said."""

    id: str = ""
    session: str = ""  # a subagent's is its parent's, and empty if that is unknown
    started: float = 0.0
    now: float = 0.0
    cwd: str = ""
    paginated: bool = False
    first_ordinal: int = 0  # what comes before it is the parent's history
    inherits: bool = False  # an older fork, which starts with an unmarked copy of its parent
    turn: str | None = None
    root_turn: str | None = None
    turn_over: bool = False
    chain: str = ""  # what the next prompt's key is made from, which a copy has too
    total_tokens: int = 0
    activity: Activity | None = None
    names: dict[str, str] = {}  # by path, where the listed name is not the folder's
    used: list[str] = []  # keys of this turn's uses
    reading: dict[str, list[str]] = {}  # paths, by the call whose output is still to come

    @property
    def is_subagent(self) -> bool:
        return self.session != self.id

    @property
    def in_copy(self) -> bool:
        """Ids sort by time. Before turns had ids, a copy shows by having been written at once."""
        return self.inherits and (self.turn < self.id if self.turn else self.now - self.started < _COPYING_SECONDS)


class CodexHistory(JsonlHistory[Entry, Thread]):
    suffixes = (".jsonl", ".jsonl.zst")
    known_types = frozenset({"session_meta", "response_item", "event_msg", "turn_context"})
    record_type = Entry
    state_type = Thread

    def __init__(self, codex_home: Path, home: Path) -> None:
        super().__init__(codex_home / "sessions", codex_home / "archived_sessions")
        self.home = str(home)

    def source_at(self, path: str) -> Source | None:
        return super().source_at(path) if os.path.basename(path).startswith("rollout-") else None

    def visit(self, record: Entry, state: Thread, batch: Batch, source: Source) -> bool:
        state.now = from_iso(record.timestamp) if record.timestamp else state.now + _BARE_STEP
        entry = record.payload or record
        if record.type in ("session_meta", "") and entry.id:
            _open(entry, state, batch)
            return False
        if not state.id:  # the header is damaged, but the file's name ends with the same id
            _open(Entry(id=source.path.partition(".jsonl")[0][-36:]), state, batch)
        if state.session and record.ordinal >= state.first_ordinal:
            _Step(state, batch, self.home).take(record.type, entry, bare=record.payload is None)
        return entry.type in ("message", "user_message", "item_completed")

    def pause(self, state: Thread, batch: Batch) -> None:
        _report(state, batch)


def _open(meta: Entry, thread: Thread, batch: Batch) -> None:
    assert meta.id
    if thread.id:
        if meta.id != thread.id and not thread.activity:
            thread.chain, thread.inherits = meta.id, not thread.first_ordinal
        return
    thread.id = thread.chain = meta.id
    thread.session = _owner(meta, meta.id)
    thread.started, thread.cwd = thread.now, meta.cwd or ""
    thread.paginated = meta.history_mode == "paginated"
    thread.first_ordinal = meta.subagent_history_start_ordinal or 0
    if thread.cwd and not thread.is_subagent:
        batch.sessions.append(Session(thread.id, thread.cwd, thread.started))


def _owner(meta: Entry, own: str) -> str:
    match meta.source:
        case {"subagent": _} | {"internal": _} if meta.session_id and meta.session_id != own:
            return meta.session_id
        case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
            return parent
        case {"subagent": _} | {"internal": _}:
            return ""
    return own


def _report(thread: Thread, batch: Batch) -> None:
    if thread.activity and thread.activity.events:
        batch.activities.append(thread.activity)


class _Step(Struct, gc=False):
    """Applies one record to its thread."""

    thread: Thread
    batch: Batch
    home: str

    def take(self, kind: str, entry: Entry, bare: bool) -> None:
        thread = self.thread
        if entry.type == "task_started":
            self._start_turn(entry)
        elif kind == "turn_context":
            self._move_to(entry.cwd or thread.cwd)
        elif thread.is_subagent and thread.in_copy:
            return
        elif entry.type == "message":
            self._message(entry, bare)
        elif entry.type == "user_message":
            self._prompt(rollout.text_of(entry.message))
        elif entry.type == "item_completed" and entry.item and thread.paginated:
            self._item(entry.item, entry.turn_id)
        elif thread.activity:
            self._work(kind, entry, thread.activity)

    def _work(self, kind: str, entry: Entry, activity: Activity) -> None:
        thread = self.thread
        if entry.type in _CALLS:
            self._call(entry, activity)
        elif entry.type.endswith("_call_output"):
            self._output(entry, activity)
        elif entry.type == "web_search_call":
            tally.note_tool(activity, thread.now, "web_search")
        elif entry.info and entry.info.total_token_usage.total_tokens != thread.total_tokens:  # it may be repeated
            thread.total_tokens, last = entry.info.total_token_usage.total_tokens, entry.info.last_token_usage
            tally.note_tokens(activity, thread.now, last.input_tokens, last.output_tokens)
        elif entry.type in ("task_complete", "turn_aborted"):
            thread.turn_over = True
        elif kind == "compacted":
            tally.note_compaction(activity, thread.now)

    def _start_turn(self, event: Entry) -> None:
        thread = self.thread
        thread.turn, thread.root_turn, thread.turn_over = event.turn_id, event.root_turn_id, False
        thread.chain, thread.used = event.turn_id or thread.chain, []
        if thread.is_subagent and not thread.in_copy:
            self._begin(Activity(thread.session, thread.chain, thread.now, turn=thread.root_turn))

    def _move_to(self, cwd: str) -> None:
        thread = self.thread
        if not thread.cwd and not thread.is_subagent:
            self.batch.sessions.append(Session(thread.id, cwd, thread.started))
        thread.cwd = cwd

    def _begin(self, activity: Activity) -> None:
        _report(self.thread, self.batch)
        self.thread.activity, self.thread.reading = activity, {}

    def _message(self, message: Entry, bare: bool) -> None:
        thread = self.thread
        if message.role == "assistant":
            if thread.activity and not thread.turn_over:
                tally.note_answer(thread.activity, thread.now, rollout.text_of(message.content))
            return
        for text in rollout.texts_of(message.content):
            if injected := _INJECTED_SKILL.match(text):
                self._use(injected[1], injected[2], "read" if thread.is_subagent else "user", thread.turn)
            elif (entries := rollout.listing_in(text)) is not None:
                thread.names = {e.path: e.name for e in entries if e.path and e.name != tally.skill_folder_name(e.path)}
                if not thread.is_subagent:
                    self.batch.listings.append(Listing(thread.session, thread.now, entries))
            elif bare and (cwd := _BARE_CWD.match(text)):
                self._move_to(cwd[1])
        if bare and message.role == "user":
            self._prompt(rollout.text_of(message.content))

    def _prompt(self, sent: str) -> None:
        thread, text = self.thread, typed_text(sent)
        if not text or (thread.is_subagent and thread.turn):
            return
        key = thread.chain = digest(f"{thread.chain}\n{text}")
        if thread.is_subagent:
            self._begin(Activity(thread.session, key, thread.now))
            return
        self._move_to(thread.cwd)
        self.batch.prompts.append(Prompt(thread.session, key, thread.now, text, thread.turn, thread.in_copy))
        self._begin(Activity(thread.session, key, thread.now, key, thread.turn, thread.in_copy))
        if not thread.turn:
            thread.used, thread.turn_over = [], False

    def _item(self, item: Entry, turn: str | None) -> None:
        thread = self.thread
        if item.type == "UserMessage":
            self._prompt(rollout.text_of(item.content))
        elif item.type == "CommandExecution" and item.source != "user_shell":
            script = rollout.script_of(item.command)
            access = skill_access(script, unquote((item.cwd or "").removeprefix("file://")) or thread.cwd, self.home)
            self._count(item, turn, "shell", script, access.edits)
            if access.reads:
                thread.reading = {}
                self._loaded(access.reads, rollout.text_of(item.aggregated_output), item.exit_code, turn)
        elif item.type == "FileChange":
            paths = rollout.changed_paths(item)
            self._count(item, turn, "apply_patch", " ".join(paths), paths)
        elif item.type == "McpToolCall" and not (item.id or "").startswith("call_"):  # made from code mode
            self._count(item, turn, "mcp", "", [])

    def _count(self, item: Entry, turn: str | None, tool: str, target: str, edits: list[str]) -> None:
        """A command is recorded when it ends, which may be after its turn did."""
        thread = self.thread
        if thread.activity and turn == thread.turn:
            finished = thread.turn_over and thread.activity.finished
            tally.note_tool(thread.activity, thread.now, tool, target, edits)
            thread.activity.finished = finished
            if item.status in ("failed", "declined"):
                tally.note_error(thread.activity, thread.now)

    def _call(self, call: Entry, activity: Activity) -> None:
        thread, name = self.thread, call.name or call.type
        if name not in _REPORTED_AS_ITEMS:
            tally.note_tool(activity, thread.now, name)
            return
        if thread.paginated and not rollout.mentions_skill_file(call):
            return
        commands, patch = rollout.work_of(call)
        for script, workdir in commands:
            access = skill_access(script, os.path.join(thread.cwd, workdir), self.home)
            if access.reads:  # even when paginated, because a command that the sandbox stopped partway gets no item
                thread.reading.setdefault(call.call_id or "", []).extend(access.reads)
            if not thread.paginated:
                tally.note_tool(activity, thread.now, "shell", script, access.edits)
        if not thread.paginated and (paths := patched_paths(patch, thread.cwd)):
            tally.note_tool(activity, thread.now, "apply_patch", " ".join(paths), paths)

    def _output(self, result: Entry, activity: Activity) -> None:
        exit_code = None if self.thread.paginated else rollout.exit_code_of(result.output)
        if exit_code:
            tally.note_error(activity, self.thread.now)
        if paths := self.thread.reading.pop(result.call_id or "", None):
            self._loaded(paths, rollout.printed(result.output), exit_code, self.thread.turn)

    def _loaded(self, paths: list[str], output: str, exit_code: int | None, turn: str | None) -> None:
        if shows_header(output) or (exit_code == 0 and not _READ_ERROR.search(output)):
            for path in paths:
                name = self.thread.names.get(path) or skill_name(path, output if len(paths) == 1 else "")
                self._use(name, path, "read", turn)

    def _use(self, name: str, path: str, mode: Mode, turn: str | None) -> None:
        thread, activity = self.thread, self.thread.activity
        key = use_key(turn or thread.chain, path)
        if key in thread.used:
            return
        thread.used.append(key)
        use = Use(thread.session, key, thread.now, name, mode, path, copied=thread.in_copy)
        use.turn = thread.root_turn if thread.is_subagent else turn
        if activity and turn == thread.turn:
            use.prompt_key = activity.prompt_key
            tally.note_skill(activity, thread.now)
        self.batch.uses.append(use)
