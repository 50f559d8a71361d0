"""Adds the rows of the attached database `other` to ours, table by table as the schema describes them.

Two rows are the same row if they agree on a unique constraint or, where a table has none, on everything but their id.
Row ids are translated wherever a foreign key holds one, and stay as they were if the table here is empty.
"""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Column, Connection, Row, Table, UniqueConstraint, select

from selftuned.detect.backlog import note_teaching
from selftuned.ingest.linking import link_to_prompts, mark_changed, settle_provisional
from selftuned.store.schema import whole_schema
from selftuned.store.tables.skills import descriptions, skills
from selftuned.store.tables.timeline import sessions

# These describe one machine's files and processes.
LOCAL_TABLES = {"facts", "jobs", "sources", "intended_writes"}
# How far detection has got. It holds for one history and its skill ids, so a merged history is examined afresh.
_PROGRESS_TABLES = {"rankings", "unexamined"}
_FACTS_OF_THE_HISTORY = "name IN ('revision', 'teachings', 'examined') OR name LIKE 'unit_tests:%'"

# Where both have a row, ours stays, unless theirs is further on...
_FURTHER_ON = {
    "prompts": "excluded.standing < standing",
    "uses": "excluded.standing < standing",
    "activities": "(excluded.standing, -excluded.events) < (standing, -events)",
    "proposals": "coalesce(excluded.ended_at, excluded.deployed_at, 0) > coalesce(ended_at, deployed_at, 0)",
    "ignored_sessions": "excluded.forgotten",
    "last_tries": "excluded.at > at",
    "package_candidates": """(excluded.won, excluded.proposal_id NOT NULL, excluded.at)
        > (won, proposal_id NOT NULL, at)""",
    "grades": "excluded.quality NOT NULL AND quality IS NULL",
}
# ...or each knows something that the other may not.
_COMBINED = {
    "sessions": """cwd = iif(cwd = '', excluded.cwd, cwd), started_at = min(started_at, excluded.started_at),
        ended_at = max(ended_at, excluded.ended_at), damaged = damaged OR excluded.damaged""",
    "skills": "offered_since = min(offered_since, excluded.offered_since), named = named OR excluded.named",
    "findings": "label = coalesce(label, excluded.label), judge = coalesce(judge, excluded.judge)",
    "signals": "consumed = consumed OR excluded.consumed",
}
# A description that quotes a forgotten prompt can no longer be recognised, so the list of them travels.
_WITHHELD_FROM_THE_TEAM = """
    INSERT OR REPLACE INTO main.facts SELECT name, json_group_array(DISTINCT version.value)
    FROM (SELECT * FROM main.facts UNION SELECT * FROM other.facts) fact, json_each(fact.value) version
    WHERE name = 'team:withheld' GROUP BY name"""
# A skill's file was first seen here long after its description began.
_REPEATED_DESCRIPTIONS = """
    DELETE FROM main.descriptions WHERE id IN (
        SELECT id FROM (
            SELECT id, text = lag(text) OVER (PARTITION BY skill_id ORDER BY since, id) AS repeats
            FROM main.descriptions)
        WHERE repeats)"""


def merge(connection: Connection, report: Callable[[str], None]) -> None:
    """With no history here, the result is a true copy, down to what the matcher made of each prompt."""
    connection.exec_driver_sql(_WITHHELD_FROM_THE_TEAM)
    if _is_blank(connection):
        connection.exec_driver_sql("DELETE FROM main.skills")  # the catalogue finds them again, under their old ids
        _copy_tables(connection, LOCAL_TABLES, report)
        progress = f"INSERT OR REPLACE INTO main.facts SELECT * FROM other.facts WHERE {_FACTS_OF_THE_HISTORY}"
        connection.exec_driver_sql(progress)
        return
    _copy_tables(connection, LOCAL_TABLES | _PROGRESS_TABLES, report)
    connection.exec_driver_sql(_REPEATED_DESCRIPTIONS)
    touched = list(connection.exec_driver_sql("SELECT here FROM other.ids_sessions").scalars())
    settle_provisional(connection, touched)
    link_to_prompts(connection, touched)
    mark_changed(connection, touched)
    note_teaching(connection)


def _is_blank(connection: Connection) -> bool:
    """Nothing is stored but what a look at the skills on disk gives."""
    about_skills = [it for it in whole_schema().sorted_tables if any(key.references(skills) for key in it.foreign_keys)]
    held = [select(it) for it in (sessions, *about_skills) if it is not descriptions]
    return not any(connection.scalar(select(rows.exists())) for rows in [*held, select(skills).where(skills.c.named)])


def _copy_tables(connection: Connection, skipped: set[str], report: Callable[[str], None]) -> None:
    for table in whole_schema().sorted_tables:
        if table.name not in skipped:
            report(f"Importing {table.name.replace('_', ' ')}")
            if _has_serial(table):
                _assign_ids(connection, table)
            _copy_rows(connection, table)


def _has_serial(table: Table) -> bool:
    return table.autoincrement_column is not None and table.autoincrement_column.name == "id"


def _stored(table: Table) -> list[Column[Any]]:
    return [column for column in table.c if column.computed is None]


def _value(column: Column[Any]) -> str:
    """For the row `it` of the other database."""
    owners = [key.column.table for key in column.foreign_keys] + [column.table] * (column.name == "id")
    if owners and owners[0].name in LOCAL_TABLES:
        return "NULL"
    if owners and _has_serial(owners[0]):
        return f'(SELECT here FROM other.ids_{owners[0].name} WHERE there = it."{column.name}")'
    return f'it."{column.name}"'


def _assign_ids(connection: Connection, table: Table) -> None:
    run, name, ids = connection.exec_driver_sql, table.name, f"other.ids_{table.name}"
    run(f"CREATE TABLE {ids} (there INTEGER PRIMARY KEY, here INTEGER NOT NULL)")
    if name != "skills":
        unique = [list(it.columns) for it in table.constraints if isinstance(it, UniqueConstraint)]
        identity = unique[0] if unique else [column for column in _stored(table) if column.name != "id"]
        same = " AND ".join(f'ours."{column.name}" IS {_value(column)}' for column in identity)
        run(f"INSERT OR IGNORE INTO {ids} SELECT it.id, ours.id FROM other.{name} it JOIN main.{name} ours ON {same}")
    elif pairs := _pair_skills(
        *(run(f"SELECT * FROM {it}.skills ORDER BY present DESC, id").all() for it in ("other", "main"))
    ):
        run(f"INSERT INTO {ids} VALUES (?, ?)", list(pairs.items()))
    used = f"SELECT id FROM main.{name} UNION ALL SELECT seq FROM main.sqlite_sequence WHERE name = '{name}'"
    new = f"FROM other.{name} WHERE id NOT IN (SELECT there FROM {ids})"
    shift = run(f"SELECT max(0, (SELECT max(id) FROM ({used})) + 1 - min(id)) {new}").scalar() or 0
    run(f"INSERT INTO {ids} SELECT id, id + ? {new}", (shift,))


def _pair_skills(theirs: Sequence[Row[Any]], ours: Sequence[Row[Any]]) -> dict[int, int]:
    """By file or, since a skill can be installed elsewhere on another machine, by name. Each has one partner."""
    likenesses: list[Callable[[Row[Any]], object]] = [
        lambda skill: skill.real_path or (skill.name,),
        lambda skill: (skill.name, skill.project),
    ]
    pairs: dict[int, int] = {}
    for likeness in likenesses:
        taken, free = set(pairs.values()), dict[object, list[int]]()
        for skill in (skill for skill in ours if skill.id not in taken):
            free.setdefault(likeness(skill), []).append(skill.id)
        for skill in theirs:
            if skill.id not in pairs and (alike := free.get(likeness(skill))):
                pairs[skill.id] = alike.pop(0)
    return pairs


def _copy_rows(connection: Connection, table: Table) -> None:
    names = [f'"{column.name}"' for column in _stored(table)]
    if table.name in _FURTHER_ON:
        replaced = ", ".join(f"{name} = excluded.{name}" for name in names if name != '"id"')
        conflict = f"DO UPDATE SET {replaced} WHERE {_FURTHER_ON[table.name]}"
    else:
        conflict = f"DO UPDATE SET {_COMBINED[table.name]}" if table.name in _COMBINED else "DO NOTHING"
    connection.exec_driver_sql(
        f"""INSERT INTO main.{table.name} ({", ".join(names)})
            SELECT {", ".join(map(_value, _stored(table)))} FROM other.{table.name} it
            WHERE true ORDER BY it.rowid ON CONFLICT {conflict}"""
    )
