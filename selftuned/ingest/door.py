"""Decides which sessions and records may be stored: not excluded ones, forgotten ones, or our own calls."""

import fnmatch
import os
import unicodedata
from collections.abc import Iterable

from msgspec.structs import replace
from sqlalchemy import Connection, Delete, delete, exists, insert, select

from selftuned.agents.records import Activity, Batch, Prompt, Session, Use
from selftuned.base.processes import SCRATCH_PREFIX
from selftuned.runtime.context import Runtime
from selftuned.store.facts import set_fact
from selftuned.store.queries import among
from selftuned.store.tables.timeline import (
    FROM_FORK,
    activities,
    forgotten_keys,
    forgotten_periods,
    ignored_keys,
    ignored_sessions,
    prompts,
    sessions,
    uses,
)

HAS_WITHDRAWN = "has_withdrawn"  # a fact: rows were removed, and their text may still be on disk


def is_within(cwd: str, folders: Iterable[str]) -> bool:
    return any(f"{cwd}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)


def is_excluded(runtime: Runtime, cwd: str) -> bool:
    if f"/{SCRATCH_PREFIX}" in cwd:
        return True
    listed = runtime.settings.privacy.excluded_projects
    named = [
        pattern.rstrip("/") if pattern.startswith("*") else str(runtime.host.expand(pattern)) for pattern in listed
    ]
    if not named or not cwd:
        return False
    patterns = {_folded(form) for pattern in named for form in (pattern, os.path.realpath(pattern))}
    return any(
        is_within(form, patterns) or any(fnmatch.fnmatchcase(f"{form}/", f"{pattern}/*") for pattern in patterns)
        for form in {_folded(cwd), _folded(os.path.realpath(cwd))}
    )


def _folded(path: str) -> str:
    """To a Mac, letter case and the form of an accent mean nothing. Elsewhere, excluding more is the safer error."""
    return unicodedata.normalize("NFC", path).casefold()


def admit(runtime: Runtime, connection: Connection, agent: str, batch: Batch) -> Batch:
    periods = connection.execute(select(forgotten_periods)).all()
    floor = max((period.before for period in periods if period.project is None), default=float("-inf"))
    projects = [(period.project, period.before) for period in periods if period.project]
    barred = _barred_sessions(runtime, connection, agent, batch, projects)
    keys = [record.key for records in (batch.prompts, batch.uses, batch.activities) for record in records]
    forgotten = select(forgotten_keys.c.key).where(forgotten_keys.c.agent == agent, among(forgotten_keys.c.key, keys))
    gone = set(connection.scalars(forgotten)) | _barred_copies(connection, agent, batch, barred)

    def passes(session: str, at: float, key: str = "") -> bool:
        return at >= floor and session not in barred and key not in gone

    kept = Batch(
        prompts=[prompt for prompt in batch.prompts if prompt.text and passes(prompt.session, prompt.at, prompt.key)],
        uses=[use for use in batch.uses if passes(use.session, use.at, use.key)],
        activities=[work for work in batch.activities if passes(work.session, work.at, work.key)],
    )
    alive = {record.session for records in (kept.prompts, kept.uses) for record in records}
    kept.listings = [it for it in batch.listings if it.session in alive or passes(it.session, it.at)]
    kept.sessions = [
        replace(it, at=max(it.at, floor)) for it in batch.sessions if it.id in alive or passes(it.id, it.at)
    ]
    return kept


def _barred_copies(connection: Connection, agent: str, batch: Batch, barred: set[str]) -> set[str]:
    """The keys of what forks copied from barred sessions. A copy that was read before its original is removed."""
    records: list[Prompt | Use | Activity] = [*batch.prompts, *batch.uses, *batch.activities]
    if originals := {it.key: it.session for it in records if it.session in barred and not it.copied}:
        rows = [{"agent": agent, "key": key, "external_id": session} for key, session in originals.items()]
        connection.execute(insert(ignored_keys).prefix_with("OR IGNORE"), rows)
        for table in (prompts, uses, activities):
            copies = delete(table).where(table.c.agent == agent, table.c.standing == FROM_FORK)
            _withdraw(connection, copies.where(among(table.c.key, originals)))
    copied = among(ignored_keys.c.key, [it.key for it in records if it.copied])
    return set(connection.scalars(select(ignored_keys.c.key).where(ignored_keys.c.agent == agent, copied)))


def _barred_sessions(
    runtime: Runtime, connection: Connection, agent: str, batch: Batch, forgotten_projects: list[tuple[str, float]]
) -> set[str]:
    """The verdict is stored, because a session's later records do not say where it started."""
    named = {it.session for records in (batch.prompts, batch.uses, batch.activities, batch.listings) for it in records}
    named |= {session.id for session in batch.sessions}
    ours = ignored_sessions.c.agent == agent
    rows = connection.execute(select(ignored_sessions).where(ours, among(ignored_sessions.c.external_id, named)))
    before = {row.external_id: row.forgotten for row in rows}
    stored = select(sessions).where(
        sessions.c.agent == agent, among(sessions.c.external_id, named), sessions.c.cwd != ""
    )
    located = [Session(row.external_id, row.cwd, row.started_at) for row in connection.execute(stored)]
    located += [session for session in batch.sessions if session.cwd and session.started_here]
    placed = {session.id for session in located}
    located += [session for session in batch.sessions if session.cwd and session.id not in placed]
    excluded = {cwd for cwd in {session.cwd for session in located} if is_excluded(runtime, cwd)}

    verdicts = {name: forgotten for name, forgotten in before.items() if forgotten}
    for session in located:
        if any(session.at < until and is_within(session.cwd, [project]) for project, until in forgotten_projects):
            verdicts[session.id] = True
        elif session.cwd in excluded:
            verdicts.setdefault(session.id, False)
    if welcome_again := (before.keys() & placed) - verdicts.keys():
        connection.execute(delete(ignored_sessions).where(ours, among(ignored_sessions.c.external_id, welcome_again)))
        theirs = among(ignored_keys.c.external_id, welcome_again)
        connection.execute(delete(ignored_keys).where(ignored_keys.c.agent == agent, theirs))
    if new := {name: forgotten for name, forgotten in verdicts.items() if before.get(name) != forgotten}:
        values = [{"agent": agent, "external_id": name, "forgotten": forgotten} for name, forgotten in new.items()]
        connection.execute(insert(ignored_sessions).prefix_with("OR REPLACE"), values)
        only_subagents = ~exists().where(prompts.c.session_id == sessions.c.id)
        unplaced = delete(sessions).where(sessions.c.agent == agent, (sessions.c.cwd == "") | only_subagents)
        _withdraw(connection, unplaced.where(among(sessions.c.external_id, new)))
    return (before.keys() - welcome_again) | verdicts.keys()


def _withdraw(connection: Connection, rows: Delete) -> None:
    """Remove what was let in before anything showed that it is barred."""
    if connection.execute(rows).rowcount:
        set_fact(connection, HAS_WITHDRAWN, True)
