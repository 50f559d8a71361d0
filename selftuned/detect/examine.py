"""Keeps detection up to date with the timeline, a slice at a time. It calls no model."""

import threading

from sqlalchemy import select

from selftuned.base.signals import Signal
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.snapshot import Snapshot
from selftuned.detect import backlog
from selftuned.detect.matcher.types import SHORTLIST
from selftuned.detect.nudges import Nudger
from selftuned.detect.offers import Offers
from selftuned.detect.ranking import Learnt, Ranker
from selftuned.detect.recording import record
from selftuned.detect.remarks import read_correction
from selftuned.detect.turns import Turn, read_conversations, role_of
from selftuned.ingest.attribution import attach_uses
from selftuned.ingest.inbox import Inbox
from selftuned.ingest.sync import wait_for_sync
from selftuned.runtime.chores import Chore
from selftuned.runtime.context import Runtime
from selftuned.runtime.priority import one_core_left_free
from selftuned.runtime.work import Work
from selftuned.runtime.workers import IDLE_SECONDS
from selftuned.store.tables.timeline import prompts

SLICE = 256  # prompts: a live sync waits for the worker no longer than these take
PACE_SECONDS = 300  # between rebuilds of the matcher that nobody is waiting for
_SETTLE_SECONDS = 1.0
_LATEST_PROMPTS = 20


class Examiner:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        self._chore: Chore | None = None
        self._timer: threading.Timer | None = None
        self._is_wanted = False
        self._ranked_at = 0.0
        self.signalled = Signal()  # a new correction has been stored
        self.examined = Signal()  # findings may have changed

    def start(self) -> None:
        """Examine in the background from now on."""
        self._chore = Chore(self._runtime, self._in_background, _SETTLE_SECONDS)
        self._runtime.history_changed.listeners.append(self._chore.request)
        self._runtime.settings_changed.listeners.append(self.wake)
        self.wake()

    def wake(self) -> None:
        """Examine now, whatever it costs."""
        self._is_wanted = True
        if self._chore:
            self._chore.request()

    def can_wait(self) -> float:
        """For how many seconds. An idle worker exits, and to rebuild the matcher for every turn would be a waste."""
        runtime, idle = self._runtime, self._runtime.now() - self._ranked_at
        if not IDLE_SECONDS < idle < PACE_SECONDS:
            return 0
        new = select(prompts.c.text).where(prompts.c.at > self._ranked_at).order_by(prompts.c.at.desc())
        with runtime.db.read() as connection:
            texts = connection.scalars(new.limit(_LATEST_PROMPTS)).all()
        names = Offers(runtime.part(Catalogue).latest).names("", "")
        is_corrected = any(role_of(it, read_correction(it, names), False) in ("correction", "command") for it in texts)
        return 0 if is_corrected else PACE_SECONDS - idle

    def _in_background(self) -> None:
        assert self._chore is not None
        is_wanted, self._is_wanted = self._is_wanted, False
        if self._timer:
            self._timer.cancel()
        if is_wanted or not (delay := self.can_wait()):
            with one_core_left_free():
                self.catch_up(Work(self._runtime, unattended=True, cancelled=self._chore.stopping))
        else:
            self._timer = threading.Timer(delay, self.wake)
            self._timer.daemon = True
            self._timer.start()

    def catch_up(self, work: Work) -> None:
        runtime = self._runtime
        runtime.part(Inbox).flush()
        wait_for_sync(work)
        attach_uses(runtime)
        with work.holding(self._lock, lambda: f"Looking for misses: {self._count_due():,} sessions to go"):
            offers, done = Offers(runtime.part(Catalogue).refresh()), 0
            while ids := self._next_slice(offers.snapshot):
                work.report("Looking for misses", done, done + self._count_due())
                self._examine(work, offers, ids)
                done += len(ids)
                wait_for_sync(work)  # which needs the worker more
            runtime.part(Nudger).rebuild(offers.snapshot)
        if done:
            self.examined.send()

    def _count_due(self) -> int:
        with self._runtime.db.read() as connection:
            return backlog.count_due(connection, self._runtime.now())

    def _next_slice(self, snapshot: Snapshot) -> list[int]:
        runtime = self._runtime
        with runtime.db.read() as connection:
            if ids := backlog.next_due(connection, runtime.now(), SLICE):
                return ids
            if not backlog.is_outdated(connection, snapshot):
                return []
        with runtime.db.write() as connection:
            if backlog.fill(connection, snapshot):
                runtime.part(Ranker).unlearn()
            return backlog.next_due(connection, runtime.now(), SLICE)

    def _examine(self, work: Work, offers: Offers, ids: list[int]) -> None:
        runtime = self._runtime
        runtime.part(Nudger).flush()
        learnt = runtime.part(Ranker).learn(offers.snapshot)
        with runtime.db.read() as connection:
            conversations = read_conversations(connection, ids, offers, runtime.now())
        unranked = [turn for conversation in conversations for turn in conversation.turns if turn.wants_ranking]
        for turn in unranked:
            turn.matches = []
        worth_asking = [turn for turn in unranked if turn.offer.available]
        for start in range(0, len(worth_asking), SLICE):
            work.stop_if_cancelled()
            self._rank(offers.snapshot, learnt, worth_asking[start : start + SLICE])
        with runtime.db.write() as connection:
            if corrections := record(connection, offers.snapshot, conversations, unranked):
                backlog.note_teaching(connection)
        if corrections:
            self.signalled.send()

    def _rank(self, snapshot: Snapshot, learnt: Learnt, turns: list[Turn]) -> None:
        texts = [turn.text for turn in turns]
        ranked = self._runtime.part(Ranker).rank(snapshot, texts, [turn.offer.available for turn in turns], learnt)
        self._ranked_at = self._runtime.now()
        for turn, matches in zip(turns, ranked, strict=True):
            # Of copies with one name and one score, the one that the agent would load takes the blame.
            twins = {match.score for match in matches if turn.offer.cause(match.skill_id) != "shadowed"}
            turn.matches = [
                match
                for match in matches
                if match.score >= SHORTLIST
                and (turn.offer.cause(match.skill_id) != "shadowed" or match.score not in twins)
            ]


def catch_up(work: Work) -> None:
    """On return, every finished turn in the timeline has been examined."""
    work.runtime.part(Examiner).catch_up(work)


def is_behind(runtime: Runtime, snapshot: Snapshot) -> bool:
    """It never waits. If there is work to do, the background gets on with it."""
    with runtime.db.read() as connection:
        behind = bool(backlog.next_due(connection, runtime.now(), 1)) or backlog.is_outdated(connection, snapshot)
    if behind:
        runtime.part(Examiner).wake()
    return behind
