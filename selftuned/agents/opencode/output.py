"""Follows what `opencode run --format json` prints, with its error log mixed in."""

import re
from dataclasses import dataclass, field

import msgspec

from selftuned.agents import failures
from selftuned.agents.opencode.messages import Part, decoded
from selftuned.agents.protocol import Outcome

TITLE = "OpenCode"
_LOGGED_ERROR = re.compile(r'level=ERROR .*?\berror(?:\.error)?="((?:\\.|[^"\\])*+)"')
_USED_UP = re.compile(r"usage.?limit|quota|credit balance|insufficient (?:balance|credit|funds)", re.IGNORECASE)
_THROTTLED = re.compile(r"rate.?limit|too many requests", re.IGNORECASE)
_NO_LOGIN = re.compile(r"api.?key|unauthori[sz]ed|token refresh failed|no providers", re.IGNORECASE)


class _Details(msgspec.Struct, rename="camel"):
    message: str = ""
    status_code: int | None = None


class _Error(msgspec.Struct):
    name: str = ""
    data: _Details = msgspec.field(default_factory=_Details)


class _Event(msgspec.Struct):
    type: str
    part: Part | None = None
    error: _Error | None = None


_EVENT = msgspec.json.Decoder(_Event)


@dataclass
class Output:
    staged: dict[str, str] = field(default_factory=dict)  # skill names by path
    texts: list[str] = field(default_factory=list)  # of the latest step
    fired: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    tokens: int = 0
    steps: int = 0
    finish: str = ""  # why the latest step ended; empty while it lasts
    error: _Error | None = None
    logged: str = ""  # a failure that OpenCode is retrying, for minutes or hours, shows nowhere else

    def take(self, line: str) -> None:
        event = decoded(_EVENT, line.encode())
        if event and event.part:
            self._take_part(event.part)
        elif event:
            self.error = self.error or event.error
        elif logged := _LOGGED_ERROR.search(line):
            self.logged = logged[1]

    def _take_part(self, part: Part) -> None:
        if part.type == "step-start":
            self.texts, self.finish, self.logged = [], "", ""
        elif part.type == "text":
            self.texts.append(part.text)
        elif part.type == "step-finish":
            self.steps, self.finish = self.steps + 1, part.reason
            self.tokens += part.tokens.sent + part.tokens.received if part.tokens else 0
        elif part.type == "tool":
            self.tools.append(part.tool)
            name = part.given("name") if part.tool == "skill" else self.staged.get(part.given("file_path"), "")
            if name in self.staged.values() and name not in self.fired:
                self.fired.append(name)

    @property
    def hopeless(self) -> bool:
        return bool(self.error or _USED_UP.search(self.logged))

    def outcome(self) -> Outcome:
        return Outcome("\n".join(self.texts), tuple(self.fired), tuple(self.tools), self.tokens)

    def failure(self) -> failures.ModelError | None:
        error = self.error or _Error()
        said = self.logged if error.name in ("", "UnknownError") and self.logged else error.data.message or error.name
        if error.data.status_code in (402, 429) or _USED_UP.search(said) or _THROTTLED.search(said):
            return failures.usage_limit(TITLE)
        if error.data.status_code == 401 or error.name == "ProviderAuthError" or _NO_LOGIN.search(said):
            return failures.not_logged_in(TITLE, "Run `opencode auth login`, then try again.")
        return failures.call_failed(TITLE, said) if said else None
