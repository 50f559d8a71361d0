"""Who belongs to the hub. A token is shown once, and only its hash is kept."""

import hashlib
import re
import secrets
import unicodedata
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, case, delete, func, insert, select, update

from selftuned.base.errors import SelftuneError
from selftuned.base.views import View
from selftuned.team.hub.database import machines, members
from selftuned.team.protocol import TOKEN_BYTES, TOKEN_PREFIX

ALLOWANCE = 300  # for each member and minute, in what a page view costs
_NAME = re.compile(r"\w[\w .@'+-]{0,63}")


@dataclass(frozen=True)
class Admitted:
    id: int
    name: str


class Member(View):
    name: str
    revoked: bool
    machines: int
    uploaded_at: datetime | None


class Members(View):
    members: list[Member]


class Added(View):
    member: str
    token: str


class Revoked(View):
    member: str
    erased: bool


def add(connection: Connection, name: str) -> Added:
    """A revoked member gets a new token, and keeps their counts."""
    name = _tidy(name)
    if not _NAME.fullmatch(name):
        remedy = "Use up to 64 letters, digits, spaces and .@'+-_"
        raise SelftuneError("INVALID_FLAG", "That name cannot be used.", remedy)
    token = TOKEN_PREFIX + secrets.token_hex(TOKEN_BYTES)
    known = connection.execute(select(members).where(members.c.name == name)).first()
    if known and known.token_hash:
        remedy = "One token serves all their machines. For a new one, revoke them, then add them again."
        raise SelftuneError("MEMBER_EXISTS", f"{name} is already a member.", remedy)
    if known:
        connection.execute(update(members).where(members.c.id == known.id).values(token_hash=_hash(token)))
    else:
        connection.execute(insert(members).values(name=name, token_hash=_hash(token), minute=0, spent=0))
    return Added(member=name, token=token)


def revoke(connection: Connection, name: str, erase: bool = False) -> Revoked:
    name = _tidy(name)
    change = delete(members) if erase else update(members).values(token_hash=None)
    if not connection.execute(change.where(members.c.name == name)).rowcount:
        raise SelftuneError("MEMBER_NOT_FOUND", f"There is no member {name}.", "Run `selftuned hub list`.")
    return Revoked(member=name, erased=erase)


def list_members(connection: Connection) -> Members:
    facts = (
        members.c.name,
        members.c.token_hash.is_(None).label("revoked"),
        func.count(machines.c.id).label("machines"),
        func.max(machines.c.uploaded_at).label("uploaded_at"),
    )
    rows = connection.execute(select(*facts).outerjoin(machines).group_by(members.c.id).order_by(members.c.name))
    return Members(members=[Member.model_validate(row) for row in rows])


def admit(connection: Connection, token: str, cost: int, now: float) -> Admitted:
    """The token alone says who is calling. The allowance is kept in the database, so several hubs share it."""
    minute = int(now // 60)
    spent = case((members.c.minute == minute, members.c.spent), else_=0) + cost
    charge = update(members).where(members.c.token_hash == _hash(token)).values(minute=minute, spent=spent)
    row = connection.execute(charge.returning(members)).first()
    if row is None:
        raise locked_out()
    if row.spent > ALLOWANCE:
        message = "The hub has had too many requests with this token."
        raise SelftuneError("RATE_LIMITED", message, "Try again in a minute.", retryable=True)
    return Admitted(row.id, row.name)


def locked_out() -> SelftuneError:
    message = "The hub does not know this token, or it was revoked."
    return SelftuneError("LOCKED", message, "Ask whoever runs the hub for a new one.")


def _tidy(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().lower())


def _hash(token: str) -> str:
    """A token is 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(token.encode()).hexdigest()
