"""Writes a home folder as the TypeScript selftune 0.2.32 leaves one, with its mistakes."""

import contextlib
import json
import sqlite3

from selftuned.base.clock import from_iso, to_iso

SLIDES, SHEETS = "Create and edit PowerPoint files.", "Create and edit Excel spreadsheets."
EVOLVED = "Create and edit PowerPoint files, slide decks and presentations."
SECRET = "ghp_" + "a1" * 18
TURNS = {
    "deck": [("make slides for the board meeting", "pptx"), "continue", "rename the helper", "continue"],
    "table": [f"log in with {SECRET} and fix the build", ("build a pivot table of revenue", "xlsx"), "run the tests"],
}
ONLY_THE_HOOK_SAW = "now write the changelog"
NOTES = "# Decision Log\n\n## 2026-03-01 — evolve\n- **Rationale:** A note that only this file has.\n"
HOOK = "node /opt/selftune/bin/run-hook.cjs /opt/selftune/cli/selftune/hooks/prompt-log.ts"
LOGS = {
    "queries": "all_queries_log.jsonl",
    "skill_invocations": "skill_usage_log.jsonl",
    "session_telemetry": "session_telemetry_log.jsonl",
    "evolution_audit": "evolution_audit_log.jsonl",
    "evolution_evidence": "evolution_evidence_log.jsonl",
    "orchestrate_runs": "orchestrate_runs.jsonl",
}


def write_old_home(home, transcripts=True, repaired=True, database=True):
    """Returns the first bytes of the skill whose deploy is live."""
    tables, mended = {name: [] for name in LOGS}, []
    for hours_ago, (session, turns) in enumerate(TURNS.items(), start=50):
        path = _transcript(home, session, turns, hours_ago)
        _log_session(tables, mended, session, turns, path)
        if not transcripts:
            path.unlink()
    first = _log_evolutions(home, tables)
    actions = json.dumps([{"skill": "pptx", "action": "evolve", "reason": "status=WARNING", "deployed": True}])
    run = {"run_id": "run_1", "approval_mode": "auto", "evolved": 1, "deployed": 1, "skill_actions_json": actions}
    tables["orchestrate_runs"] += [
        {**run, "timestamp": to_iso(home.clock() - 3600 - it), "dry_run": it} for it in (0, 1)
    ]
    (home.state / "memory").mkdir(parents=True, exist_ok=True)
    (home.state / "memory/decisions.md").write_text(NOTES)
    (home.state / "dashboard-action-events.jsonl").write_text('{"chunk": "rename the helper"}\n')
    _write_json(home.state / "unit-tests/pptx.json", [{"id": "1", "query": "make slides", "assertions": []}])
    labels = [("continue", True, "log"), (TURNS["deck"][0][0], False, "log"), ("a pitch deck", True, "synthetic")]
    entries = [dict(zip(("query", "should_trigger", "source"), label, strict=True)) for label in labels]
    _write_json(home.state / "eval-sets/pptx.json", entries)
    hooks = [{"type": "command", "command": HOOK}, {"type": "command", "command": "my-own-hook"}]
    _write_json(home.home / ".claude/settings.json", {"hooks": {"UserPromptSubmit": [{"hooks": hooks}]}})
    if repaired:
        _write_log(home, "skill_usage_repaired.jsonl", mended)
    if database:
        _write_database(home.state / "selftune.db", tables)
    else:
        for table, rows in tables.items():
            _write_log(home, LOGS[table], rows)
    return first


def _transcript(home, session, turns, hours_ago):
    for minute, turn in enumerate(turns):
        path = home.add_session([turn], hours_ago - minute / 20, session)
    return path


def _log_session(tables, mended, session, turns, path):
    records = [json.loads(line) for line in path.read_text().splitlines()]
    asked = [(it["timestamp"], text) for it in records if isinstance(text := it["message"]["content"], str)]
    common = {"session_id": session, "source": "claude_code_replay"}
    tables["queries"] += [{"timestamp": at, "query": text, **common} for at, text in asked]
    hooked = [(to_iso(from_iso(at) + 0.3), text) for at, text in asked[:2]]
    hooked += [(to_iso(from_iso(asked[-1][0]) + 90), ONLY_THE_HOOK_SAW)] * (session == "deck")
    tables["queries"] += [{"timestamp": at, "query": text, **common, "source": None} for at, text in hooked]
    helper = {**common, "session_id": f"agent-{session}", "timestamp": asked[0][0]}
    tables["queries"].append({**helper, "query": "Search the repository"})
    totals = {"cwd": records[0]["cwd"], "tool_calls_json": '{"Skill": 1}', "timestamp": asked[0][0]}
    tables["session_telemetry"] += [
        {**common, **totals, "transcript_path": str(path)},
        {**helper, **totals, "tool_calls_json": "{}", "transcript_path": f"/p/{session}/subagents/agent-1.jsonl"},
    ]
    for (at, text), turn in zip(asked, turns, strict=True):
        if not isinstance(turn, str):
            use = {**common, "skill_name": turn[1], "skill_path": f"(claude_code:{turn[1]})", "triggered": 1}
            tables["skill_invocations"].append({**use, "occurred_at": asked[0][0], "query": asked[-1][1]})
            mended.append({**use, "timestamp": at, "query": text, "source": "claude_code_repair"})


def _log_evolutions(home, tables):
    steps = {"xlsx": ["created", "deployed", "rolled_back"], "pptx": ["created", "validated", "deployed"]}
    for name, description in (("xlsx", SHEETS), ("pptx", SLIDES)):
        first = f"---\nname: {name}\ndescription: '{description}' # mine\n---\n\n# {name}\n\n1. Work.\n"
        path = home.add_skill(name, text=first)
        proposed = EVOLVED if name == "pptx" else "Pivot tables."
        for number, actions in enumerate([steps[name], ["created", "validated"]]):
            for step, action in enumerate(actions):
                details = f"original_description:{first}\nPareto candidate" if action == "created" else action
                row = {
                    "timestamp": to_iso(home.clock() - 3600 + step),
                    "proposal_id": f"evo-{name}-1798885915970-{number}",
                }
                named = None if action == "rolled_back" else name
                tables["evolution_audit"].append({**row, "skill_name": named, "action": action, "details": details})
            texts = {"original_text": description, "proposed_text": proposed, "rationale": "Adds words."}
            where = {"skill_path": f"/home/elsewhere/.claude/skills/{name}/SKILL.md", "target": "description"}
            tables["evolution_evidence"].append({**row, "skill_name": name, **where, **texts})
    path.write_text(first.replace(f"'{SLIDES}' # mine", EVOLVED))
    return first.encode()


def _write_database(path, tables):
    """As after a crash: the rows are still in the write-ahead log."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        for table, rows in tables.items():
            names = list(rows[0])
            database.execute(f"CREATE TABLE {table} ({', '.join(names)})")
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join(f':{name}' for name in names)})", rows)
        database.commit()
        files = {file: file.read_bytes() for file in (path, path.with_name(f"{path.name}-wal"))}
    for file, content in files.items():
        file.write_bytes(content)


def _write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def _write_log(home, name, rows):
    (home.home / ".claude" / name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
