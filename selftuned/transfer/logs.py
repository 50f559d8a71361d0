"""The history as JSONL logs, with the file and field names of the TypeScript selftune. Each is oldest first."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, func, select

from selftuned.base.clock import to_iso
from selftuned.base.secrets import mask_secrets
from selftuned.loop.runs import RunReport
from selftuned.release import ledger
from selftuned.store.tables.detection import signals
from selftuned.store.tables.loop import runs
from selftuned.store.tables.releases import proposal_events, proposals
from selftuned.store.tables.skills import skills
from selftuned.store.tables.timeline import activities, prompts, sessions, uses

Subject = Literal["queries", "skills", "telemetry", "audit", "evidence", "signals", "orchestrate"]
Lines = Iterator[dict[str, Any]]


def _queries(connection: Connection, since: float) -> Lines:
    query = select(*prompts.c["at", "text", "agent"], sessions.c.external_id).join(sessions)
    for row in connection.execute(query.where(prompts.c.at >= since).order_by(prompts.c.at, prompts.c.id)):
        yield {"timestamp": to_iso(row.at), "session_id": row.external_id, "query": row.text, "source": row.agent}


def _uses(connection: Connection, since: float, *conditions: ColumnElement[bool], suffix: str = "") -> Lines:
    query = select(
        uses, sessions.c.external_id, prompts.c.text, skills.c.name.label("skill"), *skills.c["real_path", "project"]
    )
    joined = uses.join(sessions).outerjoin(prompts, prompts.c.id == uses.c.prompt_id).outerjoin(skills)
    for row in connection.execute(query.select_from(joined).where(uses.c.at >= since, *conditions).order_by(uses.c.at)):
        yield {
            "timestamp": to_iso(row.at),
            "session_id": row.external_id,
            "skill_name": row.skill or row.name,
            "skill_path": row.real_path or row.path or "",
            "skill_scope": "project" if row.project else "global" if row.real_path else None,
            "query": row.text or "",
            "triggered": row.triggered,
            "source": row.agent + suffix,
            "mode": row.mode,
        }


def _repaired_uses(connection: Connection, since: float) -> Lines:
    return _uses(connection, since, uses.c.prompt_id.is_not(None), suffix="_repair")


def _telemetry(connection: Connection, since: float) -> Lines:
    asked = prompts.c.session_id == sessions.c.id
    last = select(prompts.c.text).where(asked).order_by(prompts.c.at.desc()).limit(1).scalar_subquery()
    query = select(sessions, last.label("last"), select(func.count()).where(asked).scalar_subquery().label("turns"))
    totals = select(*activities.c["tools", "errors", "input_tokens", "output_tokens"])
    fired = select(uses.c.name).where(uses.c.triggered).order_by(uses.c.at)
    for row in connection.execute(query.where(sessions.c.ended_at >= since).order_by(sessions.c.started_at)):
        work = connection.execute(totals.where(activities.c.session_id == row.id)).all()
        names = list(dict.fromkeys(connection.scalars(fired.where(uses.c.session_id == row.id))))
        tools = sum((Counter(it.tools) for it in work), Counter[str]())
        yield {
            "timestamp": to_iso(row.started_at),
            "session_id": row.external_id,
            "cwd": row.cwd,
            "tool_calls": dict(tools),
            "total_tool_calls": tools.total(),
            "skills_triggered": names,
            "skills_invoked": names,
            "assistant_turns": row.turns,
            "errors_encountered": sum(it.errors for it in work),
            "last_user_query": row.last or "",
            "source": row.agent,
            "input_tokens": sum(it.input_tokens for it in work),
            "output_tokens": sum(it.output_tokens for it in work),
        }


def _audit(connection: Connection, since: float) -> Lines:
    query = select(proposal_events, skills.c.name, proposals.c.evidence)
    query = query.select_from(proposal_events.join(proposals).join(skills)).where(proposal_events.c.at >= since)
    for row in connection.execute(query.order_by(proposal_events.c.at, proposal_events.c.id)):
        yield {
            "timestamp": to_iso(row.at),
            "proposal_id": row.proposal_id,
            "skill_name": row.name,
            "action": row.action,
            "details": row.details,
            "eval_snapshot": row.evidence if row.action == "deployed" else None,
        }


def _evidence(connection: Connection, since: float) -> Lines:
    for proposal in reversed(ledger.find(connection, proposals.c.created_at >= since)):
        file = ledger.files_of(connection, proposal)[ledger.SKILL_FILE]
        text = ledger.description_in if proposal.kind == "description" else _whole_text
        yield {
            "timestamp": to_iso(proposal.created_at.timestamp()),
            "proposal_id": proposal.id,
            "skill_name": proposal.skill,
            "skill_path": str(proposal.skill_path),
            "target": proposal.kind,
            "stage": proposal.state,
            "rationale": proposal.rationale,
            "details": proposal.reason,
            "original_text": text(file.before),
            "proposed_text": text(file.after),
            "validation": proposal.evidence,
        }


def _whole_text(content: bytes | None) -> str:
    return mask_secrets((content or b"").decode(errors="replace"))


def _signals(connection: Connection, since: float) -> Lines:
    query = select(signals, sessions.c.external_id, prompts.c.text, skills.c.name)
    query = query.select_from(signals.join(prompts).join(sessions).join(skills)).where(signals.c.at >= since)
    for row in connection.execute(query.order_by(signals.c.at)):
        yield {
            "timestamp": to_iso(row.at),
            "session_id": row.external_id,
            "query": row.text,
            "signal_type": "correction" if row.kind == "miss" else row.kind,
            "mentioned_skill": row.name,
            "consumed": row.consumed,
        }


def _runs(connection: Connection, since: float) -> Lines:
    for row in connection.execute(select(runs).where(runs.c.at >= since).order_by(runs.c.at)):
        report = RunReport.model_validate(row.report)
        fields = report.model_dump(mode="json", by_alias=False)
        fields["skill_actions"] = fields.pop("decisions")
        yield fields | {"run_id": row.id, "timestamp": to_iso(report.timestamp.timestamp())}


LOGS: dict[str, tuple[Subject, Callable[[Connection, float], Lines]]] = {
    "all_queries_log.jsonl": ("queries", _queries),
    "skill_usage_log.jsonl": ("skills", _uses),
    "skill_usage_repaired.jsonl": ("skills", _repaired_uses),
    "session_telemetry_log.jsonl": ("telemetry", _telemetry),
    "evolution_audit_log.jsonl": ("audit", _audit),
    "evolution_evidence_log.jsonl": ("evidence", _evidence),
    "signal_log.jsonl": ("signals", _signals),
    "orchestrate_run_log.jsonl": ("orchestrate", _runs),
}
