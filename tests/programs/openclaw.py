import json
import uuid

import pytest

from tests.programs import KEY, bare_environment, execute

COMMAND = "openclaw"
SKILLS = ".openclaw/skills"
MARKS = [pytest.mark.agent, pytest.mark.slow]


def configure(home, url, **more):
    """Its sessions run in its workspace, whatever folder it is started in."""
    models = [{"id": "usual", "name": "usual"}]
    provider = {"baseUrl": f"{url}/v1", "apiKey": KEY, "api": "openai-completions", "models": models}
    config = {
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "logging": {"file": str(home / "openclaw.log")},
        "models": {"providers": {"standin": provider}},
        "agents": {"defaults": {"model": {"primary": "standin/usual"}, "skipBootstrap": True}},
    }
    (home / ".openclaw").mkdir(parents=True, exist_ok=True)
    (home / ".openclaw/openclaw.json").write_text(json.dumps(config | more, indent=2))


def environment(home, url):
    return bare_environment(home, COMMAND)


def run(home, url, prompt, cwd):
    argv = [COMMAND, "agent", "--local", "--session-id", str(uuid.uuid4()), "--json", "--message", prompt]
    return execute(argv, environment(home, url), cwd)
