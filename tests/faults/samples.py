"""Good histories and hook payloads of every agent. A history is written once, and gives what damages it afresh."""

import json

from tests.agents.claude_code.test_history import SESSION, TRANSCRIPT
from tests.agents.cline import test_history as cline
from tests.agents.codex.test_history import FIXTURES
from tests.agents.openclaw import test_history as openclaw
from tests.agents.opencode import storage as opencode
from tests.agents.pi import test_history as pi
from tests.faults.mutation import damaged_json, damaged_lines

PATCH = "*** Begin Patch\n*** Update File: a/SKILL.md\n*** Move to: b/SKILL.md\n@@\n-x\n+y\n*** End Patch"
SHELL = "cd ~/skills && bash -lc \"sed -n '1,9p' a/SKILL.md | head\" 2>&1; cat <<'END' > $HOME/b/SKILL.md\nx\nEND"


def _records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def _in_lines(path, *sessions):
    path.parent.mkdir(parents=True)
    return lambda chance: path.write_bytes(damaged_lines(chance, chance.choice(sessions)))


def _in_documents(folder):
    good = {path: json.loads(path.read_bytes()) for path in sorted(folder.rglob("*.json"))}

    def damage(chance):
        for path, content in good.items():
            path.write_bytes(damaged_json(chance, content) if chance.random() < 0.7 else json.dumps(content).encode())

    return damage


def _in_columns(database, **columns):
    good = [
        (f"UPDATE {table} SET {column} = CAST(? AS text) WHERE rowid = {row}", json.loads(text))
        for table, column in columns.items()
        for row, text in database.execute(f"SELECT rowid, {column} FROM {table} WHERE {column} IS NOT NULL")
    ]

    def damage(chance):
        for update, content in good:
            database.execute(update, [damaged_json(chance, content) if chance.random() < 0.3 else json.dumps(content)])

    return damage


def _codex(home):
    rollouts = [_records(path) for path in sorted(FIXTURES.glob("*/rollout-*.jsonl"))]
    return _in_lines(home / ".codex/sessions/2025/01/01/rollout-1.jsonl", *rollouts)


def _cline(home):
    reading = cline.call("read_files", {"files": [{"path": "a/SKILL.md"}]}, [{"query": "a/SKILL.md", "success": True}])
    cline.save(home, cline.typed("/notes now"), *cline.load("pptx"), *reading, cline.said("assistant", "Done."))
    steps = [("tool", {"tool": "useSkill", "path": "pptx"}), ("api_req_started", {"request": "x", "tokensIn": 1})]
    cline.save_task(home / ".cline/data", ("task", "go"), *steps, ("completion_result", "Ready."))
    return _in_documents(home / ".cline")


def _opencode(home):
    store = opencode.Storage(home / ".local/share/opencode")
    store.session("s")
    store.user("s", opencode.text("make a deck"))
    store.assistant("s", opencode.load("pptx"), opencode.tool("bash", {"command": SHELL}, exit=2))
    store.user("s", opencode.command("notes", " for today"))
    store.assistant("s", opencode.tool("apply_patch", {"patchText": PATCH}), opencode.text("Ready."))
    return _in_columns(store.database, message="data", part="data")


def _openclaw(home):
    store = openclaw.Store(home / ".openclaw/agents/main/agent/openclaw-agent.sqlite")
    store.save(openclaw.busy_session())
    return _in_columns(store.connection, transcript_events="event_json", session_nodes="entry_json")


HISTORIES = {
    "claude_code": lambda home: _in_lines(home / TRANSCRIPT, SESSION),
    "codex": _codex,
    "cline": _cline,
    "opencode": _opencode,
    "pi": lambda home: _in_lines(home / ".pi/agent/sessions/--work--/a.jsonl", pi.busy_session().entries),
    "openclaw": _openclaw,
}


def _moments(shared, read, edit):
    calls = {"prompt": {}, "after_tool": {"call": read}, "before_edit": {"call": edit}, "stop": {}}
    return [{"moment": moment, "session": "s", "cwd": "/app", **shared, **call} for moment, call in calls.items()]


def _like_pi(**shared):
    read = {"type": "toolCall", "name": "read", "arguments": {"path": "a/SKILL.md"}}
    return _moments({"at": 1_700_000_000, "prompt": "make a deck", **shared}, read, read | {"name": "edit"})


PAYLOADS = {
    "claude_code": [
        {"session_id": "s", "cwd": "/app", "prompt_id": "p", "hook_event_name": event, **fields}
        for event, fields in [
            ("UserPromptSubmit", {"prompt": "why didn't you use the pptx skill?"}),
            ("UserPromptExpansion", {"prompt": "/pptx now", "command_name": "pptx"}),
            ("PreToolUse", {"tool_name": "Edit", "tool_input": {"file_path": "~/.claude/skills/pptx/SKILL.md"}}),
            ("PostToolUse", {"tool_name": "Skill", "tool_input": {"skill": "pptx"}, "tool_response": {}}),
            ("PostToolUse", {"tool_name": "Read", "tool_input": {"file_path": "a/SKILL.md"}, "tool_use_id": "t"}),
        ]
    ],
    "codex": [payload for path in sorted(FIXTURES.glob("*/hooks.jsonl")) for payload in _records(path)],
    "cline": _moments(
        {"said": {"id": "m", "text": '<user_input mode="act">make a deck</user_input>'}, "failed": []},
        {"name": "run_commands", "input": {"commands": [SHELL]}},
        {"name": "apply_patch", "input": {"input": PATCH}},
    ),
    "opencode": _moments(
        {"message": {"id": "m", "role": "user", "time": {"created": 1.7e12}}, "parts": [opencode.text("make a deck")]},
        opencode.load("pptx"),
        opencode.tool("edit", {"filePath": "a/SKILL.md"}),
    ),
    "pi": _like_pi(file="/sessions/a.jsonl", sent=1_700_000_000),
    "openclaw": _like_pi(key="agent:main:main", run="r"),
}
