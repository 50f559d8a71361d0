"""Reads a task folder, as the editor extension and older CLIs write it, from the messages that the user was shown."""

import functools
import re
from pathlib import Path

import msgspec

from selftuned.agents import tally
from selftuned.agents.cline.documents import read_document
from selftuned.agents.cline.messages import absolute, skill_use
from selftuned.agents.failures import unknown_format
from selftuned.agents.jsonl import decode_leniently, file_source
from selftuned.agents.records import Activity, Batch, Prompt, Session, Use

TASK_FILE = "ui_messages.json"
_CWD = re.compile(r"# Current Working Directory \((/.*)\) Files")
_EDITS = ("editedExistingFile", "newFileCreated", "fileDeleted")
_ANSWERS = ("text", "completion_result")
_OTHER_TOOLS = ("use_mcp_server", "browser_action_launch", "use_subagents")
_ERRORS = ("error", "diff_error", "clineignore_error", "command_permission_denied")


class _Shown(msgspec.Struct):
    ts: float
    type: str
    say: str | None = None
    ask: str | None = None
    text: str | None = None
    partial: bool | None = None


class _Details(msgspec.Struct, rename="camel"):
    """The JSON in the text of a tool call, a request or a plan."""

    tool: str = ""
    path: str = ""
    response: str = ""
    request: str = ""
    tokens_in: int = 0
    tokens_out: int = 0
    cache_reads: int = 0
    cache_writes: int = 0


class _Indexed(msgspec.Struct):
    id: str = ""
    cwd: str | None = msgspec.field(default=None, name="cwdOnTaskInitialization")


_TASK = msgspec.json.Decoder(list[_Shown])
_DETAILS = msgspec.json.Decoder(_Details)
_INDEX = msgspec.json.Decoder(list[_Indexed])


def read_task(path: Path) -> Batch:
    messages = read_document(path, _TASK)
    if not messages:
        return Batch()
    if messages[0].say not in ("task", "text"):
        raise unknown_format("it does not start with a task")
    task = _Task(Session(path.parent.name, _cwd(path.parent, messages), messages[0].ts / 1000), messages[0])
    for message in messages[1:]:
        task.visit(message)
    return task.batch


class _Task:
    def __init__(self, session: Session, first: _Shown) -> None:
        self.session = session
        self.batch = Batch(sessions=[session])
        self.unconfirmed: list[Use] = []
        self._begin(first)

    def _begin(self, message: _Shown) -> None:
        key, at = self._key(message), message.ts / 1000
        self.prompt = Prompt(self.session.id, key, at, message.text or "")
        self.activity = Activity(self.session.id, key, at, prompt_key=key)
        if self.prompt.text.strip():
            self.batch.prompts.append(self.prompt)
            self.batch.activities.append(self.activity)

    def _key(self, message: _Shown) -> str:
        return f"{self.session.id}:{message.ts:.0f}"

    def visit(self, message: _Shown) -> None:
        kind, at, text = message.say or message.ask, message.ts / 1000, message.text or ""
        if kind == "user_feedback" and text.strip():
            self._begin(message)
        elif kind == "api_req_started":
            self._request(at, _details(message))
        elif kind == "tool" and not message.partial:
            self._tool(message, _details(message))
        elif kind == "command":
            tally.note_tool(self.activity, at, "command", text.removesuffix("REQ_APP"))
        elif kind in _OTHER_TOOLS:
            tally.note_tool(self.activity, at, str(kind))
        elif kind in _ERRORS:
            tally.note_error(self.activity, at)
        elif kind == "plan_mode_respond":
            tally.note_answer(self.activity, at, _details(message).response)
        elif kind in _ANSWERS and text:
            tally.note_answer(self.activity, at, text.removesuffix("HAS_CHANGES"))

    def _request(self, at: float, details: _Details) -> None:
        """A request quotes the results of the calls before it, and only those say whether a load worked."""
        for use in self.unconfirmed:
            refused = rf"{re.escape(use.name)}(?:/SKILL\.md)?[\"']\] Result:\s*(?:Error|The user denied|The tool exec)"
            if not re.search(refused, details.request):
                self.batch.uses.append(use)
                if use.prompt_key == self.activity.prompt_key:
                    tally.note_skill(self.activity, at)
        self.unconfirmed = []
        sent = details.tokens_in + details.cache_reads + details.cache_writes
        if sent or details.tokens_out:
            tally.note_tokens(self.activity, at, sent, details.tokens_out)

    def _tool(self, message: _Shown, details: _Details) -> None:
        key, at, path = self._key(message), message.ts / 1000, absolute(details.path, self.session.cwd)
        if details.tool == "summarizeTask":
            tally.note_compaction(self.activity, at)
            return
        tally.note_tool(self.activity, at, details.tool, details.path, [path] if details.tool in _EDITS else [])
        if details.tool == "useSkill" and details.path:
            use = skill_use(self.session.id, key, at, details.path, self.prompt)
        elif details.tool == "readFile" and (name := tally.skill_folder_name(path)):
            use = Use(self.session.id, key, at, name, "read", path)
        else:
            return
        use.prompt_key = self.prompt.key
        self.unconfirmed.append(use)


def _details(message: _Shown) -> _Details:
    try:
        return decode_leniently(_DETAILS, (message.text or "").encode())
    except (ValueError, RecursionError):
        return _Details()


def _cwd(task: Path, messages: list[_Shown]) -> str:
    request = next((_details(message).request for message in messages if message.say == "api_req_started"), "")
    if stated := _CWD.findall(request):
        return str(stated[-1])
    index = file_source(str(task.parents[1] / "state/taskHistory.json"))
    return _indexed_folders(index.path, index.stamp).get(task.name, "") if index else ""


@functools.lru_cache(1)
def _indexed_folders(path: str, stamp: str) -> dict[str, str]:
    return {task.id: task.cwd or "" for task in read_document(Path(path), _INDEX)}
