"""What an adapter provides. Everything above this package sees these types, and never an agent's name."""

import json
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from selftuned.agents.records import Batch, HookEvent, Source
from selftuned.base.files import FileChange

REPLAY_TURNS = 3  # an agent often looks around before it picks a skill


class History(Protocol):
    """Reads the agent's own records. It is sent to a worker process, so it pickles and imports little."""

    def folders(self) -> list[Path]:
        """Where the records are, or will be. A folder is watched with all below it, a file with its `-wal`."""

    def sources(self) -> Iterable[Source]:
        """Every source, at the cost of one `stat` each."""

    def source_at(self, path: str) -> Source | None:
        """The source that a changed file belongs to, if any."""

    def read(self, source: Source, cursor: bytes) -> Batch:
        """What follows the cursor (empty at first). Raises `unknown_format` rather than find nothing in it."""


Scope = Literal["user", "project", "plugin", "bundled"]
Fate = Literal[
    "shown",  # with its whole description
    "cut",  # the listing holds only the start of the description
    "dropped",  # the listing's budget left the name alone
    "left_out",  # the listing's budget left nothing
    "names_only",  # this agent, as it is set up, shows no description for it
    "shadowed",  # another skill with the same name wins
    "manual_only",
    "conditional",  # offered only after some event, or in a trusted project
    "disabled",
    "broken",  # the agent cannot read the header, so it drops the skill or misreads the description
]


@dataclass(frozen=True)
class SkillView:
    """One SKILL.md as one agent reads it, before precedence and the listing's budget."""

    name: str
    path: Path  # as found, links unresolved
    scope: Scope
    description: str
    project: Path | None = None  # offered only to sessions in or below this folder
    fate: Fate = "shown"
    note: str = ""  # for any other fate: the cause, then the remedy
    aliases: tuple[str, ...] = ()  # other names that load it
    suffix: str = ""  # what the agent appends to the description in its listing
    rank: int = 0  # among skills with one name, the lowest wins


@dataclass(frozen=True)
class Shown:
    """What the model gets to see of one skill."""

    view: SkillView
    fate: Fate
    text: str | None  # None: not in the listing. Empty: the name alone
    note: str = ""


class SkillRules(Protocol):
    def find(self, cwd: Path | None) -> list[SkillView]:
        """With None, the skills that every session has. With a folder, only those that a session there adds."""

    def show(self, views: Sequence[SkillView]) -> list[Shown]:
        """Apply precedence and the listing's budget to one session's skills: one result for each view."""

    def budget(self) -> int | None:
        """The characters that the listing has for the user's skills, if it has a limit."""


@dataclass(frozen=True)
class Relay:
    """How a hook reaches the daemon: `program socket ROUTE`, or a POST to /hooks/ROUTE. ROUTE is the agent's name."""

    program: Path
    socket: Path


class Hooks(Protocol):
    next_step: str  # what the user must still do after an install, if anything

    def install(self, relay: Relay) -> list[FileChange]:
        """The edits that put the hooks in place. None of them is `needed` when they already are."""

    def uninstall(self) -> list[FileChange]:
        """The edits that remove our hooks, and nothing else."""

    def obstacle(self) -> str | None:
        """Why installed hooks would not run, with the remedy. It may be slow."""

    def parse(self, payload: bytes, at: float) -> HookEvent | None:
        """On the hook's path, so it does no more than decode. Raises msgspec.DecodeError."""

    def reply(self, event: HookEvent, to_user: str, to_model: str) -> bytes:
        """The hook's output. Called only when there is something to say."""


@dataclass(frozen=True)
class Call:
    timeout: float
    cancelled: threading.Event = field(default_factory=threading.Event)
    model: str | None = None  # None: a cheap model for `complete` where one is sure to exist, else the user's own
    use_api_key: bool = False  # bill a key in the environment even though there is a subscription login


@dataclass(frozen=True)
class StagedSkill:
    """A skill to put in front of the agent, in place of everything that is installed."""

    name: str  # as the agent lists it
    content: bytes  # of SKILL.md
    folder: Path | None = None  # its other files, which only `perform` copies


@dataclass(frozen=True)
class Outcome:
    text: str = ""
    fired: tuple[str, ...] = ()  # staged skills that the agent chose, in order
    tools: tuple[str, ...] = ()
    tokens: int = 0


def with_schema(system: str, schema: dict[str, Any]) -> str:
    """The instructions, for a program that has no option for the answer's shape."""
    return f"{system}\n\nAnswer with one JSON value that fits this schema, and nothing else:\n{json.dumps(schema)}"


class Backend(Protocol):
    """A model to ask. Its calls, and a runner's, raise the errors in `failures`, or Cancelled."""

    def billing(self, use_api_key: bool) -> str:
        """Who pays, such as "your Claude subscription". It is quick and starts no program."""

    def complete(self, system: str, prompt: str, schema: dict[str, Any], call: Call) -> Outcome:
        """One answer, as `text`, with no tools, skills, hooks or saved session."""


class Runner(Backend, Protocol):
    """The agent's own program, with the user's login, gateway, model and listing budget."""

    def replay(self, prompt: str, skills: Sequence[StagedSkill], target: str, call: Call) -> Outcome:
        """Which skills it picks within three turns. It may stop once `target` is picked. No side effect is possible."""

    def perform(self, prompt: str, skills: Sequence[StagedSkill], call: Call) -> Outcome:
        """Do the task, for its answer and tools. It can change nothing outside a scratch folder."""


@dataclass(frozen=True)
class ScheduledJob:
    name: str
    cron: str
    argv: tuple[str, ...]
    enabled: bool = True


class Scheduler(Protocol):
    """The agent's own timer. It sees and touches only the jobs that selftune added. Its calls are slow."""

    def add(self, name: str, cron: str, argv: Sequence[str]) -> bool:
        """Run the program on that schedule, with no model call. Replaces a job of that name; True if there was none."""

    def jobs(self) -> list[ScheduledJob]: ...

    def remove(self, name: str) -> bool:
        """False if there was no such job."""


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    command: str  # its program's name, which is also its name in `sync` and `ingest`
    home: Path  # the agent counts as present if this folder or its program exists
    history: History
    skills: SkillRules
    hooks: Hooks
    runner: Runner | None
    loads_by_reading: bool  # the model loads a skill by reading SKILL.md, so a read can be a trigger
    reloads_skills: bool  # a running session sees an edited description at its next prompt
    shows_notices: bool = True  # a hook's `to_user` reaches the user
    variables: tuple[str, ...] = ()  # environment variables, never secret ones, that a service must be told
    scheduler: Scheduler | None = None
