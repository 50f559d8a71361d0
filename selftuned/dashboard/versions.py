"""Proposals and past versions, each with its rewording marked word by word."""

import re
from difflib import SequenceMatcher
from typing import Literal

from sqlalchemy import ColumnElement, func, select

from selftuned.base.views import View
from selftuned.dashboard.asking import PAGE_SIZE, Page, PageRequest, known_skills, skill_keys
from selftuned.release import ledger
from selftuned.release.history import AuditEntry, audit_trail
from selftuned.release.ledger import State, Version
from selftuned.runtime.context import Runtime
from selftuned.store.tables.releases import proposal_events, proposals
from selftuned.store.tables.skills import skills

_EVENTS_SHOWN = 50
_TOKEN = re.compile(r"\s?[^\W\u3040-\u9fff]+|\s?\S|\s")  # a word, a mark, or one Chinese or Japanese character
_SHORTEST_KEPT_RUN = 3  # words: a rewrite that shares only "and" with the old text reads better as one replacement


class Piece(View):
    change: Literal["same", "added", "removed"]
    text: str


class MarkedVersion(Version):
    skill_key: str | None  # None: it is no longer on disk
    rewording: list[Piece]  # empty if the description stays


class VersionsRequest(PageRequest):
    state: State | Literal["all"] = "waiting"


class VersionPage(Page[MarkedVersion]):
    counts: dict[str, int]  # by state


class VersionStory(View):
    version: MarkedVersion
    events: list[AuditEntry]


def page_versions(runtime: Runtime, request: VersionsRequest) -> VersionPage:
    wanted = [skills.c.name.contains(word, autoescape=True) for word in request.q.split()]
    wanted += [] if request.state == "all" else [proposals.c.state == request.state]
    rows = marked_versions(runtime, *wanted, limit=PAGE_SIZE + 1, offset=request.offset)
    with runtime.db.read() as connection:
        states = connection.execute(select(proposals.c.state, func.count()).group_by(proposals.c.state)).tuples().all()
    return VersionPage(rows=rows[:PAGE_SIZE], page=request.page, more=len(rows) > PAGE_SIZE, counts=dict(states))


def tell_version(runtime: Runtime, proposal_id: str) -> VersionStory:
    with runtime.db.read() as connection:
        ledger.get(connection, proposal_id)
        events = audit_trail(connection, proposal_events.c.proposal_id == proposal_id, limit=_EVENTS_SHOWN)
    return VersionStory(version=marked_versions(runtime, proposals.c.id == proposal_id, limit=1)[0], events=events)


def marked_versions(runtime: Runtime, *wanted: ColumnElement[bool], limit: int, offset: int = 0) -> list[MarkedVersion]:
    """Newest first."""
    with runtime.db.read() as connection:
        found = [
            ledger.version_of(connection, it) for it in ledger.find(connection, *wanted, limit=offset + limit)[offset:]
        ]
    snapshot = known_skills(runtime)
    keys = skill_keys(snapshot)
    return [
        MarkedVersion(
            **dict(it),
            skill_key=keys[str(skill.path)] if (skill := snapshot.skills.get(it.skill_id)) else None,
            rewording=mark_rewording(it.description_before, it.description_after),
        )
        for it in found
    ]


def mark_rewording(before: str, after: str) -> list[Piece]:
    """Without the added pieces it is the old text, and without the removed ones the new."""
    if before == after:
        return []
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    pieces, old_at, new_at = [], 0, 0
    for run in SequenceMatcher(None, old, new).get_matching_blocks():
        at_an_end = run.a == run.b == 0 or (run.a + run.size, run.b + run.size) == (len(old), len(new))
        if at_an_end or run.size >= _SHORTEST_KEPT_RUN:
            pieces.append(Piece(change="removed", text="".join(old[old_at : run.a])))
            pieces.append(Piece(change="added", text="".join(new[new_at : run.b])))
            old_at, new_at = run.a + run.size, run.b + run.size
            pieces.append(Piece(change="same", text="".join(old[run.a : old_at])))
    return [piece for piece in pieces if piece.text]
