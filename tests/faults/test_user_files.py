"""A damaged file is read, or refused with a message. It never causes another error, and no edit makes it worse."""

import contextlib
import io
import json
import zipfile

import pytest

from selftuned.agents.json_settings import JsonSettings
from selftuned.base.errors import SelftuneError
from selftuned.base.settings_file import SettingsFile
from selftuned.evaluate.set_files import Entry, read_cases
from selftuned.evaluate.unit_tests.files import read_tests
from selftuned.skills.editing import with_description, with_description_of
from selftuned.skills.frontmatter import read_skill
from selftuned.transfer.export import ExportRequest, export
from selftuned.transfer.restore import ImportRequest, restore
from tests.faults.mutation import DEPTHS, damaged_json, rounds, with_odd_bytes

pytestmark = DEPTHS

SKILL = b"""---
name: pptx
description: >-
  Makes decks,
  and "talks".  # mostly
metadata: &shared {version: 1.0, since: 2024-01-31, tags: [a, 'b']}
again: *shared
---
# Steps
"""
CONFIG = b"""# Mine
[loop]
autonomy = true
[budget]
daily_calls = 50
[agents]
ignored = ["codex"]
environment = { PATH = "/bin" }
"""
SETTINGS = {"model": "x", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say"}]}]}, "env": {}}
EVAL_SET = [
    {"query": "make slides", "should_trigger": True, "invocation_type": "implicit", "created_at": "2025-01-01T00:00Z"},
    {"query": "fix the sink", "should_trigger": False, "split": "train", "origin": "file", "sibling": "", "agent": ""},
]
UNIT_TESTS = [
    {"id": "a", "query": "make slides", "expected_trigger": True, "tags": ["x"]},
    {"query": "a deck", "assertions": [{"type": "regex", "value": "de(?<k>ck)+"}, {"type": "contains", "value": "a"}]},
]


@pytest.fixture
def accepted():
    """Wraps one round. Most are refused, so it makes sure that some were not."""
    passed = []

    @contextlib.contextmanager
    def attempt():
        try:
            yield
            passed.append(True)
        except SelftuneError as error:
            json.dumps([error.message, error.suggestion], ensure_ascii=False).encode()

    yield attempt
    assert passed


def test_a_skill(accepted, depth):
    for chance in rounds(200 * depth):
        content = with_odd_bytes(chance, SKILL)
        before = read_skill(content)
        json.dumps([before.name, before.description], ensure_ascii=False).encode()
        with accepted():
            edited = with_description(content, "New: words")
            assert (read_skill(edited).description, read_skill(edited).body) == ("New: words", before.body)
            assert read_skill(with_description_of(edited, content)).description == before.description


def test_an_agents_settings(accepted, tmp_path, depth):
    path = tmp_path / "settings.json"
    for chance in rounds(300 * depth):
        path.write_bytes(before := damaged_json(chance, SETTINGS, indent=chance.choice((None, 2, "\t"))))
        with accepted():
            settings = JsonSettings(path)
            settings.append(["hooks", "Stop"], "ours")
            stop = json.loads(settings.change().after)["hooks"]["Stop"]
            assert stop[-1] == "ours"
            settings.remove(["hooks", "Stop", len(stop) - 1])
            assert settings.change().after == before


def test_our_settings(accepted, tmp_path, depth):
    path = tmp_path / "config.toml"
    for chance in rounds(300 * depth):
        path.write_bytes(with_odd_bytes(chance, CONFIG))
        with accepted():
            SettingsFile(path).change({"budget.daily_calls": 7, "loop.autonomy": None})
            assert SettingsFile(path).current().budget.daily_calls == 7


def test_an_eval_set(accepted, tmp_path, depth):
    path = tmp_path / "set.json"
    for chance in rounds(200 * depth):
        path.write_bytes(damaged_json(chance, EVAL_SET))
        with accepted():
            cases = read_cases(path, "pptx")
            path.write_text(json.dumps([Entry.of(case, 0).model_dump(mode="json") for case in cases]))
            assert [it.should_trigger for it in read_cases(path, "pptx")] == [it.should_trigger for it in cases]


def test_unit_tests(accepted, tmp_path, depth):
    path = tmp_path / "tests.json"
    for chance in rounds(300 * depth):
        path.write_bytes(damaged_json(chance, UNIT_TESTS))
        with accepted():
            assert all(test.assertions and test.model_dump_json() for test in read_tests(path))


def test_an_archive(accepted, bench, tmp_path, depth):
    bench.add_skill("pptx", "Makes decks.")
    bench.add_session([("make a deck", "pptx"), "thanks"])
    bench.sync()
    export(bench.work(), ExportRequest(output=str(tmp_path)))
    path = tmp_path / "selftune-archive.zip"
    whole = path.read_bytes()
    for chance in rounds(30 * depth):
        listing = whole.index(b"PK\1\2")
        outer = whole[:listing] + with_odd_bytes(chance, whole[listing:])
        path.write_bytes(chance.choice((with_odd_bytes(chance, whole), outer, _repacked(chance, whole))))
        with accepted():
            restore(bench.work(), ImportRequest(path=str(path)))
    with bench.runtime.db.read() as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").all() == [("ok",)]
        assert connection.exec_driver_sql("PRAGMA foreign_key_check").all() == []


def _repacked(chance, whole):
    """Damage from before it was packed, which no checksum shows."""
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(whole)) as good, zipfile.ZipFile(packed, "w") as bad:
        for name in good.namelist():
            content = bytearray(good.read(name))
            if name.endswith(".db"):
                content[chance.choice([place for place, byte in enumerate(content) if byte])] = chance.randrange(256)
            elif chance.random() < 0.3:
                content = damaged_json(chance, json.loads(content))
            bad.writestr(name, bytes(content))
    return packed.getvalue()
