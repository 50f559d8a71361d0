import json

import pytest

from tests.programs import KEY, bare_environment, execute

COMMAND = "pi"
SKILLS = ".pi/agent/skills"
MARKS = [pytest.mark.agent]


def configure(home, url):
    models = [{"id": "other"}, {"id": "usual"}]
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": KEY, "models": models}
    settings = {"defaultProvider": "standin", "defaultModel": "usual", "retry": {"enabled": False}}
    (home / ".pi/agent").mkdir(parents=True, exist_ok=True)
    (home / ".pi/agent/models.json").write_text(json.dumps({"providers": {"standin": provider}}))
    (home / ".pi/agent/settings.json").write_text(json.dumps(settings))


def environment(home, url):
    return bare_environment(home, COMMAND) | {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


def run(home, url, prompt, cwd, *options):
    return execute([COMMAND, "--print", *options], environment(home, url), cwd, prompt)
