"""Calls hooks as an agent does: a new process for each, with the event on stdin."""

import json
import subprocess
import time
import uuid

from tests.bench.speed.timing import timed

PROMPT = "make a slide deck about the launch"


def installed_events(box):
    """Those that `init` has installed for Claude Code."""
    return list(json.loads((box.home / ".claude/settings.json").read_text())["hooks"])


def claude_event(box, event, transcript=""):
    key, skill_file = uuid.uuid4().hex, str(box.home / ".claude/skills/pptx/SKILL.md")
    details = {
        "UserPromptSubmit": {"prompt": f"{PROMPT} {key[:4]}"},
        "UserPromptExpansion": {"prompt": "/pptx", "command_name": "pptx"},
        "PreToolUse": {"tool_name": "Edit", "tool_use_id": key, "tool_input": {"file_path": skill_file}},
        "PostToolUse": {"tool_name": "Skill", "tool_use_id": key, "tool_input": {"skill": "pptx"}},
        "Stop": {},
    }[event]
    session = {"session_id": _session(), "cwd": str(box.project), "transcript_path": str(transcript)}
    return {"hook_event_name": event, "prompt_id": key, **session, **details}


def prompt_event(box, agent):
    key, now = uuid.uuid4().hex, time.time() * 1000
    sent = {"moment": "prompt", "session": _session(), "cwd": str(box.project)}
    message = {"role": "user", "id": key, "time": {"created": int(now)}}
    return {
        "codex": claude_event(box, "UserPromptSubmit"),
        "opencode": sent | {"message": message, "parts": [{"type": "text", "text": PROMPT}]},
        "pi": sent | {"at": now, "prompt": PROMPT, "file": str(box.home / "timed.jsonl")},
        "cline": sent | {"said": {"id": key, "text": PROMPT}},
        "openclaw": sent | {"at": now, "prompt": PROMPT, "run": key},
    }[agent]


def _session():
    """A new one each second, so that none grows to thousands of prompts."""
    return f"timed-{int(time.time())}"


def time_relay(box, event, agent="claude_code"):
    command = [box.state / "bin/selftune-relay", box.socket, agent]
    return timed(subprocess.run, command, input=json.dumps(event).encode(), env=box.env, capture_output=True)
