"""Says which skill each recorded use belongs to: by its file where that is known, else by the name in its session."""

import os
from pathlib import Path

from sqlalchemy import Connection, bindparam, select, text, update

from selftuned.base.text import readable
from selftuned.catalogue.catalogue import OWN_SKILL, Catalogue
from selftuned.catalogue.identity import add_skill
from selftuned.catalogue.snapshot import Snapshot
from selftuned.ingest.linking import mark_changed
from selftuned.runtime.context import Runtime
from selftuned.store.tables.skills import skills
from selftuned.store.tables.timeline import sessions, uses

_WAITING = (
    select(*uses.c["id", "session_id", "agent", "name", "path", "mode", "at"], sessions.c.cwd)
    .join(sessions)
    .where(text("attached = 0"))  # written as its partial index is
)


def attach_uses(runtime: Runtime) -> None:
    with runtime.db.read() as connection:
        if connection.execute(_WAITING.limit(1)).first() is None:
            return
    catalogue = runtime.part(Catalogue)
    snapshot = catalogue.refresh()
    with runtime.db.write() as connection:
        waiting = connection.execute(_WAITING).all()
        if not waiting:
            return
        owners: dict[tuple[str, str, str, str | None, bool], int | None] = {}
        first_use: dict[int, float] = {}
        results = []
        for use in waiting:
            case, at = (use.agent, use.cwd, use.name, use.path, use.mode == "read"), use.at
            if case not in owners:
                owners[case] = _owner(connection, snapshot, *case, at)
            if (owner := owners[case]) is not None:
                first_use[owner] = min(at, first_use.get(owner, at))
            results.append((owner, owner is not None, use.id))
        attach = "UPDATE uses SET attached = 1, skill_id = ?, triggered = triggered AND ? WHERE id = ?"
        connection.exec_driver_sql(attach, results)
        mark_changed(connection, list({use.session_id for use in waiting}))
        earlier = update(skills).where(skills.c.id == bindparam("skill"), skills.c.offered_since > bindparam("first"))
        moved = [
            connection.execute(earlier.values(offered_since=at), {"skill": skill, "first": at}).rowcount
            for skill, at in first_use.items()
        ]
    if any(moved):
        catalogue.forget_rows()


def _owner(
    connection: Connection, snapshot: Snapshot, agent: str, cwd: str, name: str, path: str | None, read: bool, at: float
) -> int | None:
    if name == OWN_SKILL:
        return None
    real = path and readable(os.path.realpath(path))
    if real and (skill := snapshot.by_real_path.get(Path(real))):
        return skill.id
    if real and (removed := connection.scalar(select(skills.c.id).where(skills.c.real_path == real))):
        return int(removed)  # not some other skill that has its name now
    if path and read and os.path.exists(path):
        return None  # some other SKILL.md, such as one being written in the project
    if (skill_id := snapshot.names(agent, cwd).get(name)) is not None:
        return skill_id
    departed = select(skills.c.id).where(skills.c.name == name, ~skills.c.present).order_by(skills.c.id.desc())
    return connection.scalar(departed) or int(add_skill(connection, name, at).id)
