"""Seeded histories in each agent's format. A longer one goes further back, at the same pace."""

import contextlib
import json
import random
import time
from pathlib import Path

from selftuned.base.clock import to_iso
from tests.agents.cline import test_history as cline
from tests.agents.openclaw.test_history import Store
from tests.agents.opencode import storage as opencode
from tests.agents.pi.sessions import Script
from tests.transcripts import Turn, add_work

HOURS_APART = 0.75
SESSIONS_PER_PROJECT = 50
PROMPTS_PER_SESSION = 5
SKILLS = {
    "pptx": ("Create and edit PowerPoint presentations.", "make a slide deck about"),
    "pdf": ("Extract text and tables from PDF files.", "pull the tables from the pdf on"),
    "xlsx": ("Create Excel spreadsheets with formulas.", "build a spreadsheet of"),
    "deploy": ("Ship a service to staging or production.", "deploy the service for"),
    "copy": ("Write marketing headlines and landing pages.", "write a headline for"),
    "migrate": ("Plan database schema migrations.", "write a schema migration for"),
}
TOPICS = [
    f"{owner} {kind} {area}"
    for owner in ("the", "our", "their", "my team's")
    for kind in ("new", "old", "annual", "internal", "European", "draft")
    for area in ("billing", "hiring", "pricing", "audit", "roadmap", "onboarding", "churn", "support")
]
OUTPUT = 'def handle(request):\n    return render("page.html", {"user": request.user})\n'


def conversations(count):
    """Each session's number, age in hours, and prompts, each with the skill that it fired."""
    chance = random.Random(1)
    for number in range(count):
        turns = [(f"why does the test fail for {chance.choice(TOPICS)}", None) for _ in range(PROMPTS_PER_SESSION - 2)]
        for name in chance.sample(list(SKILLS), 2):
            turns.append((f"{SKILLS[name][1]} {chance.choice(TOPICS)}", name if chance.random() < 0.7 else None))
        yield number, 1 + number * HOURS_APART, turns


def write_skills(box, count):
    for name, (description, _) in SKILLS.items():
        box.add_skill(name, description, "Follow the steps in order.")
    for number in range(count - len(SKILLS)):
        box.add_skill(f"tool-{number}", f"Operate internal tool number {number} through its admin console.")


def write_claude(box, count, commands=1, output_bytes=0):
    """Each turn runs that many commands, each with that much output."""
    output = OUTPUT * (1 + output_bytes // len(OUTPUT))
    for number, hours_ago, turns in conversations(count):
        project = box.home / f"code/project-{number // SESSIONS_PER_PROJECT}"
        (project / ".git").mkdir(parents=True, exist_ok=True)
        work = [Turn(prompt, skill, ("make test",) * commands, output=output) for prompt, skill in turns]
        add_work(box, work, hours_ago, f"session-{number}", project)


def write_codex(box, count):
    folder = box.home / ".codex/sessions"
    folder.mkdir(parents=True)
    for number, hours_ago, turns in conversations(count):
        start = time.time() - hours_ago * 3600
        records = [("session_meta", {"id": f"session-{number}", "timestamp": to_iso(start), "cwd": "/work"})]
        for index, (prompt, skill) in enumerate(turns):
            call = {"call_id": f"call-{number}-{index}"}
            command = {"name": "exec_command", "arguments": json.dumps({"cmd": f"cat {_file_for(skill)}"})}
            records += [
                ("event_msg", {"type": "user_message", "message": prompt}),
                ("response_item", {"type": "function_call", **call, **command}),
                ("response_item", {"type": "function_call_output", **call, "output": OUTPUT}),
                ("event_msg", {"type": "agent_message", "message": "Done."}),
            ]
        lines = [{"timestamp": to_iso(start + n), "type": kind, "payload": it} for n, (kind, it) in enumerate(records)]
        (folder / f"rollout-{number}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def write_opencode(box, count):
    storage = opencode.Storage(box.home / ".local/share/opencode")
    with contextlib.closing(storage.database):
        storage.query("BEGIN")
        for number, _, turns in conversations(count):
            storage.session(session := f"session-{number}")
            for prompt, skill in turns:
                call = opencode.load(skill) if skill else opencode.tool("bash", {"command": "make test"})
                storage.user(session, opencode.text(prompt))
                storage.assistant(session, call, opencode.text("Done."))
        storage.query("COMMIT")


def write_pi(box, count):
    for script in _scripts(count):
        script.save(box.home / f".pi/agent/sessions/--work--/{script.name}.jsonl")


def write_openclaw(box, count):
    store = Store(box.home / ".openclaw/agents/main/agent/openclaw-agent.sqlite")
    with contextlib.closing(store.connection):
        store.connection.execute("BEGIN")
        for script in _scripts(count):
            store.save(script, f"agent:main:{script.name}")
        store.connection.execute("COMMIT")


def write_cline(box, count):
    for number, _, turns in conversations(count):
        messages = []
        for prompt, skill in turns:
            call = cline.load(skill) if skill else cline.call("run_commands", {"commands": ["make test"]}, OUTPUT)
            messages += [cline.typed(prompt), *call, cline.said("assistant", "Done.")]
        numbered = [{"id": f"{number}-{index}", **message} for index, message in enumerate(messages)]
        cline.save(box.home, *numbered, session=f"session-{number}")


def _scripts(count):
    for number, hours_ago, turns in conversations(count):
        script = Script(f"session-{number}", int(time.time() - hours_ago * 3600))
        for prompt, skill in turns:
            script.user(prompt).read(str(_file_for(skill))).answer("Done.")
        yield script


def _file_for(skill):
    return Path("/skills", skill, "SKILL.md") if skill else Path("/work/README.md")


WRITERS = {
    "claude_code": write_claude,
    "codex": write_codex,
    "opencode": write_opencode,
    "pi": write_pi,
    "cline": write_cline,
    "openclaw": write_openclaw,
}
