"""Stores what an examination found, writing only what differs and leaving labels and verdicts as they are."""

from collections import defaultdict
from dataclasses import astuple, fields

from sqlalchemy import Connection, delete, insert, select

from selftuned.catalogue.snapshot import Snapshot
from selftuned.detect.diagnosis import REWRITABLE
from selftuned.detect.findings import Complaint, Finding, Reading
from selftuned.detect.turns import ABANDONED_SECONDS, Conversation, Turn
from selftuned.store.queries import among
from selftuned.store.tables.detection import findings, rankings, signals, unexamined
from selftuned.store.tables.timeline import prompts, sessions

_COLUMNS = [column.name for column in fields(Finding)]
_UPSERT = f"""
    INSERT INTO findings ({", ".join(_COLUMNS)}) VALUES ({", ".join("?" * len(_COLUMNS))})
    ON CONFLICT DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS[2:])}"""


def record(connection: Connection, snapshot: Snapshot, conversations: list[Conversation], ranked: list[Turn]) -> int:
    """Returns how many corrections are new. Prompts may have been forgotten since they were read."""
    ids = [conversation.id for conversation in conversations]
    alive = set(connection.scalars(select(prompts.c.id).where(among(prompts.c.session_id, ids))))
    rows = [
        {"prompt_id": it.prompt_id, "stamp": it.stamp, "matches": [astuple(match) for match in it.matches or []]}
        for it in ranked
        if it.prompt_id in alive
    ]
    if rows:
        connection.execute(insert(rankings).prefix_with("OR REPLACE"), rows)
    complaints = _record_findings(connection, snapshot, conversations, alive)
    connection.execute(delete(unexamined).where(among(unexamined.c.session_id, ids)))
    for conversation in conversations:
        if conversation.turns and conversation.turns[-1].running:
            later = select(sessions.c.id, sessions.c.ended_at + ABANDONED_SECONDS)
            later = later.where(sessions.c.id == conversation.id)
            connection.execute(insert(unexamined).from_select(["session_id", "due"], later))
    return _record_signals(connection, complaints, alive)


def _record_findings(
    connection: Connection, snapshot: Snapshot, conversations: list[Conversation], alive: set[int]
) -> list[Complaint]:
    before: dict[tuple[int, int], Finding] = {}
    settled: dict[int, list[int]] = defaultdict(list)
    stored = select(*(findings.c[name] for name in _COLUMNS), findings.c.label, findings.c.judge)
    for *values, label, judge in connection.execute(stored.where(among(findings.c.prompt_id, alive))):
        old = Finding(*values)
        if old.skill_id in snapshot.skills or old.loaded:  # the misses of a skill that has gone stay as they were
            before[old.prompt_id, old.skill_id] = old
            if label is not None or judge is not None:
                settled[old.prompt_id].append(old.skill_id)
    changed, complaints = [], []
    for conversation in conversations:
        reading = Reading(conversation.turns, snapshot.skills, settled)
        complaints += reading.complaints
        recorded = {turn.prompt_id for turn in conversation.turns if turn.offer.recorded}
        for key, finding in reading.findings.items():
            earlier = before.pop(key, None)
            if earlier and _knew_better(earlier, finding, finding.prompt_id in recorded):
                finding.cause, finding.rival_id = earlier.cause, earlier.rival_id
            if finding != earlier and finding.prompt_id in alive:
                changed.append(tuple(vars(finding).values()))
    if changed:
        connection.exec_driver_sql(_UPSERT, changed)
    if before:
        connection.exec_driver_sql("DELETE FROM findings WHERE prompt_id = ? AND skill_id = ?", list(before))
    return complaints


def _knew_better(earlier: Finding, finding: Finding, recorded: bool) -> bool:
    """Mending a header today does not make yesterday's miss a matter of wording."""
    was_hidden = earlier.cause not in ("", "not_offered", *REWRITABLE)
    return was_hidden and (finding.cause == "not_offered" or (finding.cause in REWRITABLE and not recorded))


def _record_signals(connection: Connection, complaints: list[Complaint], alive: set[int]) -> int:
    """A signal is raised once, whatever later examinations make of its prompt."""
    rows = [vars(complaint) for complaint in complaints if complaint.prompt_id in alive]
    return connection.execute(insert(signals).prefix_with("OR IGNORE"), rows).rowcount if rows else 0
