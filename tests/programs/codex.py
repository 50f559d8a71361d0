import pytest

from tests.programs import KEY, bare_environment, execute

COMMAND = "codex"
SKILLS = ".agents/skills"
MARKS = [pytest.mark.agent]

_CONFIG = """\
model_provider = "standin"
check_for_update_on_startup = false
sandbox_mode = "workspace-write"
analytics.enabled = false

[features]
plugins = false
daemon_auto_start = false
omit_skill_descriptions = {omit}

[model_providers.standin]
name = "standin"
base_url = "{url}/v1"
env_key = "STANDIN_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def configure(home, url, descriptions=True):
    """Codex's own default is to show the model no descriptions."""
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    (home / ".codex/config.toml").write_text(_CONFIG.format(url=url, omit=str(not descriptions).lower()))


def environment(home, url):
    return bare_environment(home, COMMAND) | {"STANDIN_KEY": KEY}


def run(home, url, prompt, cwd):
    """A user trusts hooks in the interactive program. This is Codex's own switch for unattended runs."""
    argv = [COMMAND, "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "-"]
    return execute(argv, environment(home, url), cwd, prompt)
