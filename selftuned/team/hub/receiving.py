"""Stores an upload in place of the machine's last one, so repeats add nothing and corrections carry over."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Table, delete, func, insert, select

from selftuned.base.clock import DAY
from selftuned.base.errors import SelftuneError
from selftuned.team.hub.database import counts, deploys, machines, members, versions
from selftuned.team.hub.members import locked_out
from selftuned.team.protocol import KEPT_DAYS, Payload

MAX_MACHINES = 20


def receive(connection: Connection, member_id: int, machine: str, payload: Payload, now: float) -> None:
    withdraw(connection, member_id, machine)
    theirs = select(machines.c.id).where(machines.c.member_id == member_id)
    if connection.execute(select(func.count()).select_from(theirs.subquery())).scalar_one() >= MAX_MACHINES:
        remedy = "Run `selftune alpha leave` on one of them, or ask whoever runs the hub to erase and add you."
        raise SelftuneError("TOO_MANY_MACHINES", f"A member can upload from {MAX_MACHINES} machines.", remedy)
    added = insert(machines).values(member_id=member_id, key=machine, uploaded_at=now)
    machine_id = connection.execute(added.returning(machines.c.id)).scalar_one()
    _insert(connection, versions, machine_id, [version.model_dump() for version in payload.versions])
    _insert(connection, deploys, machine_id, [deploy.model_dump() for deploy in payload.deploys])
    _insert(connection, counts, machine_id, list(_count_rows(payload)))
    # History that the member moved here from another of their machines counts once.
    others = connection.scalars(theirs.where(machines.c.id != machine_id)).all()
    for table in (counts, deploys) if others else ():
        moved = table.c.mark.in_(select(table.c.mark).where(table.c.machine_id == machine_id).correlate(None))
        connection.execute(delete(table).where(table.c.machine_id.in_(others), moved))


def withdraw(connection: Connection, member_id: int, machine: str) -> None:
    """Also locks the member's row, so that their machines take turns and a revocation waits or wins."""
    member = select(members.c.id).where(members.c.id == member_id, members.c.token_hash.is_not(None))
    if connection.scalar(member.with_for_update()) is None:
        raise locked_out()
    connection.execute(delete(machines).where(machines.c.member_id == member_id, machines.c.key == machine))


def drop_silent_machines(connection: Connection, now: float) -> None:
    connection.execute(delete(machines).where(machines.c.uploaded_at < now - KEPT_DAYS * DAY))


def _count_rows(payload: Payload) -> Iterator[dict[str, Any]]:
    for day in payload.days:
        for tally in day.tallies:
            place = {"skill": tally.skill, "version": tally.version, "day": day.day, "mark": day.mark}
            amounts = [*tally.model_dump(exclude={"skill", "version", "causes"}).items(), *tally.causes.items()]
            yield from (place | {"kind": kind, "amount": amount} for kind, amount in amounts if amount)


def _insert(connection: Connection, table: Table, machine_id: int, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(insert(table), [row | {"machine_id": machine_id} for row in rows])
