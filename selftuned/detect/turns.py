"""Reads sessions from the timeline as lists of turns, each with what detection needs to know of it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, Row, select

from selftuned.agents.records import Listed
from selftuned.base.text import digest
from selftuned.detect.matcher.types import Match
from selftuned.detect.offers import Offer, Offers
from selftuned.detect.remarks import Correction, is_follow_up, read_correction
from selftuned.skills.intent import is_about_skill_file
from selftuned.store.queries import among
from selftuned.store.tables import timeline
from selftuned.store.tables.detection import nudges, rankings
from selftuned.store.tables.timeline import (
    MOVED_IN,
    PROVISIONAL,
    UNKNOWN_PROMPT,
    activities,
    listings,
    prompts,
    sessions,
    uses,
)

ABANDONED_SECONDS = 1800  # a turn that has been silent for this long is over
_CLOCK_SLACK = 2
_COMMAND = re.compile(r"/[\w:.-]+(?:\s|$)")
# A skill fired for one of such a session's prompts, so none of them is known to have gone without.
SESSIONS_IN_DOUBT = select(uses.c.session_id).where(uses.c.prompt_key == UNKNOWN_PROMPT, uses.c.triggered)

Role = Literal["request", "follow_up", "correction", "command", "about_skill"]


@dataclass(frozen=True)
class Load:
    skill_id: int
    typed: bool
    nudged: bool


@dataclass
class Turn:
    prompt_id: int
    at: float
    text: str
    offer: Offer
    role: Role
    correction: Correction | None
    loads: list[Load]
    ended_at: float
    answered: bool  # the agent had its chance to load a skill
    finished: bool
    compacted: bool
    stamp: str  # of what a ranking depends on
    matches: list[Match] | None  # None until it is ranked under that stamp
    running: bool = False

    @property
    def wants_ranking(self) -> bool:
        return self.role == "request" and not self.running and self.matches is None

    def score(self, skill_id: int) -> float:
        return next((match.score for match in self.matches or [] if match.skill_id == skill_id), 0.0)


@dataclass
class Conversation:
    id: int
    agent: str
    cwd: str
    ended_at: float
    turns: list[Turn] = field(default_factory=list)


def read_conversations(connection: Connection, ids: list[int], offers: Offers, now: float) -> list[Conversation]:
    heads = connection.execute(select(sessions).where(among(sessions.c.id, ids))).all()
    asked = select(*prompts.c["session_id", "id", "at", "text", "digest", "standing"], *rankings.c["stamp", "matches"])
    asked = asked.outerjoin(rankings).where(among(prompts.c.session_id, ids)).order_by(prompts.c.at, prompts.c.id)
    work = select(*activities.c["prompt_id", "ended_at", "finished", "compacted"])
    rows, loads = _grouped(connection, asked), _loads(connection, ids)
    done = _grouped(connection, work.where(among(activities.c.session_id, ids)))
    shown, entries = _listings(connection, ids)
    in_doubt = set(connection.scalars(SESSIONS_IN_DOUBT.where(among(uses.c.session_id, ids))))
    conversations = []
    for head in heads:
        conversation = Conversation(head.id, head.agent, head.cwd, head.ended_at)
        names = offers.names(head.agent, head.cwd)
        records_work = any(row.id in done for row in rows[head.id])
        for row in rows[head.id]:
            in_force = {it: entries[it] for it in _in_force(shown[head.id], row.at)}
            offer = offers.at(head.agent, head.cwd, row.at, in_force)
            turn = _turn(row, offer, read_correction(row.text, names), loads[row.id], done.get(row.id, []))
            turn.answered |= row.standing >= PROVISIONAL or not records_work
            turn.answered &= row.standing != MOVED_IN or head.id not in in_doubt
            conversation.turns.append(turn)
        for last in conversation.turns[-1:]:
            last.running = not last.finished and now < head.ended_at + ABANDONED_SECONDS
        conversations.append(conversation)
    return conversations


def role_of(text: str, correction: Correction | None, typed: bool) -> Role:
    if typed or _COMMAND.match(text):
        return "command"
    if correction:
        return "correction"
    return "follow_up" if is_follow_up(text) else "about_skill" if is_about_skill_file(text) else "request"


def _turn(row: Row[Any], offer: Offer, correction: Correction | None, loads: list[Load], work: list[Row[Any]]) -> Turn:
    stamp = digest(row.digest + offer.stamp)
    return Turn(
        prompt_id=row.id,
        at=row.at,
        text=row.text,
        offer=offer,
        role=role_of(row.text, correction, any(load.typed for load in loads)),
        correction=correction,
        loads=loads,
        ended_at=max([row.at, *(it.ended_at for it in work)]),
        answered=bool(work or loads),
        finished=bool(work) and all(it.finished for it in work),
        compacted=any(it.compacted for it in work),
        stamp=stamp,
        matches=[Match(*match) for match in row.matches] if row.stamp == stamp else None,
    )


def _loads(connection: Connection, ids: list[int]) -> dict[int, list[Load]]:
    """By prompt. A nudge stays in the model's context, so it accounts for any later load in its session."""
    same = (nudges.c.agent == sessions.c.agent) & (nudges.c.external_id == sessions.c.external_id)
    query = (
        select(*uses.c["prompt_id", "skill_id", "mode", "at"], nudges.c.at.label("nudged_at"))
        .select_from(uses.join(sessions).outerjoin(nudges, same & (nudges.c.skill_id == uses.c.skill_id)))
        .where(among(uses.c.session_id, ids), uses.c.triggered)
    )
    found: dict[int, list[Load]] = defaultdict(list)
    for use in sorted(connection.execute(query), key=lambda use: use.at):
        if use.skill_id is not None:
            nudged = use.nudged_at is not None and use.nudged_at <= use.at + _CLOCK_SLACK
            found[use.prompt_id].append(Load(use.skill_id, use.mode == "user", nudged))
    return found


def _listings(connection: Connection, ids: list[int]) -> tuple[dict[int, list[Row[Any]]], dict[int, list[Listed]]]:
    offers = timeline.offers
    shown = _grouped(connection, select(offers).where(among(offers.c.session_id, ids)).order_by(offers.c.at))
    wanted = among(listings.c.id, {row.listing_id for rows in shown.values() for row in rows})
    rows = connection.execute(select(listings).where(wanted))
    return shown, {row.id: msgspec.convert(row.entries, list[Listed]) for row in rows}


def _in_force(shown: list[Row[Any]], at: float) -> list[int]:
    """The last complete listing and its amendments. Amendments alone say nothing of the other skills."""
    ids: list[int] = []
    for row in shown:
        if row.at <= at + _CLOCK_SLACK * (not ids) and (row.complete or ids):
            ids = [row.listing_id] if row.complete else [*ids, row.listing_id]
    return ids


def _grouped(connection: Connection, query: Any) -> dict[int, list[Row[Any]]]:
    """By the first column."""
    groups: dict[int, list[Row[Any]]] = defaultdict(list)
    for row in connection.execute(query).all():
        groups[row[0]].append(row)
    return groups
