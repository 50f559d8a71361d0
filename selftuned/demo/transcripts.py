"""Writes a session as Claude Code would, so that the demo's history goes in by the same door as a real one."""

import json
import uuid
from collections.abc import Iterable
from pathlib import Path

from selftuned.base.clock import to_iso

Turn = tuple[str, str | None]  # a prompt, and the skill that it fired


def append_turns(home: Path, cwd: Path, session: str, start: float, turns: Iterable[Turn], pace: float) -> Path:
    """`pace` is the seconds from one record to the next."""
    records: list[dict[str, object]] = []

    def add(role: str, content: object, **more: object) -> None:
        facts = {"sessionId": session, "cwd": str(cwd), "timestamp": to_iso(start + pace * len(records))}
        message = {"role": role, "content": content}
        records.append({"type": role, "uuid": str(uuid.uuid4()), "message": message, **facts, **more})

    for prompt, skill in turns:
        add("user", prompt)
        if skill:
            call = f"toolu_{uuid.uuid4().hex}"
            body = f"Base directory for this skill: {home}/.claude/skills/{skill}\n\n# {skill}"
            add("assistant", [{"type": "tool_use", "id": call, "name": "Skill", "input": {"skill": skill}}])
            add("user", [{"type": "tool_result", "tool_use_id": call, "content": f"Launching skill: {skill}"}])
            add("user", [{"type": "text", "text": body}], isMeta=True, sourceToolUseID=call)
        add("assistant", [{"type": "text", "text": "Done."}])
    path = home / ".claude/projects/-project" / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path
