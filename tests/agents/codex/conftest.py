import pytest

from selftuned.agents.codex.adapter import build
from selftuned.agents.host import Host
from tests.programs import codex


@pytest.fixture
def agent(home):
    (home / ".codex").mkdir()
    return build(Host({"HOME": str(home), "PATH": ""}))


@pytest.fixture
def real(home, model_server):
    """The adapter over the real program, which talks to the stand-in model."""
    codex.configure(home, model_server.url)
    return build(Host(codex.environment(home, model_server.url)))


@pytest.fixture
def add_skill(home):
    def add(folder, header="description: Does things."):
        path = home / folder / "SKILL.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\n{header}\n---\nSteps.\n")
        return path

    return add
