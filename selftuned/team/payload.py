"""Counts this machine's recent history by skill, description and day."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, Connection, Integer, cast, func, select

from selftuned.base.clock import DAY
from selftuned.base.text import digest
from selftuned.catalogue.catalogue import Catalogue
from selftuned.detect.evidence import Counts, skills_loaded_at
from selftuned.ingest.door import is_excluded
from selftuned.release import ledger
from selftuned.runtime.context import Runtime
from selftuned.store.facts import get_fact, set_fact
from selftuned.store.queries import among
from selftuned.store.tables.detection import findings
from selftuned.store.tables.releases import proposals
from selftuned.store.tables.skills import descriptions, skills
from selftuned.store.tables.timeline import prompts, sessions
from selftuned.team import protocol
from selftuned.team.protocol import Day, Deploy, Outcome, Payload, SkillVersion, Tally, day_of
from selftuned.team.redaction import Redactor, quoting

Wording = tuple[str, str]  # a skill's name and a description, neither redacted yet

_WITHHELD = "team:withheld"


def build_payload(runtime: Runtime) -> Payload:
    """A skill that was neither used, missed nor changed is left out."""
    until = (runtime.now() // DAY + 1) * DAY
    since = until - protocol.KEPT_DAYS * DAY
    drafts = {skill.id for skill in runtime.part(Catalogue).refresh().skills.values() if not skill.agents}
    with runtime.db.read() as connection:
        shared = _shared_skills(runtime, connection, drafts)
        counted = _count(connection, shared, since, until, skills_loaded_at(runtime))
        changes = _changes(connection, shared, since)
        wordings = {wording for of_day in counted.values() for wording in of_day}
        wordings |= {(change.skill, _plain(change.description_after)) for change in changes}
        versions = _versions(connection, shared, wordings, Redactor(runtime, connection))
    _keep_withheld(runtime, versions)
    days = [
        Day(day=day_of(day * DAY), mark=mark, tallies=_tallies(counted[day, mark])) for day, mark in sorted(counted)
    ]
    return Payload(versions=versions, days=days, deploys=[_deploy(change) for change in changes])


def _shared_skills(runtime: Runtime, connection: Connection, drafts: set[int]) -> list[int]:
    """Not drafts, those in an excluded project, or those with no file, whose name may be anything that was typed."""
    rows = connection.execute(select(skills).where(skills.c.real_path.is_not(None)))
    return [row.id for row in rows if row.id not in drafts and not is_excluded(runtime, row.project or row.real_path)]


def _count(
    connection: Connection, shared: list[int], since: float, until: float, loaded_at: ColumnElement[float]
) -> dict[tuple[int, str], dict[Wording, Counts]]:
    """By day and session's mark. A prompt counts for the description that its session had loaded."""
    texts = select(descriptions.c.text).where(descriptions.c.skill_id == findings.c.skill_id).limit(1)
    then = texts.where(descriptions.c.since <= loaded_at).order_by(
        descriptions.c.since.desc(), descriptions.c.id.desc()
    )
    first = texts.order_by(descriptions.c.since, descriptions.c.id)
    text = func.coalesce(then.scalar_subquery(), first.scalar_subquery(), "").label("wording")
    kinds = (
        cast(findings.c.at / DAY, Integer).label("day"),
        sessions.c.external_id,
        skills.c.name,
        text,
        *findings.c["loaded", "state", "cause"],
    )
    query = (
        select(*kinds, func.count())
        .select_from(findings.join(prompts).join(sessions).join(skills, skills.c.id == findings.c.skill_id))
        .where(findings.c.at >= since, findings.c.at < until, among(findings.c.skill_id + 0, shared))
        .where((findings.c.loaded != "") | findings.c.state.in_(["suspected", "confirmed"]))
        .group_by(*kinds)
    )
    counted: dict[tuple[int, str], dict[Wording, Counts]] = defaultdict(lambda: defaultdict(Counts))
    for day, session, name, description, *kind in connection.execute(query):
        counted[day, digest(f"{day} {session}")][name, _plain(description)].add(*kind)
    return counted


def _changes(connection: Connection, shared: list[int], since: float) -> list[ledger.Version]:
    """The deploys of a description that are live or ended lately."""
    recent = (proposals.c.state == "deployed") | (proposals.c.ended_at >= since)
    wanted = among(proposals.c.skill_id, shared), proposals.c.deployed_at.is_not(None), recent
    found = ledger.find(connection, *wanted, limit=protocol.MAX_DEPLOYS)
    versions = (ledger.version_of(connection, proposal) for proposal in found)
    return [version for version in versions if version.description_before != version.description_after]


def _versions(
    connection: Connection, shared: list[int], wordings: set[Wording], redact: Redactor
) -> list[SkillVersion]:
    named = among(skills.c.name, {name for name, _ in wordings}) & among(skills.c.id, shared)
    on_disk = connection.execute(select(skills).where(named, skills.c.present))
    current = {(row.name, _plain(row.description)) for row in on_disk}
    described = connection.execute(select(descriptions).join(skills).where(named)).all()
    # A text with no date cannot be shown to be older than the prompts.
    safe = {_plain(row.text) for row in described} - set(map(_plain, quoting(connection, described)))
    return [
        SkillVersion(
            **_keys(name, text),
            name=redact(name, protocol.MAX_NAME),
            description=redact(text, protocol.MAX_DESCRIPTION) if text in safe else protocol.HIDDEN,
            current=(name, text) in current,
        )
        for name, text in sorted(wordings | current)
    ]


def _keep_withheld(runtime: Runtime, versions: list[SkillVersion]) -> None:
    """Or forgetting a prompt would release the description that quotes it."""
    with runtime.db.write() as connection:
        withheld = set(get_fact(connection, _WITHHELD, []))
        for version in versions:
            if version.version in withheld or version.description == protocol.HIDDEN:
                version.description = protocol.HIDDEN
                withheld.add(version.version)
        set_fact(connection, _WITHHELD, sorted(withheld))


def _tallies(counted: dict[Wording, Counts]) -> list[Tally]:
    return [Tally(**_keys(*wording), **asdict(counted[wording])) for wording in sorted(counted)]


def _deploy(change: ledger.Version) -> Deploy:
    return Deploy(
        **_keys(change.skill, _plain(change.description_after)),
        mark=digest(change.id),
        day=day_of((change.deployed_at or change.created_at).timestamp()),
        outcome=_outcome(change),
        before=change.evidence.get("before"),
        after=change.evidence.get("after"),
    )


def _outcome(change: ledger.Version) -> Outcome:
    verdict = change.watch.verdict if change.watch else None
    if verdict == "regressed":
        return "regressed"
    if change.state == "rolled_back":
        return "rolled_back"
    if verdict == "stable":
        return "stable"
    return "watching" if change.state == "deployed" else "replaced"


def _keys(name: str, description: str) -> dict[str, Any]:
    return {"skill": digest(name), "version": digest(description)}


def _plain(description: str) -> str:
    return " ".join(description.split())
