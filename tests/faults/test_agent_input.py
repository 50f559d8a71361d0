"""Whatever an agent writes or sends, it is stored or counted as damaged, and the history can still be read."""

import contextlib
import json

import msgspec
import pytest
from sqlalchemy import delete

from selftuned.agents.patches import patched_paths
from selftuned.agents.shell_reads import skill_access
from selftuned.base.errors import SelftuneError
from selftuned.ingest.attribution import attach_uses
from selftuned.ingest.inbox import Inbox
from selftuned.ingest.reading import read_sources
from selftuned.ingest.timeline import store_batch
from selftuned.loop.hooks import answer_hook
from selftuned.reports.sessions import SessionsRequest, list_sessions
from selftuned.store.tables.timeline import sessions
from tests.faults.mutation import DEPTHS, damaged_json, rounds, with_odd_bytes
from tests.faults.samples import HISTORIES, PATCH, PAYLOADS, SHELL


def drain(runtime):
    """How many prompts can be listed. They are then deleted, so that the next round's keys are new."""
    attach_uses(runtime)
    listed = [json.loads(it.model_dump_json()) for it in list_sessions(runtime, SessionsRequest(all=True)).sessions]
    with runtime.db.write() as connection:
        connection.execute(delete(sessions))
    return sum(len(session["prompts"]) for session in listed)


@DEPTHS
@pytest.mark.parametrize("name", HISTORIES)
def test_a_damaged_history(bench, name, depth):
    damage, agent, prompts = HISTORIES[name](bench.home), bench.runtime.agents[name], 0
    for chance in rounds(40 * depth):
        damage(chance)
        for source in agent.history.sources():
            (reading,) = read_sources(agent.history, [(source, b"")])
            if "Please report this" in (reading.problem or ""):
                with contextlib.suppress(SelftuneError):
                    agent.history.read(source, b"")  # for its traceback
            store_batch(bench.runtime, agent, reading.batch)
        prompts += drain(bench.runtime)
    assert prompts > 20


@DEPTHS
@pytest.mark.parametrize("name", PAYLOADS)
def test_a_damaged_hook_payload(bench, name, depth):
    runtime, prompts = bench.runtime, 0
    bench.add_skill("pptx", "Makes decks.")
    for chance in rounds(15 * depth):
        for payload in PAYLOADS[name]:
            with contextlib.suppress(msgspec.DecodeError, RecursionError):
                assert not answer_hook(runtime, name, damaged_json(chance, payload)).blocked
        runtime.part(Inbox).flush()
        prompts += drain(runtime)
    assert prompts > 0


@DEPTHS
def test_a_damaged_command_or_patch_gives_absolute_paths(depth):
    assert skill_access(SHELL, "/app", "/home/dev").reads == ["/home/dev/skills/a/SKILL.md"]
    for chance in rounds(500 * depth):
        command, patch = (with_odd_bytes(chance, it.encode()).decode(errors="replace") for it in (SHELL, PATCH))
        access = skill_access(command, "/app", "/home/dev")
        assert all(path.startswith("/") for path in [*access.reads, *access.edits, *patched_paths(patch, "/app")])
