"""Turns the messages of one OpenCode session into records, whichever storage they came from."""

from collections.abc import Iterable
from dataclasses import dataclass

from selftuned.agents import tally
from selftuned.agents.opencode.messages import Message, Part, edited_paths, is_command, skill_uses, typed_prompt
from selftuned.agents.records import Activity, Batch, Session, Use

Entry = tuple[Message, list[Part]]


@dataclass(frozen=True)
class Thread:
    """A stored session: the user's own, or a subagent's."""

    id: str
    root: str
    cwd: str
    created: float
    home: str


def read_turns(thread: Thread, entries: Iterable[Entry], batch: Batch) -> None:
    """The entries are in order, and start where a turn does."""
    if thread.id == thread.root:
        batch.sessions.append(Session(thread.id, thread.cwd, thread.created))
    turns = _Turns(thread, batch)
    for message, parts in entries:
        if message.role == "user":
            turns.hear(message, parts)
        elif turns.activity:
            turns.follow(turns.activity, message, parts)


class _Turns:
    def __init__(self, thread: Thread, batch: Batch) -> None:
        self.thread = thread
        self.batch = batch
        self.activity: Activity | None = None
        self.text = ""
        self.commanded: set[str | None] = set()  # the skill file that the prompt's own command loaded
        self.overflowed = False

    def hear(self, message: Message, parts: list[Part]) -> None:
        prompt, uses = typed_prompt(self.thread.root, message, parts)
        # After a request that was too large, OpenCode compacts and then sends the prompt again by itself.
        resent = self.overflowed and prompt is not None and prompt.text.startswith(self.text)
        self.overflowed = any(part.overflow for part in parts)
        if is_command(parts):
            self.activity = None
        elif self.activity and any(part.type == "compaction" for part in parts):
            tally.note_compaction(self.activity, message.at)
        elif prompt and not resent:
            self.text, self.commanded = prompt.text, {use.path for use in uses}
            prompt.copied = message.at < self.thread.created
            self.activity = Activity(prompt.session, prompt.key, message.at, copied=prompt.copied)
            self.batch.activities.append(self.activity)
            if self.thread.id == self.thread.root:
                self.batch.prompts.append(prompt)
                self.activity.prompt_key, self.activity.turn = prompt.key, prompt.turn
            else:
                self.activity.key = self.thread.id + prompt.key
            self._add(self.activity, uses)

    def follow(self, activity: Activity, message: Message, parts: list[Part]) -> None:
        ended = (message.time.completed or message.time.created) / 1000
        if message.tokens and (message.tokens.sent or message.tokens.received):
            tally.note_tokens(activity, ended, message.tokens.sent, message.tokens.received)
        if message.summary is True:
            return
        answer = "\n".join([part.text for part in parts if part.type == "text" and not part.synthetic])
        if answer and message.time.completed:
            tally.note_answer(activity, ended, answer)
        for call in parts:
            if call.state and call.state.status in ("completed", "error"):
                self._call(activity, message, call)

    def _call(self, activity: Activity, message: Message, call: Part) -> None:
        target = call.given("command") or call.given("file_path")
        tally.note_tool(activity, message.at, call.tool, target, edited_paths(call, self.thread.cwd, self.thread.home))
        if call.failed:
            tally.note_error(activity, message.at)
        # Some providers number their calls from zero in every session, so the id alone is not a key.
        key = f"{message.time.created:.0f}:{call.call}"
        uses = skill_uses(self.thread.root, key, message.at, call, self.thread.cwd, self.thread.home)
        self._add(activity, [use for use in uses if use.path not in self.commanded])

    def _add(self, activity: Activity, uses: list[Use]) -> None:
        for use in uses:
            use.prompt_key, use.turn, use.copied = activity.prompt_key, activity.turn, activity.copied
            self.batch.uses.append(use)
            tally.note_skill(activity, use.at)
