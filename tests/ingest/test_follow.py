"""New turns arrive with no command and no hook, whatever happens to the history folder."""

import errno
import json
import shutil

import pytest
from watchdog.observers.api import BaseObserver

from selftuned.ingest import follow
from selftuned.ingest.follow import Follower
from selftuned.loop.hooks import answer_hook
from tests.box import eventually
from tests.ingest.test_sync import texts


@pytest.fixture
def root(bench):
    (bench.home / ".claude").mkdir()
    return bench.home / ".claude/projects"


def arrives(bench, text):
    path = bench.add_session([text], session="s")
    eventually(lambda: text in texts(bench), seconds=15)
    return path


def test_a_folder_that_is_deleted_and_made_again(bench, root):
    root.mkdir()
    bench.runtime.part(Follower).start()
    arrives(bench, "first")
    shutil.rmtree(root)
    arrives(bench, "second")
    arrives(bench, "third")


def test_a_folder_that_is_a_link(bench, root, tmp_path):
    root.symlink_to(tmp_path)
    bench.runtime.part(Follower).start()
    arrives(bench, "first")
    arrives(bench, "second")


def test_a_project_that_is_moved_in_with_its_files(bench, root, tmp_path):
    project = bench.add_session(["first"], session="s").parent
    project.rename(tmp_path / "away")
    bench.runtime.part(Follower).start()
    (tmp_path / "away").rename(project)
    eventually(lambda: texts(bench) == ["first"], seconds=15)
    arrives(bench, "second")


def test_past_the_systems_watch_limit_hooks_bring_the_turns(bench, root, monkeypatch, caplog):
    def refuse(*given, **named):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(BaseObserver, "schedule", refuse)
    bench.add_session(["first"])
    bench.sync()
    bench.runtime.part(Follower).start()
    for text in ("second", "third"):
        bench.add_session([text])
        bench.runtime.history_changed.send()
        eventually(lambda: text in texts(bench), seconds=15)  # noqa: B023
    assert caplog.text.count(f"Cannot follow {root} ") == 1


def test_on_macos_the_end_of_a_turn_brings_what_went_to_a_file_still_open(bench, root, monkeypatch):
    monkeypatch.setattr(follow, "_ON_MACOS", True)
    monkeypatch.setattr(Follower, "_notice", lambda *_: None)
    bench.add_session(["first"])
    bench.sync()
    bench.runtime.part(Follower)
    bench.add_session(["second"], session="s")
    stop = {"hook_event_name": "Stop", "session_id": "s", "cwd": str(bench.home)}
    answer_hook(bench.runtime, "claude_code", json.dumps(stop).encode())
    eventually(lambda: "second" in texts(bench), seconds=15)
