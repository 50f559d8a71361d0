"""Says at most one line per prompt. The hook only looks in memory, which a background chore keeps current."""

import contextlib
import threading
from collections import deque

from sqlalchemy import delete, insert, select

from selftuned.agents.protocol import Agent
from selftuned.agents.records import HookEvent
from selftuned.base.clock import DAY
from selftuned.base.errors import SelftuneError
from selftuned.base.text import shorten
from selftuned.detect.examine import Examiner
from selftuned.loop.activation.news import News, find_news
from selftuned.loop.activation.openings import Opening, find_openings
from selftuned.loop.activation.rules import FILE_NAME, read_rules
from selftuned.loop.advice import Advice
from selftuned.release.state import Releases
from selftuned.runtime.chores import Chore
from selftuned.runtime.context import Runtime
from selftuned.store.facts import get_fact, set_fact
from selftuned.store.tables.hooks import suggestions
from selftuned.store.tables.timeline import sessions

QUIET = 7 * DAY  # after a suggestion about a skill, in every session
_QUIET_ON_REGRESSION = DAY
_REMEMBERED = 90 * DAY
_SETTLE_SECONDS = 0.3
_LONGEST_LINE = 400
_ANNOUNCED, _TOLD = "announced_through", "announced_in"


class Activation:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        self._news: News | None = None
        self._openings: list[Opening] = []
        self._basis: object = None
        self._unseen_in = ""
        self._unsaved: deque[dict[str, object]] = deque()
        with runtime.db.read() as connection:
            self._announced = self._announced_on_disk = int(get_fact(connection, _ANNOUNCED, 0))
            # The agent and session that had the last news, and what had been announced before it.
            self._told: tuple[str, str, int] | None = get_fact(connection, _TOLD)
            rows = connection.execute(select(suggestions).order_by(suggestions.c.at)).all()
        self._said = {(row.rule, row.session) for row in rows}
        self._last_about = {row.skill: row.at for row in rows if row.skill}
        runtime.on_close.callback(self._save)
        self._chore = Chore(runtime, self.refresh, _SETTLE_SECONDS)
        signals = runtime.part(Examiner).examined, runtime.part(Releases).changed
        for signal in (*signals, runtime.settings_changed, runtime.history_forgotten):
            signal.listeners.append(self._chore.request)
        self._chore.request()

    def line_for(self, agent: str, session: str) -> str:
        if (news := self._news) and news.through > self._announced and session != self._unseen_in:
            self._told, self._announced = (agent, session, self._announced), news.through
            self._chore.request()
            return news.line
        if self._basis != self._current_basis():
            self._chore.request()
            return ""
        now = self._runtime.now()
        for opening in self._openings:
            quiet = _QUIET_ON_REGRESSION if opening.rule == "regression-detected" else QUIET
            recently = now - self._last_about.get(opening.skill, 0) < quiet
            if opening.session in ("", session) and (opening.rule, session) not in self._said and not recently:
                self._said.add((opening.rule, session))
                self._last_about.update({opening.skill: now} if opening.skill else {})
                self._unsaved.append({"at": now, "rule": opening.rule, "session": session, "skill": opening.skill})
                self._chore.request()
                return opening.line
        return ""

    def refresh(self) -> None:
        runtime = self._runtime
        with self._lock:
            self._take_back_unseen_news()
            self._save()
            with runtime.db.read() as connection:
                self._news = find_news(connection, self._announced, runtime.now())
            basis = self._current_basis()
            try:
                self._openings = find_openings(runtime, read_rules(runtime.folder))
            except SelftuneError:  # `doctor` reports it; the rules that the user meant to turn off are unknown
                self._openings = []
            self._basis = basis

    def _take_back_unseen_news(self) -> None:
        """A hook cannot tell that a session is headless. Its transcript does, afterwards."""
        if told := self._told:
            agent, session, before = told
            query = select(sessions.c.headless).where(sessions.c.agent == agent, sessions.c.external_id == session)
            with self._runtime.db.read() as connection:
                if connection.scalar(query):
                    self._told, self._announced, self._unseen_in = None, before, session

    def _current_basis(self) -> object:
        """What the openings depend on that may send no signal: the two files that users edit."""
        edited = None
        with contextlib.suppress(OSError):
            edited = (self._runtime.folder / FILE_NAME).stat().st_mtime_ns
        return edited, self._runtime.settings

    def _save(self) -> None:
        announced = self._announced
        if not self._unsaved and announced == self._announced_on_disk:
            return
        with contextlib.suppress(SelftuneError), self._runtime.db.write() as connection:  # at worst, a line repeats
            set_fact(connection, _ANNOUNCED, announced)
            set_fact(connection, _TOLD, self._told)
            connection.execute(delete(suggestions).where(suggestions.c.at < self._runtime.now() - _REMEMBERED))
            while self._unsaved:
                connection.execute(insert(suggestions).values(self._unsaved.popleft()))
        self._announced_on_disk = announced


def auto_activate(runtime: Runtime, agent: Agent, event: HookEvent, advice: Advice) -> None:
    can_show = event.prompt and agent.shows_notices
    if can_show and (line := runtime.part(Activation).line_for(agent.name, event.session)):
        advice.to_user.append("".join(filter(str.isprintable, shorten(f"selftune: {line}", _LONGEST_LINE))))
