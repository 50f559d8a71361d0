"""Writes a batch into the timeline. The statements are plain SQL: a first sync runs them for every record."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection

from selftuned.agents.protocol import Agent
from selftuned.agents.records import Activity, Batch, Prompt, Use
from selftuned.base.text import digest
from selftuned.ingest.door import admit
from selftuned.ingest.linking import link_to_prompts, mark_changed, settle_provisional, weigh_reads
from selftuned.runtime.context import Runtime
from selftuned.store.tables.timeline import FROM_FORK, FROM_TRANSCRIPT, PROVISIONAL


def _upsert(table: str, columns: str, fresher: str, also: str = "") -> str:
    """A row is replaced by one that stands better, or by a fresher reading of the same record."""
    names = ["session_id", "standing", "at", "turn", *columns.split()]
    return f"""
        INSERT INTO {table} (agent, key, {", ".join(names)}) VALUES (?, ?{", ?" * len(names)})
        ON CONFLICT (agent, key) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in names)} {also}
        WHERE excluded.standing < standing
           OR (excluded.standing = standing AND excluded.session_id = session_id AND ({fresher}))"""


_SESSIONS = """
    INSERT INTO sessions (agent, external_id, cwd, started_at, ended_at) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (agent, external_id) DO UPDATE SET
        cwd = iif(cwd = '', excluded.cwd, cwd),
        started_at = min(started_at, excluded.started_at),
        ended_at = max(ended_at, excluded.ended_at)
    WHERE (cwd = '' AND excluded.cwd != '') OR excluded.started_at < started_at OR excluded.ended_at > ended_at"""
_PROMPTS = _upsert("prompts", "digest text", "excluded.digest != digest")
_USES = _upsert(
    "uses",
    "prompt_key name path mode triggered",
    "excluded.path IS NOT NULL AND (excluded.name != name OR excluded.path IS NOT path)",
    also=", attached = 0",
)
_ACTIVITIES = _upsert(
    "activities",
    "prompt_key events ended_at tools tool_calls errors input_tokens output_tokens "
    "edited steps answer finished compacted",
    "excluded.events > events",
)


def store_batch(runtime: Runtime, agent: Agent, batch: Batch, early: int | None = None) -> Counter[tuple[str, int]]:
    """Store masked records. With an `early` standing they yield to transcripts.

    Returns how many hook records were corrected, by agent and session id.
    """
    with runtime.db.write() as connection:
        batch = admit(runtime, connection, agent.name, batch)
        changes = _total_changes(connection)
        ids = _store_sessions(connection, agent.name, batch)

        def start(record: Prompt | Use | Activity) -> tuple[Any, ...]:
            standing = early or (FROM_FORK if record.copied else FROM_TRANSCRIPT)
            from_hook = early == PROVISIONAL and isinstance(record, Prompt)
            key = f"hook:{record.session}:{record.key}" if from_hook else record.key
            return agent.name, key, ids[record.session], standing, record.at, record.turn

        touched = list(ids.values())
        waiting = _count_provisional(connection, touched)
        _run(connection, _PROMPTS, [(*start(it), digest(it.text), it.text) for it in batch.prompts])
        use_rows = [(*start(it), it.prompt_key, it.name, it.path, it.mode, it.mode != "read") for it in batch.uses]
        _run(connection, _USES, use_rows)
        _run(connection, _ACTIVITIES, [(*start(it), *_totals(it)) for it in batch.activities])
        _store_listings(connection, batch, ids)
        if _total_changes(connection) == changes:
            return Counter()
        settle_provisional(connection, touched)
        link_to_prompts(connection, touched)
        if agent.loads_by_reading:
            weigh_reads(connection, touched)
        mark_changed(connection, touched)
        return waiting - _count_provisional(connection, touched)


def _store_sessions(connection: Connection, agent: str, batch: Batch) -> dict[str, int]:
    times: dict[str, list[float]] = {}
    for session in batch.sessions:
        times.setdefault(session.id, []).append(session.at)
    for records in (batch.prompts, batch.uses, batch.listings):
        for record in records:
            times.setdefault(record.session, []).append(record.at)
    for activity in batch.activities:
        times.setdefault(activity.session, []).append(max(activity.at, activity.ended_at))
    folders = {session.id: session.cwd for session in reversed(batch.sessions) if session.cwd}
    _run(connection, _SESSIONS, [(agent, name, folders.get(name, ""), min(at), max(at)) for name, at in times.items()])
    headless = [(agent, session.id) for session in batch.sessions if session.headless]
    _run(connection, "UPDATE sessions SET headless = 1 WHERE agent = ? AND external_id = ? AND NOT headless", headless)
    _run(connection, "INSERT OR IGNORE INTO projects VALUES (?, ?)", [(agent, cwd) for cwd in set(folders.values())])
    query = "SELECT external_id, id FROM sessions WHERE agent = ? AND external_id IN (SELECT value FROM json_each(?))"
    return {row.external_id: row.id for row in connection.exec_driver_sql(query, (agent, json.dumps(list(times))))}


def _store_listings(connection: Connection, batch: Batch, ids: dict[str, int]) -> None:
    distinct = {id(listing.entries): listing.entries for listing in batch.listings}
    texts = {identity: _json(entries) for identity, entries in distinct.items()}
    digests = {identity: digest(text) for identity, text in texts.items()}
    rows = [(digests[identity], text) for identity, text in texts.items()]
    _run(connection, "INSERT OR IGNORE INTO listings (digest, entries) VALUES (?, ?)", rows)
    _run(
        connection,
        "INSERT OR IGNORE INTO offers (session_id, at, complete, listing_id) "
        "SELECT ?, ?, ?, id FROM listings WHERE digest = ?",
        [(ids[it.session], it.at, it.complete, digests[id(it.entries)]) for it in batch.listings],
    )


def _totals(it: Activity) -> tuple[Any, ...]:
    counts = (sum(it.tools.values()), it.errors, it.input_tokens, it.output_tokens)
    evidence = (_json(it.edited), _json(it.steps), it.answer, it.finished, it.compacted)
    return it.prompt_key, it.events, it.ended_at, _json(it.tools), *counts, *evidence


def _count_provisional(connection: Connection, touched: list[int]) -> Counter[tuple[str, int]]:
    among = f"standing = {PROVISIONAL} AND session_id IN (SELECT value FROM json_each(:ids))"
    query = " UNION ALL ".join(f"SELECT agent, session_id FROM {table} WHERE {among}" for table in ("prompts", "uses"))
    return Counter(
        (row.agent, row.session_id) for row in connection.exec_driver_sql(query, {"ids": json.dumps(touched)})
    )


def _total_changes(connection: Connection) -> int:
    return int(connection.exec_driver_sql("SELECT total_changes()").scalar_one())


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _run(connection: Connection, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
    if rows:
        connection.exec_driver_sql(statement, list(rows))
