"""Answers what was proposed, deployed and undone."""

from datetime import datetime

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, select

from selftuned.base.errors import SelftuneError
from selftuned.base.views import View
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.release import ledger
from selftuned.release.ledger import Action, Kind, Version
from selftuned.runtime.context import Runtime
from selftuned.store.tables.releases import proposal_events, proposals
from selftuned.store.tables.skills import skills


class HistoryRequest(SkillChoice):
    limit: int = Field(50, ge=1, le=10_000)


class ProposalsRequest(HistoryRequest):
    all: bool = Field(False, description="Every version, not only those that wait.")


class AuditEntry(View):
    id: int
    at: datetime = Field(serialization_alias="timestamp")
    proposal_id: str
    skill_name: str
    kind: Kind
    origin: str
    action: Action
    details: str
    unattended: bool


class History(View):
    events: list[AuditEntry]  # newest first
    more: bool


class ProposalList(View):
    proposals: list[Version]  # newest first
    more: bool


def history(runtime: Runtime, request: HistoryRequest) -> History:
    conditions = _of_skill(runtime, request)
    with runtime.db.read() as connection:
        found = audit_trail(connection, *conditions, limit=request.limit + 1)
    return History(events=found[: request.limit], more=len(found) > request.limit)


def audit_trail(connection: Connection, *conditions: ColumnElement[bool], limit: int) -> list[AuditEntry]:
    """Newest first."""
    query = select(proposal_events, proposals.c.kind, proposals.c.origin, skills.c.name.label("skill_name"))
    query = query.select_from(proposal_events.join(proposals).join(skills)).where(*conditions)
    newest = query.order_by(proposal_events.c.at.desc(), proposal_events.c.id.desc()).limit(limit)
    return [AuditEntry.model_validate(row) for row in connection.execute(newest)]


def list_proposals(runtime: Runtime, request: ProposalsRequest) -> ProposalList:
    conditions = _of_skill(runtime, request) + ([] if request.all else [proposals.c.state == "waiting"])
    with runtime.db.read() as connection:
        found = ledger.find(connection, *conditions, limit=request.limit + 1)
        versions = [ledger.version_of(connection, proposal) for proposal in found[: request.limit]]
    return ProposalList(proposals=versions, more=len(found) > request.limit)


def show_proposal(runtime: Runtime, proposal_id: str) -> Version:
    with runtime.db.read() as connection:
        return ledger.version_of(connection, ledger.get(connection, proposal_id))


def _of_skill(runtime: Runtime, choice: SkillChoice) -> list[ColumnElement[bool]]:
    if not choice.skill and not choice.skill_path:
        return []
    try:
        return [proposals.c.skill_id == find_skill(runtime, choice).id]
    except SelftuneError as error:  # a skill that is no longer on disk keeps its history
        with runtime.db.read() as connection:
            known = list(connection.scalars(select(skills.c.id).where(skills.c.name == choice.skill)))
        if error.code != "SKILL_NOT_FOUND" or not known:
            raise
        return [proposals.c.skill_id.in_(known)]
