"""Claude Code sessions in which the agent does some work: tool calls, errors and an answer of its own."""

import json
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime


@dataclass
class Turn:
    prompt: str
    skill: str | None = None
    commands: tuple[str, ...] = ()
    errors: int = 0  # that many more commands, which fail
    answer: str | None = "Done."
    root: str = ".claude/skills"
    output: str = "output"  # of each command


def add_work(home, turns, hours_ago=2.0, session=None, cwd=None):
    """Returns the session's id."""
    session, records = session or str(uuid.uuid4()), []
    start = home.clock() - hours_ago * 3600

    def add(role, content, **extra):
        at = datetime.fromtimestamp(start + len(records) / 100, UTC).isoformat()
        facts = {"sessionId": session, "cwd": str(cwd or home.project), "timestamp": at, "uuid": str(uuid.uuid4())}
        records.append({"type": role, "message": {"role": role, "content": content}, **facts, **extra})

    def call(tool, given, failed=False, output="output"):
        key = f"toolu_{uuid.uuid4().hex}"
        add("assistant", [{"type": "tool_use", "id": key, "name": tool, "input": given}])
        add("user", [{"type": "tool_result", "tool_use_id": key, "content": output, "is_error": failed}])

    for turn in turns:
        add("user", turn.prompt)
        if turn.skill:
            call("Skill", {"skill": turn.skill})
            add("user", f"Base directory for this skill: {home.home}/{turn.root}/{turn.skill}\n", isMeta=True)
        for command in turn.commands:
            call("Bash", {"command": command}, output=turn.output)
        for _ in range(turn.errors):
            call("Bash", {"command": "make"}, failed=True)
        if turn.answer:
            add("assistant", [{"type": "text", "text": turn.answer}])
    path = home.home / ".claude/projects/-project" / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return session
