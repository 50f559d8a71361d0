"""The old eval sets took their labels from uses that were tied to the wrong prompts. This checks them again."""

import json
from pathlib import Path
from typing import Any

from sqlalchemy import select

from selftuned.base.files import write_file
from selftuned.base.secrets import mask_secrets
from selftuned.base.text import counted
from selftuned.runtime.context import Runtime
from selftuned.store.tables.timeline import prompts, uses

_OLD_LENGTH = 500  # where the old sets cut a prompt


def correct_eval_sets(runtime: Runtime) -> list[str]:
    """Entries that the user or a model wrote stay as they are. Returns a warning for each file that changed."""
    warnings = []
    for path in sorted((runtime.folder / "eval-sets").glob("*.json")):
        if not (entries := _entries(path)):
            continue
        query = select(prompts.c.text).join(uses, uses.c.prompt_id == prompts.c.id)
        with runtime.db.read() as connection:
            texts = connection.scalars(query.where(uses.c.name == path.stem, uses.c.triggered))
            fired = {text[:_OLD_LENGTH].strip() for text in texts}
        masked = [entry | {"query": mask_secrets(entry["query"])} for entry in entries]
        checked = [_checked(entry, fired) for entry in masked]
        if checked != entries:
            text = json.dumps(list(filter(None, checked)), indent=2, ensure_ascii=False)
            write_file(path, f"{text}\n".encode(errors="replace"))
        if wrong := sum(new != old for new, old in zip(checked, masked, strict=True)):
            warnings.append(
                f"{path}: removed or corrected {counted(wrong, 'label')} that the history does not bear out."
            )
    return warnings


def _entries(path: Path) -> list[dict[str, Any]]:
    """Nothing for a file in any other shape: whatever reads it will say what is wrong."""
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return []
    fits = isinstance(found, list) and all(isinstance(it, dict) and isinstance(it.get("query"), str) for it in found)
    return found if fits else []


def _checked(entry: dict[str, Any], fired: set[str]) -> dict[str, Any] | None:
    if entry.get("source") != "log" or "origin" in entry:  # only ours have an origin
        return entry
    did_fire = entry["query"][:_OLD_LENGTH].strip() in fired
    if did_fire == bool(entry.get("should_trigger")):
        return entry
    return entry | {"should_trigger": True, "invocation_type": None} if did_fire else None
