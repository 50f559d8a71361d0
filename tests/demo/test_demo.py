import json
import signal
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest

from tests.cli.terminal import on_terminal


def test_the_demo_finds_fixes_and_rolls_back_without_touching_the_home(box):
    shown = on_terminal(box, "demo", NO_COLOR="1")

    for expected in ("stand-in", "pptx stayed silent", "+description: ", "Held out", "Deployed.", "byte for byte"):
        assert expected in shown
    assert [line for line in shown.splitlines() if len(line) > 80 and not line.startswith(("+", "-"))] == []
    assert list(box.home.iterdir()) == [box.project]


def test_another_sample_and_its_dashboard_until_interrupted(box, tmp_path):
    env = box.env | {"TMPDIR": str(tmp_path), "BROWSER": "true"}
    command = [box.program, "demo", "--seed", "7", "--dashboard", "--json"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as demo:
        try:
            done = json.loads(demo.stdout.readline())
            page = urlsplit(done["url"])._replace(fragment="").geturl()
            assert httpx.get(page, trust_env=False).status_code == 200
        finally:
            demo.send_signal(signal.SIGINT)

    assert done["evolution"]["after"] > done["evolution"]["before"]
    assert (done["second_watch"]["rolledBack"], done["second_watch"]["restored_exactly"]) == (True, True)
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(httpx.ConnectError):
        httpx.get(page, trust_env=False)
