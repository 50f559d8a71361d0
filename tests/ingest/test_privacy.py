import json
import os
from datetime import UTC, datetime

import pytest

from selftuned.base.errors import SelftuneError
from selftuned.base.processes import scratch_folder
from selftuned.ingest import sync
from selftuned.ingest.forget import ForgetRequest, forget
from selftuned.ingest.inbox import Inbox
from selftuned.loop.hooks import answer_hook
from tests.ingest.test_sync import texts
from tests.transcripts import Turn, add_work

KEY = "sk-ant-" + "a1" * 20


def hook(bench, prompt, cwd, session=None):
    session = session or f"live {cwd}"
    event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "cwd": str(cwd), "prompt": prompt}
    answer_hook(bench.runtime, "claude_code", json.dumps(event).encode())
    bench.runtime.part(Inbox).flush()


def on_disk(bench):
    return b"".join(path.read_bytes() for path in bench.state.rglob("*") if path.is_file())


def test_secrets_never_reach_the_disk(bench):
    bench.add_session([(f"deploy with {KEY}", "deploy")])
    hook(bench, f"my key is {KEY}", bench.project)
    bench.sync()
    assert texts(bench) == ["deploy with [secret]", "my key is [secret]"]
    assert KEY.encode() not in on_disk(bench)


def test_our_own_calls_leave_no_session(bench):
    with scratch_folder() as folder:
        bench.add_session(["a judge's question"], cwd=folder)
        hook(bench, "a judge's question", folder)
    bench.sync()
    assert texts(bench) == []


def test_excluded_projects_stay_out_until_they_are_let_in(bench):
    bench.configure({"privacy.excluded_projects": ["~/clients/*-private", "~/diary/"]})
    bench.add_session(["hidden"], session="a", cwd=bench.home / "clients/acme-private/api")
    bench.add_session(["shown"], cwd=bench.home / "diary-app")
    hook(bench, "hidden too", bench.home / "diary")
    bench.sync()
    bench.add_session(["hidden later"], session="a", cwd="/moved/elsewhere")
    bench.sync()
    assert texts(bench) == ["shown"]
    assert b"hidden" not in on_disk(bench)
    bench.configure({"privacy.excluded_projects": None})
    bench.sync(force=True)
    assert texts(bench) == ["hidden", "hidden later", "shown"]


@pytest.mark.parametrize("way", ["session", "project", "before"])
def test_what_is_forgotten_is_gone_and_stays_gone(bench, way):
    secret = bench.add_session([("xyzzy plans", "pptx")], hours_ago=48, session="abcdef-1", cwd="/acme/api")
    bench.add_session(["kept"], cwd="/acme-docs")
    bench.sync()
    choice = {"session": "abcdef", "project": "/acme", "before": datetime.fromtimestamp(bench.clock() - 86400, UTC)}
    assert forget(bench.runtime, ForgetRequest(**{way: choice[way]}, dry_run=True)).prompts == 1
    assert len(texts(bench)) == 2
    assert forget(bench.runtime, ForgetRequest(**{way: choice[way]})).prompts == 1
    assert b"xyzzy" not in on_disk(bench)
    secret.with_name("fork.jsonl").write_text(secret.read_text().replace("abcdef-1", "fork"))
    bench.add_session(["new work"], cwd="/acme/api")
    bench.sync(force=True)
    assert texts(bench) == ["kept", "new work"]
    assert b"xyzzy" not in on_disk(bench)


def test_forgetting_a_period_keeps_the_rest_of_a_session(bench):
    bench.add_session(["early"], hours_ago=48, session="s")
    bench.add_session(["late"], session="s")
    bench.sync()
    forget(bench.runtime, ForgetRequest(before=datetime.fromtimestamp(bench.clock() - 86400, UTC)))
    bench.sync(force=True)
    assert texts(bench) == ["late"]


@pytest.mark.parametrize("given", [{}, {"session": "nope"}, {"session": "a", "project": "/b"}])
def test_forget_needs_one_clear_target(bench, given):
    with pytest.raises(SelftuneError):
        forget(bench.runtime, ForgetRequest(**given))


def test_an_excluded_session_stays_out_when_it_changes_folder(bench):
    bench.configure({"privacy.excluded_projects": ["~/project"]})
    bench.add_session(["hidden"], session="s")
    bench.sync()
    hook(bench, "hidden after cd", "/tmp", session="s")
    bench.add_session(["hidden after cd"], session="s")
    bench.sync()
    assert texts(bench) == []


@pytest.mark.parametrize("pattern", ["~/Café", "*/café", "~/cafe\u0301"])
def test_an_exclusion_ignores_case_and_may_start_anywhere(bench, pattern):
    bench.configure({"privacy.excluded_projects": [pattern]})
    bench.add_session(["hidden"], cwd=bench.home / "café")
    bench.sync()
    assert texts(bench) == []


def test_a_relative_exclusion_is_refused(bench):
    with pytest.raises(SelftuneError, match="must start with"):
        bench.configure({"privacy.excluded_projects": ["acme"]})


@pytest.mark.parametrize("way", ["excluded", "forgotten"])
def test_no_answer_or_command_lingers_in_a_sources_place(bench, way):
    if way == "excluded":
        bench.configure({"privacy.excluded_projects": ["~/project"]})
    session = add_work(bench, [Turn("slides", "pptx", commands=("cat xyzzy",), answer="The xyzzy deal is off.")])
    bench.sync()
    if way == "forgotten":
        forget(bench.runtime, ForgetRequest(session=session))
    bench.sync(force=True)
    assert b"xyzzy" not in on_disk(bench)


def make_subagent(bench, session, name):
    """Turn a session's transcript into that of one of its subagents."""
    folder = bench.home / ".claude/projects/-project"
    parent, path = folder / f"{session}.jsonl", folder / name
    records = [json.loads(line) | {"isSidechain": True} for line in parent.read_text().splitlines()]
    parent.unlink()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(it) + "\n" for it in records))
    return path


def test_a_subagent_of_an_excluded_project_stays_out_without_its_parent(bench):
    bench.configure({"privacy.excluded_projects": ["~/project"]})
    session = add_work(bench, [Turn("slides", "pptx", answer="The xyzzy deal is off.")])
    make_subagent(bench, session, f"{session}/subagents/agent-1.jsonl")
    bench.sync()
    assert b"xyzzy" not in on_disk(bench)


@pytest.mark.parametrize("name", ["s/subagents/agent-1.jsonl", "agent-1.jsonl"])
@pytest.mark.parametrize("excluded", ["project", "elsewhere"])
def test_a_subagent_that_ended_first_does_not_say_where_its_session_is(bench, monkeypatch, name, excluded):
    monkeypatch.setattr(sync, "_GROUP_FILES", 1)
    bench.configure({"privacy.excluded_projects": [f"~/{excluded}"]})
    add_work(bench, [Turn("look", "pptx", answer="The xyzzy deal is off.")], session="s", cwd=bench.home / "elsewhere")
    os.utime(make_subagent(bench, "s", name), (1, 1))
    add_work(bench, [Turn("xyzzy plans")], hours_ago=3, session="s")
    bench.sync()
    assert texts(bench) == ([] if excluded == "project" else ["xyzzy plans"])
    assert (b"xyzzy deal" in on_disk(bench)) == (excluded != "project")


def copy_as_fork(original, cwd):
    copied = {"sessionId": "fork", "cwd": str(cwd), "forkedFrom": {"sessionId": original.stem}}
    lines = [json.dumps(json.loads(line) | copied) + "\n" for line in original.read_text().splitlines()]
    (path := original.with_name("fork.jsonl")).write_text("".join(lines))
    return path


def fork(bench, original, cwd):
    copy_as_fork(original, cwd)
    bench.add_session(["after the fork"], session="fork", cwd=cwd)


@pytest.mark.parametrize("first", ["original", "fork", "both"])
def test_a_fork_brings_nothing_out_of_an_excluded_project(bench, first):
    bench.configure({"privacy.excluded_projects": ["~/project"]})
    original = bench.add_session([("xyzzy plans", "pptx")], session="s", hours_ago=1)
    if first == "original":
        bench.sync()
    fork(bench, original, "/elsewhere")
    if first == "fork":
        aside = original.rename(bench.home / "aside")
        bench.sync()
        aside.rename(original)
    bench.sync()
    assert texts(bench) == ["after the fork"]
    assert b"xyzzy" not in on_disk(bench)
    bench.configure({"privacy.excluded_projects": None})
    bench.sync(force=True)
    assert sorted(texts(bench)) == ["after the fork", "xyzzy plans"]


def test_a_fork_that_was_read_first_leaves_no_excerpt_in_its_cursor(bench, monkeypatch):
    monkeypatch.setattr(sync, "_GROUP_FILES", 1)
    bench.configure({"privacy.excluded_projects": ["~/project"]})
    add_work(bench, [Turn("plans", "pptx", answer="The xyzzy deal is off.")], session="s")
    os.utime(copy_as_fork(bench.home / ".claude/projects/-project/s.jsonl", "/elsewhere"), (1, 1))
    bench.sync()
    assert b"xyzzy" not in on_disk(bench)


def test_a_subagent_goes_when_its_session_turns_out_to_be_excluded(bench):
    bench.configure({"privacy.excluded_projects": ["~/project"]})
    add_work(bench, [Turn("look", "pptx", answer="The xyzzy deal is off.")], session="s", cwd="/elsewhere")
    make_subagent(bench, "s", "s/subagents/agent-1.jsonl")
    bench.sync()
    add_work(bench, [Turn("plans")], hours_ago=3, session="s")
    bench.sync()
    assert b"xyzzy" not in on_disk(bench)


def test_a_fork_into_an_excluded_project_leaves_its_original(bench):
    bench.configure({"privacy.excluded_projects": ["~/project"]})
    fork(bench, bench.add_session(["shown"], session="s", hours_ago=1, cwd="/elsewhere"), bench.project)
    bench.sync()
    assert texts(bench) == ["shown"]
