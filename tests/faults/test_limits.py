"""The limits of docs/limits.md that no other test holds: just past each there is a refusal, and all else goes on."""

import json
import os

import pytest

from selftuned.agents import jsonl
from selftuned.agents.config_files import read_table
from selftuned.agents.json_settings import JsonSettings
from selftuned.base.errors import SelftuneError
from selftuned.base.settings_file import SettingsFile
from selftuned.evaluate.set_files import read_cases
from selftuned.evaluate.unit_tests.files import read_tests
from selftuned.ingest.reading import read_sources
from selftuned.loop.activation.rules import read_rules

DEEP = b"[" * 200_000
READERS = {
    "config.toml": lambda path: SettingsFile(path).current(),
    "settings.json": JsonSettings,
    "evals.json": lambda path: read_cases(path, "pptx"),
    "tests.json": read_tests,
    "activation-rules.json": lambda path: read_rules(path.parent),
}


def test_bodies_on_the_socket(box):
    box.text("daemon", "start")
    with box.http() as client:

        def status(route, content):
            return client.post(route, content=content, headers={"content-type": "application/json"}).status_code

        assert status("/hooks/claude_code", b"{}".ljust(16 << 20)) == 200
        assert status("/hooks/claude_code", b"{}".ljust((16 << 20) + 1)) == 413
        assert status("/hooks/claude_code", b'{"tool_input":' + DEEP) == 200
        assert status("/sync", b"{}".ljust(1 << 20)) == 200
        assert status("/sync", b"{}".ljust((1 << 20) + 1)) == 413
        assert status("/sync", iter([b"{}", b" " * (1 << 20)])) == 413
        assert status("/sync", DEEP) == 400
        assert status("/sync", '{"since": "0001-01-01"}') == 422
        for name in "a\0b", "\ud83d", "x" * 300:
            assert status("/review", json.dumps({"skill_path": name})) == 422


@pytest.mark.parametrize("name", READERS)
def test_a_file_that_is_huge_or_deep_is_refused(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(b"a = " * name.endswith(".toml") + DEEP[:60_000])
    with pytest.raises(SelftuneError):
        READERS[name](path)
    os.truncate(path, 1 << 40)  # sparse, and more than any reader could hold
    with pytest.raises(SelftuneError, match=r"over \d+ [kM]B"):
        READERS[name](path)
    assert read_table(path) == {}


def test_a_line_that_is_too_long_or_deep_costs_only_itself(bench, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE", 1 << 20)
    path = bench.add_session(["x" * (3 << 20), "y" * 200_000], session="s")
    with path.open("ab") as file:
        file.write(b'{"type": "user", "unknown":' + DEEP + b"\n")
    bench.add_session(["last"], session="s")
    history = bench.runtime.agents["claude_code"].history
    (reading,) = read_sources(history, [(history.source_at(str(path)), b"")])
    assert ([it.text for it in reading.batch.prompts], reading.batch.damaged) == (["y" * 100_000, "last"], 2)


def test_an_impossible_record_does_not_stop_the_sync(bench):
    path = bench.add_session(["first"], session="s")
    answer = json.loads(path.read_text().splitlines()[-1])
    answer["message"]["usage"] = {"input_tokens": 2**63, "output_tokens": 1}
    with path.open("a") as file:
        file.write(json.dumps(answer | {"uuid": "other"}) + "\n")
    assert "1 damaged record" in bench.sync().warnings[0]
