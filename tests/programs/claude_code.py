import json

import pytest

from tests.programs import KEY, bare_environment, execute

COMMAND = "claude"
SKILLS = ".claude/skills"
MARKS = [pytest.mark.agent]


def configure(home, url):
    path = home / ".claude/settings.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    settings = json.loads(path.read_text()) if path.exists() else {}
    settings["permissions"] = {"allow": ["Skill", "Read", "Edit", "Write", "Bash", "Agent"]}
    path.write_text(json.dumps(settings, indent=2) + "\n")


def environment(home, url):
    return bare_environment(home, COMMAND) | {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_AUTOUPDATER": "1",
    }


def run(home, url, prompt, cwd):
    return execute([COMMAND, "-p"], environment(home, url), cwd, prompt)
