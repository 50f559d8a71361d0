"""Gives each skill file its lasting id, so that a skill keeps its history when it moves, or goes and comes back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from selftuned.base.secrets import mask_secrets
from selftuned.catalogue.snapshot import Skill
from selftuned.store.queries import among
from selftuned.store.tables.skills import descriptions, rewrites, skills


@dataclass(frozen=True)
class Sighting:
    name: str
    project: str | None
    description: str
    modified: float


def record_sightings(connection: Connection, seen: dict[Path, Sighting], now: float) -> dict[Path, Row[Any]]:
    """Returns each file's row."""
    rows = connection.execute(select(skills)).all()
    wanted = {str(path) for path in seen}
    by_path = {row.real_path: row for row in rows if row.real_path in wanted}
    gone = [row for row in rows if row.real_path not in wanted]
    for path, sighting in seen.items():
        if (row := by_path.get(str(path)) or _predecessor(gone, sighting)) is None:
            row = add_skill(connection, sighting.name, now)
        _update(connection, row, path, sighting, now)
    if vanished := [row.id for row in gone if row.present]:
        connection.execute(update(skills).where(among(skills.c.id, vanished)).values(present=False))
    rewritten = (rewrites.c.skill_id == skills.c.id) & (rewrites.c.text == skills.c.description)
    present = select(skills, rewrites.c.purpose).outerjoin(rewrites, rewritten).where(skills.c.present)
    return {Path(row.real_path): row for row in connection.execute(present)}


def note_rewrite(connection: Connection, skill: Skill, description: str) -> None:
    """Call before a deploy writes this description, so that the skill's `purpose` stays what its author wrote."""
    texts = {"text": mask_secrets(description.strip()), "purpose": mask_secrets(skill.purpose)}
    connection.execute(insert(rewrites).prefix_with("OR REPLACE").values(skill_id=skill.id, **texts))


def add_skill(connection: Connection, name: str, since: float) -> Row[Any]:
    """A skill with no file yet."""
    row = insert(skills).values(name=name, present=False, description="", offered_since=since)
    return connection.execute(row.returning(skills)).one()


def _predecessor(gone: list[Row[Any]], sighting: Sighting) -> Row[Any] | None:
    """Such as a draft that was moved into place, a plugin's last version, or one that only transcripts had named."""
    for row in sorted((row for row in gone if row.name == sighting.name), key=lambda row: not row.named):
        if row.named:
            is_same = row.present or row.description == mask_secrets(sighting.description)
        else:
            is_same = row.real_path is None or row.project == sighting.project
        if is_same:
            gone.remove(row)
            return row
    return None


def _update(connection: Connection, row: Row[Any], path: Path, sighting: Sighting, now: float) -> None:
    since, description = min(sighting.modified, now), mask_secrets(sighting.description)
    values = {
        "name": sighting.name,
        "real_path": str(path),
        "project": sighting.project,
        "present": True,
        "named": row.named and row.real_path == str(path),
        "description": description,
        "offered_since": min(row.offered_since, since),
    }
    if any(getattr(row, column) != value for column, value in values.items()):
        connection.execute(update(skills).where(skills.c.id == row.id).values(values))
    if description != row.description:
        last = connection.scalar(select(func.max(descriptions.c.since)).where(descriptions.c.skill_id == row.id))
        since = now if since < (last or 0) else since  # an older file was put back, with its old time
        connection.execute(insert(descriptions).values(skill_id=row.id, since=since, text=description))
