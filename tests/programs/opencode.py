import json
import os
import shutil
from pathlib import Path

import pytest

from tests.programs import KEY, bare_environment, execute, find

COMMAND = "opencode"
SKILLS = ".config/opencode/skills"
MARKS = [pytest.mark.agent]


def configure(home, url, **more):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {"standin-1": {}, "gpt-5": {}},
    }
    settings = {"model": "standin/standin-1", "snapshot": False, "provider": {"standin": provider}, **more}
    (home / ".config/opencode").mkdir(parents=True, exist_ok=True)
    (home / ".config/opencode/opencode.json").write_text(json.dumps(settings))


def environment(home, url):
    offline = {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
    return bare_environment(home, COMMAND) | offline | {"PATH": os.pathsep.join([os.environ["PATH"], _ripgrep()])}


def _ripgrep():
    """Its folder. OpenCode's skill tool needs it and would download it; Codex, installed alongside, brings one."""
    modules = Path(find(COMMAND)).resolve().parents[2]
    beside = next(modules.glob("@openai/codex-*/vendor/*/*/rg"), None)
    return str(Path(shutil.which("rg") or beside or find("rg")).parent)


def run(home, url, prompt, cwd, *options):
    argv = [COMMAND, "run", "--format", "json", "--title", "Test", "--dir", str(cwd), *options]
    return execute(argv, environment(home, url), cwd, prompt)
