"""Hook events and partial transcript reads, in any order and repetition, give one timeline."""

import json
import random
from datetime import UTC, datetime

import pytest

from selftuned.ingest.inbox import Inbox
from selftuned.ingest.reading import read_sources
from selftuned.ingest.timeline import store_batch
from selftuned.loop.hooks import answer_hook
from selftuned.reports.sessions import SessionsRequest, list_sessions


def play(rng, session, start):
    """A random session: its transcript's lines, its hook events, and the timeline that they describe."""
    lines, events, truth = [], [], []

    def line(kind, content, turn, **extra):
        at = datetime.fromtimestamp(start + 10 * len(lines), UTC).isoformat()
        facts = {"sessionId": session, "cwd": "/work", "timestamp": at, "uuid": f"{session}-{len(lines)}"}
        ids = {"promptId": turn} if kind == "user" else {}
        lines.append(json.dumps({"type": kind, "message": {"content": content}, **facts, **ids, **extra}) + "\n")

    for number in range(rng.randint(1, 6)):
        turn, text = f"{session}-turn-{number}", rng.choice(["continue", "make slides", "fix the é test", " padded "])
        common = {"session_id": session, "cwd": "/work", "prompt_id": turn}
        line("user", text, turn, turnOrigin="human", turnPromptId=turn)
        events.append({**common, "hook_event_name": "UserPromptSubmit", "prompt": text})
        skills = rng.sample(["pptx", "xlsx"], rng.randint(0, 2))
        for skill in skills:
            call, given = f"{turn}-{skill}", {"skill": skill}
            line("assistant", [{"type": "tool_use", "id": call, "name": "Skill", "input": given}], turn)
            line("user", [{"type": "tool_result", "tool_use_id": call, "content": "Launching"}], turn)
            line("user", f"Base directory for this skill: /skills/{skill}\n", turn, isMeta=True, sourceToolUseID=call)
            used = {"tool_name": "Skill", "tool_input": given, "tool_use_id": call, "tool_response": {"success": True}}
            events.append({**common, "hook_event_name": "PostToolUse", **used})
        line("assistant", [{"type": "text", "text": "Done."}], turn)
        truth.append((text.strip(), skills))
    return "".join(lines).encode(), events, truth


def timeline(bench, session):
    (found,) = list_sessions(bench.runtime, SessionsRequest(session=session)).sessions
    assert not any(prompt.provisional for prompt in found.prompts)
    assert all(use.prompt_id for use in found.invocations)
    assert found.tool_calls == len(found.invocations)
    return [(it.text, [use.skill for use in found.invocations if use.prompt_id == it.id]) for it in found.prompts]


def test_any_order_and_repetition_gives_the_same_timeline(bench):
    runtime, agent = bench.runtime, bench.runtime.agent("claude")
    folder = bench.home / ".claude/projects/-work"
    folder.mkdir(parents=True)
    for seed in range(60):
        rng, session = random.Random(seed), f"session-{seed}."
        content, events, truth = play(rng, session, bench.clock() - 3600)
        path, cursor = folder / f"{session}jsonl", b""
        path = path.with_suffix(".jsonl")
        cuts = iter([*sorted(rng.randrange(len(content)) for _ in range(5)), len(content)])
        steps = [*rng.choices(events, k=2 * len(events)), *["read"] * 6]
        rng.shuffle(steps)
        for step in steps:
            if step == "read":
                path.write_bytes(content[: next(cuts)])
                source = agent.history.source_at(str(path))
                (reading,) = read_sources(agent.history, [(source, cursor if rng.random() < 0.8 else b"")])
                store_batch(runtime, agent, reading.batch)
                cursor = reading.batch.cursor
            else:
                answer_hook(runtime, agent.name, json.dumps(step).encode())
                runtime.part(Inbox).flush()
        assert timeline(bench, session) == truth, seed


def send_prompt(bench, text):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(bench.project), "prompt": text}
    answer_hook(bench.runtime, "claude_code", json.dumps(event).encode())
    bench.runtime.part(Inbox).flush()


def prompts(bench):
    return next(list_sessions(bench.runtime, SessionsRequest()).sessions).prompts


def test_a_prompt_keeps_its_id_when_the_transcript_confirms_it(bench):
    send_prompt(bench, "make slides")
    (early,) = prompts(bench)
    bench.add_session(["make slides"], session="s")
    assert bench.sync().repair.repaired_records == 1
    (late,) = prompts(bench)
    assert (late.id, early.provisional, late.provisional) == (early.id, True, False)


@pytest.mark.parametrize(("repair", "left"), [(True, ["later"]), (False, ["blocked by another hook", "later"])])
def test_repair_removes_what_the_transcript_went_past(bench, repair, left):
    send_prompt(bench, "blocked by another hook")
    bench.clock.advance(60)
    bench.add_session(["later"], session="s")
    bench.sync(repair=repair)
    assert [prompt.text for prompt in prompts(bench)] == left


def test_a_sync_counts_its_repairs_and_times_its_phases(bench):
    for text in ("make slides", "blocked by another hook"):
        send_prompt(bench, text)
    bench.clock.advance(60)
    bench.add_session(["make slides"], session="s")
    report = bench.sync(only="claude_code").model_dump()
    assert report["repair"] == {"ran": True, "repaired_sessions": 1, "repaired_records": 2, "codex_repaired_records": 0}
    assert [it["phase"] for it in report["timings"]] == ["claude", "repair"]


@pytest.mark.parametrize("read_between", [True, False])
def test_repair_keeps_a_prompt_whose_line_was_damaged(bench, read_between):
    path = bench.add_session(["first"], session="s", hours_ago=1)
    bench.sync()
    send_prompt(bench, "torn")
    with path.open("a") as file:
        file.write('{"type": "user", "message": {"content": "to\n')
    if read_between:
        bench.sync()
    bench.clock.advance(60)
    bench.add_session(["later"], session="s")
    bench.sync()
    path.unlink()
    bench.sync()
    assert [prompt.text for prompt in prompts(bench)] == ["first", "torn", "later"]
