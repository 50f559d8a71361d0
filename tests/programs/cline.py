import pytest

from tests.programs import KEY, bare_environment, execute

COMMAND = "cline"
SKILLS = ".cline/skills"
MARKS = [pytest.mark.agent, pytest.mark.slow]


def configure(home, url):
    argv = [COMMAND, "auth", "-p", "openai-compatible", "-k", KEY, "-m", "standin-1", "-b", f"{url}/v1"]
    finished = execute(argv, environment(home, url), home)
    assert finished.code == 0, finished.stderr


def environment(home, url):
    return bare_environment(home, COMMAND) | {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_TELEMETRY_DISABLED": "1"}


def run(home, url, prompt, cwd):
    """The prompt needs two words. `--act` starts a hub daemon, which `run_program` ends with the rest of the call."""
    return execute([COMMAND, "--json", "--act", prompt], environment(home, url), cwd)
