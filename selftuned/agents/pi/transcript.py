"""Follows the entries of one session, for Pi and for OpenClaw.

Entries form a tree, but after a rewind the model speaks only once the user has. So whatever it does belongs to the
last prompt in the file, and the prompts of abandoned branches count like any other.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from msgspec import Struct

from selftuned.agents import tally
from selftuned.agents.host import Host
from selftuned.agents.pi.entries import LISTING_START, Block, Entry, Message, listed_skills, text_of
from selftuned.agents.pi.tools import files_edited, skills_read, target_of, use_key
from selftuned.agents.records import Activity, Batch, Listed, Listing, Mode, Prompt, Session, Use
from selftuned.base.clock import from_iso
from selftuned.base.text import digest

ENTRY_TYPES = frozenset({"session", "message", "compaction", "reset"})


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    text: str
    turn: str = ""  # an id that the hooks know too
    inlined: Listed | None = None  # a skill whose text came with it
    named: tuple[str, ...] = ()  # the `command_mark` of each skill that it may have told the model to read


class Turn(Struct):
    id: str
    activity: Activity
    named: tuple[str, ...] = ()
    loaded: list[str] = []
    reading: dict[str, list[str]] = {}  # skill files, by the id of a call that has no result yet
    run: str | None = None

    def takes(self, message: Message) -> bool:
        """OpenClaw also starts runs of its own, with no message before them. A turn is only the first run in it."""
        run = message.run.id if message.run else None
        self.run = self.run or run
        return run == self.run


class State(Struct):
    session: str = ""  # for a subagent, its parent's id
    cwd: str = ""
    started: float = 0.0
    forked: bool = False
    subagent: bool = False
    unattended: bool = False  # nothing in it follows from what a person typed
    announced: bool = False
    listed: bool = False
    names: dict[str, str] = {}  # by path, where the folder does not tell
    turn: Turn | None = None


def command_mark(name: str) -> str:
    """One value for every spelling of a skill's name. It is a digest because a prompt's words end up in the cursor."""
    return digest(name.lower().replace("_", "-").replace(" ", "-"))


def read_mode(name: str, named: tuple[str, ...]) -> Mode:
    return "user" if command_mark(name) in named else "read"


class Transcript(ABC):
    def __init__(self, host: Host) -> None:
        self.host = Host({"HOME": str(host.home)})  # it is sent to workers, which need nothing else

    @abstractmethod
    def request(self, message: Message) -> Request | None:
        """None if the user did not type it."""

    def visit(self, entry: Entry, state: State, batch: Batch) -> bool:
        """Add the entry to the batch, and say whether it was part of a conversation."""
        if entry.type not in ENTRY_TYPES:
            return False
        at, message = from_iso(entry.timestamp), entry.message
        if entry.type == "session":
            state.session, state.cwd, state.started = state.session or entry.id, entry.cwd, at
            state.forked = bool(entry.parent_session or entry.branched_from)
        elif entry.type in ("compaction", "reset") and state.turn:
            tally.note_compaction(state.turn.activity, at)
        if message is None or not state.session:
            return False
        if message.starts_turn:
            self._begin_turn(_prompt_key(entry, message), message, at, state, batch)
        elif message.role == "system":
            self._system(message, at, state, batch)
        elif message.role == "assistant" and state.turn and state.turn.takes(message):
            self._assistant(message, at, state, state.turn)
        elif message.role == "toolResult" and state.turn and state.turn.takes(message):
            self._result(message, at, state, state.turn, batch)
        return message.role in ("user", "assistant", "toolResult")

    def pause(self, state: State, batch: Batch) -> None:
        if state.turn and state.turn.activity.events:
            batch.activities.append(state.turn.activity)

    def offer(self, system_prompt: str, at: float, state: State, batch: Batch) -> None:
        """The session was shown the skills in this text from that time on."""
        entries = listed_skills(system_prompt, self.host)
        state.listed = True
        state.names = {
            skill.path: skill.name
            for skill in entries
            if skill.path and tally.skill_folder_name(skill.path) != skill.name
        }
        if not state.subagent:
            batch.listings.append(Listing(state.session, at, entries))

    def _system(self, message: Message, at: float, state: State, batch: Batch) -> None:
        """After the first, a system message holds only the sections that changed."""
        sections = message.sections or {}
        text = "\n".join([text_of(message.blocks()), *filter(None, sections.values())])
        if "skills" in sections or LISTING_START in text or not state.listed:
            self.offer(text, at, state, batch)

    def _begin_turn(self, key: str, message: Message, at: float, state: State, batch: Batch) -> None:
        self.pause(state, batch)
        state.turn = None
        if state.unattended:
            return
        copied = state.forked and at < state.started
        if state.subagent:
            state.turn = None if copied else Turn(key, Activity(state.session, key, at))
            return
        if (request := self.request(message)) is None:
            return
        if not state.announced:
            state.announced = True
            batch.sessions.append(Session(state.session, state.cwd, state.started))
        batch.prompts.append(Prompt(state.session, key, at, request.text, copied=copied))
        state.turn = Turn(request.turn or key, Activity(state.session, key, at, key, copied=copied), request.named)
        if (skill := request.inlined) and skill.path:
            _load(
                Use(state.session, use_key(state.turn.id, skill.path), at, skill.name, "user", skill.path),
                state.turn,
                batch,
            )

    def _assistant(self, message: Message, at: float, state: State, turn: Turn) -> None:
        blocks = message.blocks()
        if message.usage:
            tally.note_tokens(turn.activity, at, *message.usage.tokens)
        if message.stop_reason not in ("error", "aborted") and (text := text_of(blocks)):
            tally.note_answer(turn.activity, at, text)
        for block in blocks:
            if block.type == "toolCall" and (paths := self._call(block, at, state, turn)):
                turn.reading[block.id] = paths

    def _call(self, call: Block, at: float, state: State, turn: Turn) -> list[str]:
        """Count the call, and return the skill files that it reads."""
        tally.note_tool(turn.activity, at, call.name, target_of(call), files_edited(call, state.cwd, self.host))
        return skills_read(call, state.cwd, self.host, state.names)

    def _result(self, message: Message, at: float, state: State, turn: Turn, batch: Batch) -> None:
        paths = turn.reading.pop(message.tool_call_id or "", [])
        if message.is_error:
            tally.note_error(turn.activity, at)
            paths = []
        for call in message.nested_calls.calls if message.nested_calls else ():
            read = self._call(call, at, state, turn)
            paths += read if call.status == "ok" else []
        for path in paths:
            name = state.names.get(path) or tally.skill_folder_name(path) or ""
            key = use_key(turn.run or turn.id, path)
            _load(Use(state.session, key, at, name, read_mode(name, turn.named), path), turn, batch)


def _prompt_key(entry: Entry, message: Message) -> str:
    """Pi's ids are too short to be unique alone. OpenClaw gives an entry a new one when it rewrites a transcript."""
    if message.idempotency_key:
        return f"{message.idempotency_key}@{message.timestamp}"
    return f"{entry.id}@{entry.timestamp}"


def _load(use: Use, turn: Turn, batch: Batch) -> None:
    if use.path and use.path not in turn.loaded:
        turn.loaded.append(use.path)
        use.prompt_key, use.copied = turn.activity.prompt_key, turn.activity.copied
        batch.uses.append(use)
        tally.note_skill(turn.activity, use.at)
