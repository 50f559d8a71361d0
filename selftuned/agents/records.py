"""What happened in a session, in the terms that every agent's transcripts and hooks are translated to.

A `key` names one thing among all of an agent's history: reading it again, or reading a fork's copy of it, gives the
same key. `session` is the parent's id for whatever a subagent did. `turn` is the agent's own id for the turn, where
its hooks and transcripts both have one. Times are seconds since the epoch. Text is raw: ingest masks it.
"""

from typing import Literal

from msgspec import Struct

Mode = Literal["model", "user", "read"]


class Session(Struct):
    id: str
    cwd: str
    at: float
    started_here: bool = True  # False from a hook or a subagent, which may be in another folder by now
    headless: bool = False  # a script started it, so nobody saw what a hook said


class Prompt(Struct):
    """Text that the user typed, exactly as typed. A hook and a transcript must give the same text for it."""

    session: str
    key: str
    at: float
    text: str
    turn: str | None = None
    copied: bool = False  # inherited by a fork: it stands only until the original is seen


class Use(Struct):
    """A skill that loaded. It is tied to its prompt by `prompt_key`, else by `turn`, else by time."""

    session: str
    key: str
    at: float
    name: str
    mode: Mode
    path: str | None = None  # of SKILL.md, absolute
    prompt_key: str | None = None
    turn: str | None = None
    copied: bool = False


class Activity(Struct):
    """Running totals of what the agent, or one subagent, did for one prompt. A later report replaces an earlier one."""

    session: str
    key: str
    at: float
    prompt_key: str | None = None
    turn: str | None = None
    copied: bool = False
    events: int = 0  # only grows, so the fuller of two reports is known
    ended_at: float = 0.0
    tools: dict[str, int] = {}
    errors: int = 0
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0
    edited: list[str] = []  # SKILL.md files that it changed, or tried to
    steps: list[str] = []  # the first tool calls after a skill loaded
    answer: str = ""
    finished: bool = False  # the last thing it did was to answer
    compacted: bool = False
    used_skill: bool = False


class Listed(Struct, frozen=True):
    name: str
    description: str | None = None  # None: the model saw the name alone
    path: str | None = None


class Listing(Struct):
    """The skills that the model was shown. `at` is no later than the first prompt that it was shown with."""

    session: str
    at: float
    entries: tuple[Listed, ...]
    complete: bool = True  # False: it amends the one before


class Source(Struct, frozen=True):
    """A transcript file, or a database of them."""

    path: str
    stamp: str  # changes whenever the content does
    modified: float
    size: int
    order: float = 0  # sources are read by this, then by path. A session must come before its subagents


class Batch(Struct):
    """What one read of a source, or one hook event, found."""

    sessions: list[Session] = []
    prompts: list[Prompt] = []
    uses: list[Use] = []
    activities: list[Activity] = []
    listings: list[Listing] = []
    cursor: bytes = b""  # where the next read starts; it is stored, so it must hold no unmasked text
    more: bool = False  # the read stopped early to bound memory
    damaged: int = 0  # records that could not be read


class HookEvent(Struct):
    moment: Literal["prompt", "before_edit", "after_tool", "stop"]
    session: str
    cwd: str
    prompt: Prompt | None = None  # None for machine text and for the agent's own commands
    uses: list[Use] = []
    edits: list[str] = []  # every file that the tool is about to change, absolute
