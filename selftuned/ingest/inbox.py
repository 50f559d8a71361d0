"""Holds what hooks reported until a background thread stores it, so that no hook waits for the database."""

import threading
from collections import deque
from collections.abc import Callable

from selftuned.agents.protocol import Agent
from selftuned.agents.records import Batch, HookEvent, Prompt, Session, Use
from selftuned.ingest.attribution import attach_uses
from selftuned.ingest.reading import mask_prompts
from selftuned.ingest.soundness import drop_unsound
from selftuned.ingest.timeline import store_batch
from selftuned.runtime.chores import Chore
from selftuned.runtime.context import Runtime
from selftuned.store.facts import get_fact, set_fact
from selftuned.store.tables.timeline import PROVISIONAL

MAX_WAITING = 10_000  # past it the oldest are dropped, and the next sync finds them in the transcripts
_GATHER_SECONDS = 1.0
_LIVELY_SECONDS = 30


class Inbox:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._waiting: deque[tuple[Agent, Session, Prompt | None, list[Use]]] = deque(maxlen=MAX_WAITING)
        self._flushing = threading.Lock()
        self.turn_listeners: list[Callable[[Agent], None]] = []  # told, within the hook, that a turn began or ended
        self._last_event = float("-inf")
        self._chore = Chore(runtime, self._store_and_announce, _GATHER_SECONDS)
        runtime.on_close.callback(self.flush)

    @property
    def is_empty(self) -> bool:
        return not self._waiting and not self._flushing.locked()

    @property
    def is_lively(self) -> bool:
        """An agent is at work, so more hooks are on their way."""
        return self._runtime.now() - self._last_event < _LIVELY_SECONDS

    def add(self, agent: Agent, event: HookEvent) -> None:
        self._last_event = self._runtime.now()
        for listener in self.turn_listeners if event.moment in ("prompt", "stop") else ():
            listener(agent)
        if event.prompt or event.uses:
            at = (event.prompt or event.uses[0]).at
            session = Session(event.session, event.cwd, at, started_here=False)
            self._waiting.append((agent, session, event.prompt, event.uses))
            self._chore.request()

    def flush(self) -> None:
        """On return, everything that hooks have reported can be queried."""
        with self._flushing:
            batches: dict[str, tuple[Agent, Batch]] = {}
            while self._waiting:
                agent, session, prompt, uses = self._waiting.popleft()
                batch = batches.setdefault(agent.name, (agent, Batch()))[1]
                batch.sessions.append(session)
                batch.prompts += [prompt] if prompt else []
                batch.uses += uses
            for agent, batch in batches.values():
                mask_prompts(drop_unsound(batch))
                with self._runtime.db.write() as connection:
                    store_batch(self._runtime, agent, batch, PROVISIONAL)
                    set_fact(connection, f"last_hook:{agent.name}", self._runtime.now())
            if any(batch.uses for _, batch in batches.values()):
                attach_uses(self._runtime)

    def last_delivery(self, agent: Agent) -> float | None:
        with self._runtime.db.read() as connection:
            at: float | None = get_fact(connection, f"last_hook:{agent.name}")
        return at

    def _store_and_announce(self) -> None:
        self.flush()
        self._runtime.history_changed.send()
