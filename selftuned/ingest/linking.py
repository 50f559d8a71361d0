"""Reconciles the rows of sessions that just changed. Each rule looks at the rows alone, never at their order."""

import json
import os
from collections import Counter

from sqlalchemy import Connection, func, select, update

from selftuned.skills.intent import is_about_skill_file
from selftuned.store.facts import get_fact, set_fact
from selftuned.store.queries import among
from selftuned.store.tables.timeline import (
    GUESSED,
    MOVED_IN,
    PROVISIONAL,
    UNKNOWN_PROMPT,
    activities,
    prompts,
    sessions,
    uses,
)

_TOUCHED = "(SELECT value FROM json_each(?))"
# A hook's clock and its transcript's differ by less than this.
_SLACK_SECONDS = 2
_QUEUED_SECONDS = 60
_SAME_TURN = "(early.turn IS NULL OR late.turn IS NULL OR early.turn = late.turn)"
_TWINS = {
    # A prompt that was queued during one turn can be recorded under the next.
    "prompts": f"early.digest = late.digest AND ({_SAME_TURN} OR late.at >= early.at)",
    "uses": f"early.name = late.name AND early.mode = late.mode AND {_SAME_TURN}",
}


def settle_provisional(connection: Connection, touched: list[int]) -> None:
    """Where a transcript has the twin of a hook's row, keep one row: the transcript's facts under the older id."""
    for table, twins in _TWINS.items():
        # The few provisional rows must lead: left to itself, SQLite compares every pair of a session's rows.
        pairs = connection.exec_driver_sql(
            f"""SELECT early.id, late.id
                FROM {table} early INDEXED BY provisional_{table} CROSS JOIN {table} late USING (session_id)
                WHERE early.standing = {PROVISIONAL} AND early.session_id IN {_TOUCHED}
                  AND late.standing < {PROVISIONAL} AND {twins} ORDER BY late.id, early.id""",
            (json.dumps(touched),),
        ).all()
        heirs: dict[int, int] = {}
        for early, late in pairs:
            if early < late and early not in heirs and late not in heirs.values():
                heirs[early] = late
        for early in {early for early, _ in pairs} - heirs.keys():
            connection.exec_driver_sql(f"DELETE FROM {table} WHERE id = ?", (early,))
        for early, late in heirs.items():
            facts = (
                connection.exec_driver_sql(f"DELETE FROM {table} WHERE id = ? RETURNING *", (late,)).mappings().one()
            )
            settings = ", ".join(f"{name} = :{name}" for name in facts)
            connection.exec_driver_sql(f"UPDATE {table} SET {settings} WHERE id = :id", {**facts, "id": early})
    _drop_outranked(connection, touched)


def _drop_outranked(connection: Connection, touched: list[int]) -> None:
    """Remove moved-in rows for moments that a transcript covers. A resumed session's may begin after them."""
    ids = (json.dumps(touched),)
    old = f"early.standing = {MOVED_IN} AND early.session_id IN {_TOUCHED}"
    spoken = f"SELECT 1 FROM prompts late WHERE late.standing < {PROVISIONAL}"
    here = f"{spoken} AND late.session_id = early.session_id"
    begun = f"EXISTS ({here} AND late.at <= early.at + {_SLACK_SECONDS})"
    connection.exec_driver_sql(
        f"""DELETE FROM prompts AS early WHERE {old} AND (
                ({begun} AND EXISTS ({here} AND late.at >= early.at - {_SLACK_SECONDS}))
                OR EXISTS ({here} AND late.digest = early.digest AND late.at <= early.at + {_QUEUED_SECONDS})
                OR EXISTS ({spoken} AND late.at = early.at AND late.digest = early.digest))""",  # a fork's copy
        ids,
    )
    for table in ("uses", "activities"):
        orphaned = "NOT EXISTS (SELECT 1 FROM prompts WHERE agent = early.agent AND key = early.prompt_key)"
        outranked = f"iif(prompt_key = '{UNKNOWN_PROMPT}', {begun}, {orphaned})"
        connection.exec_driver_sql(f"DELETE FROM {table} AS early WHERE {old} AND {outranked}", ids)
    connection.exec_driver_sql(
        f"""DELETE FROM uses AS early WHERE {old} AND key LIKE '{GUESSED}%' AND EXISTS (
                SELECT 1 FROM uses WHERE session_id = early.session_id AND standing = {MOVED_IN} AND id != early.id
                AND name = early.name AND mode = early.mode)""",
        ids,
    )


def drop_unconfirmed(connection: Connection) -> Counter[tuple[str, int]]:
    """Remove what a hook reported and the transcript went past without, such as a prompt that another hook blocked."""
    dropped = Counter(
        (row.agent, row.session_id)
        for table in _TWINS
        for row in connection.exec_driver_sql(
            f"""DELETE FROM {table} AS early INDEXED BY provisional_{table} WHERE standing = {PROVISIONAL}
                AND NOT (SELECT damaged FROM sessions WHERE id = early.session_id) AND EXISTS (
                    SELECT 1 FROM prompts late WHERE late.session_id = early.session_id
                    AND late.standing < {PROVISIONAL} AND late.at > early.at + {_SLACK_SECONDS})
                RETURNING agent, session_id"""
        )
    )
    if touched := [session_id for _, session_id in dropped]:
        link_to_prompts(connection, touched)
        mark_changed(connection, touched)
    return dropped


def link_to_prompts(connection: Connection, touched: list[int]) -> None:
    for table in ("uses", "activities"):
        in_session = "SELECT id FROM prompts WHERE session_id = it.session_id"
        cause = f"""coalesce(
            (SELECT id FROM prompts WHERE agent = it.agent AND key = it.prompt_key),
            ({in_session} AND turn = it.turn AND at <= it.at ORDER BY at DESC, id DESC LIMIT 1),
            ({in_session} AND turn = it.turn ORDER BY at LIMIT 1),
            ({in_session} AND at <= it.at ORDER BY at DESC, id DESC LIMIT 1))"""
        connection.exec_driver_sql(
            f"""UPDATE {table} AS it SET prompt_id = {cause}
                WHERE session_id IN {_TOUCHED} AND prompt_key IS NOT '{UNKNOWN_PROMPT}' AND prompt_id IS NOT {cause}""",
            (json.dumps(touched),),
        )


def weigh_reads(connection: Connection, touched: list[int]) -> None:
    """For an agent that loads skills by reading: a read is a trigger unless the turn was about the file itself."""
    edited = select(func.json_group_array(func.json(activities.c.edited)))
    reads = (
        select(uses, prompts.c.text, edited.where(activities.c.prompt_id == uses.c.prompt_id).label("edited"))
        .outerjoin(prompts, prompts.c.id == uses.c.prompt_id)
        .where(
            among(uses.c.session_id, touched), uses.c.mode == "read", ~uses.c.attached | uses.c.skill_id.is_not(None)
        )
    )
    for read in connection.execute(reads).all():
        edits = {os.path.realpath(path) for paths in json.loads(read.edited) for path in paths}
        was_edited = bool(edits and read.path and os.path.realpath(read.path) in edits)
        triggered = not was_edited and not is_about_skill_file(read.text or "")
        if triggered != read.triggered:
            connection.execute(update(uses).where(uses.c.id == read.id).values(triggered=triggered))


def mark_changed(connection: Connection, touched: list[int]) -> None:
    revision = get_fact(connection, "revision", 0) + 1
    set_fact(connection, "revision", revision)
    connection.execute(update(sessions).where(among(sessions.c.id, touched)).values(revision=revision))
