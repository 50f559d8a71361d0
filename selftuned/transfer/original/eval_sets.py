"""The old eval sets tied triggers to the wrong prompts, and called every miss a negative. This checks them."""

from typing import Any

from sqlalchemy import Connection, select

from selftuned.base.secrets import mask_secrets
from selftuned.base.text import counted
from selftuned.detect.examine import catch_up
from selftuned.detect.turns import SESSIONS_IN_DOUBT
from selftuned.ingest.quotes import opening, read_entries, write_entries
from selftuned.runtime.work import Work
from selftuned.store.tables.detection import findings
from selftuned.store.tables.skills import skills
from selftuned.store.tables.timeline import prompts, uses


def correct_eval_sets(work: Work) -> list[str]:
    """Entries that the user or a model wrote stay as they are. Returns a warning for each file that changed."""
    runtime, warnings = work.runtime, []
    for path in sorted((runtime.folder / "eval-sets").glob("*.json")):
        if not (entries := read_entries(path)):
            continue
        catch_up(work)
        with runtime.db.read() as connection:
            known = _what_is_known(connection, path.stem)
        masked = [entry | {"query": mask_secrets(entry["query"])} for entry in entries]
        checked = [_checked(entry, known) for entry in masked]
        if checked != entries:
            write_entries(path, list(filter(None, checked)))
        if wrong := sum(new != old for new, old in zip(checked, masked, strict=True)):
            warnings.append(
                f"{path}: removed or corrected {counted(wrong, 'label')} that the history does not bear out."
            )
    return warnings


def _what_is_known(connection: Connection, name: str) -> dict[str, bool]:
    """By prompt: true if it needed the skill, false if it only may have. Any other prompt is an ordinary one."""
    in_doubt = prompts.c.session_id.in_(SESSIONS_IN_DOUBT.where(uses.c.name == name))
    known = dict.fromkeys(connection.scalars(select(prompts.c.text).where(in_doubt)), False)
    found = select(prompts.c.text, findings.c.state).select_from(findings.join(prompts))
    found = found.join(skills, skills.c.id == findings.c.skill_id)
    found = found.where(skills.c.name == name, findings.c.state != "dismissed").order_by(
        findings.c.state == "confirmed"
    )
    known |= {row.text: row.state == "confirmed" for row in connection.execute(found)}
    return {opening(text): needed for text, needed in known.items()}


def _checked(entry: dict[str, Any], known: dict[str, bool]) -> dict[str, Any] | None:
    if entry.get("source") != "log" or "origin" in entry:  # only ours have an origin
        return entry
    needed, labelled = known.get(opening(entry["query"])), entry.get("should_trigger")
    if needed:
        return entry if labelled else entry | {"should_trigger": True, "invocation_type": None}
    return entry if needed is None and not labelled else None
