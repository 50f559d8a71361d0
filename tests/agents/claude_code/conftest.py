import json

import pytest

from selftuned.agents.claude_code.adapter import build
from selftuned.agents.host import Host


@pytest.fixture
def agent(home):
    return build(Host({"HOME": str(home)}))


@pytest.fixture
def put(home):
    """Write text, or anything else as JSON, to a path under the home folder."""

    def write(name, content):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return path

    return write
