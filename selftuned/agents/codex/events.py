"""Follows the output of `codex exec --json`."""

import contextlib
import re
import time
from dataclasses import dataclass, field

import msgspec

from selftuned.agents import failures
from selftuned.agents.codex.settings import TITLE
from selftuned.agents.protocol import Outcome
from selftuned.agents.shell_reads import skill_access
from selftuned.base.processes import Finished

# A command that the sandbox stops, or cannot start, is missing from the output. Only this log has it.
TOOL_LOG = {"RUST_LOG": "error,codex_otel.log_only=info"}
_LOGGED_COMMAND = re.compile(r' tool_name=exec_command .*? arguments=.*?"cmd": ?("(?:[^"\\]|\\.)*+")')
_TOOLS = {"command_execution": "shell", "file_change": "apply_patch", "mcp_tool_call": "mcp"}
_TOKENS_PER_STEP = 10_000  # about the size of Codex's own instructions: a run that is cut short reports no usage
_OUT_OF_CREDIT = re.compile(r"usage limit|quota exceeded|out of credits|spend cap", re.IGNORECASE)
_RESET = re.compile(r"try again at (?:(\w{3} \d+)\w\w,( \d{4}) )?(\d+:\d\d [AP]M)", re.IGNORECASE)
_REFUSED = re.compile(
    r"\b401\b|unauthorized|(?:log|sign) in again|not logged in|missing environment var", re.IGNORECASE
)


class _Item(msgspec.Struct):
    id: str = ""
    type: str = ""
    text: str = ""
    command: str = ""


class _Problem(msgspec.Struct):
    message: str = ""


class _Event(msgspec.Struct):
    type: str
    item: _Item | None = None
    error: _Problem | None = None
    usage: dict[str, object] = {}


@dataclass
class Run:
    cwd: str
    home: str
    staged: dict[str, str] = field(default_factory=dict)  # names, by the path of SKILL.md
    fired: list[str] = field(default_factory=list)
    tools: dict[str, str] = field(default_factory=dict)  # by item, which is reported as it starts and as it ends
    detours: int = 0  # tool calls that loaded no skill
    text: str = ""
    tokens: int | None = None  # known once the turn is complete
    problem: str | None = None

    def follow(self, line: str) -> None:
        try:
            event = msgspec.json.decode(line, type=_Event)
        except msgspec.DecodeError:
            return
        if event.type == "turn.failed":
            self.problem = event.error.message if event.error else ""
        elif event.type == "turn.completed":
            counts = (event.usage.get("input_tokens"), event.usage.get("output_tokens"))
            self.tokens = sum(count for count in counts if isinstance(count, int))
        elif event.item and event.item.type == "agent_message":
            self.text = event.item.text
        elif event.item and event.item.type in _TOOLS and event.item.id not in self.tools:
            self.tools[event.item.id] = _TOOLS[event.item.type]
            self.detours += not self._note_reads(event.item.command)

    def follow_log(self, log: str) -> None:
        for quoted in _LOGGED_COMMAND.findall(log):
            with contextlib.suppress(msgspec.DecodeError):
                self._note_reads(msgspec.json.decode(quoted))

    def _note_reads(self, command: str) -> bool:
        names = [self.staged[path] for path in skill_access(command, self.cwd, self.home).reads if path in self.staged]
        self.fired += names
        return bool(names)

    def check(self, finished: Finished, timeout: float) -> None:
        """Raise unless the turn ran to its end."""
        if self.tokens is not None:
            return
        if self.problem is None and finished.timed_out:
            raise failures.timed_out(TITLE, timeout)
        if self.problem is None and not finished.code:
            raise failures.bad_output(TITLE, finished.stdout)
        said = self.problem or " ".join(line for line in finished.stderr.splitlines() if " INFO " not in line)[-200:]
        if _OUT_OF_CREDIT.search(said):
            raise failures.usage_limit(TITLE, _reset_time(said))
        if _REFUSED.search(said):
            raise failures.not_logged_in(TITLE, "Run `codex login`, or check the key of the provider in config.toml.")
        raise failures.call_failed(TITLE, said)

    def outcome(self) -> Outcome:
        tokens = _TOKENS_PER_STEP * max(len(self.tools), 1) if self.tokens is None else self.tokens
        return Outcome(self.text, tuple(dict.fromkeys(self.fired)), tuple(self.tools.values()), tokens)


def _reset_time(said: str) -> float | None:
    """Codex gives it in local time, cut to the minute, and with no date if it is today."""
    if found := _RESET.search(said):
        day = found[1] + found[2] if found[1] else time.strftime("%b %d %Y")
        with contextlib.suppress(ValueError):
            return time.mktime(time.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p")) + 60
    return None
