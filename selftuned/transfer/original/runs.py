"""Enters the old loop's reports among ours."""

import json
from typing import Any

from sqlalchemy import Connection, insert, select

from selftuned.base.clock import from_iso, to_iso
from selftuned.base.secrets import mask_secrets
from selftuned.base.text import counted
from selftuned.loop.runs import RunReport
from selftuned.store.tables.loop import runs
from selftuned.transfer.original.rows import OldData, run_records


def add_runs(connection: Connection, data: OldData) -> None:
    """As with ours, a dry run is not stored."""
    known = {_moment(RunReport.model_validate(it)) for it in connection.scalars(select(runs.c.report))}
    for report in filter(None, map(_report, run_records(data))):
        at = _moment(report)
        if not report.dry_run and at not in known:
            known.add(at)
            row = {"at": at, "eventful": bool(report.evolved), "routine_calls": 0}
            connection.execute(insert(runs).values(**row, report=report.model_dump(mode="json")))


def _moment(report: RunReport) -> float:
    return from_iso(to_iso(report.timestamp.timestamp()))  # as a log has it


def _outcome(action: dict[str, Any]) -> str | None:
    ending = {"evolve": "deployed" if action.get("deployed") else "not_deployed", "watch": "watched"}
    return ending.get(action["action"])


def _report(record: dict[str, Any]) -> RunReport | None:
    try:
        actions = record.get("skill_actions") or json.loads(record.get("skill_actions_json") or "[]")
        decisions = [it | {"reason": mask_secrets(it["reason"]), "outcome": _outcome(it)} for it in actions]
        ours = {"run_id": None, "started_by": "typescript", "finished": True, "decisions": decisions}
        report = RunReport.model_validate({name: it for name, it in record.items() if it is not None} | ours)
    except (KeyError, TypeError, ValueError):
        return None
    report.summary = f"Tried {counted(report.evolved, 'skill')} and changed {report.deployed}."
    return report
