"""What the timeline holds about one use of a skill."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, select

from selftuned.base.clock import HOUR
from selftuned.base.text import counted, digest, shorten
from selftuned.runtime.context import Runtime
from selftuned.store.tables.detection import findings
from selftuned.store.tables.timeline import activities, prompts, sessions, uses

_PROMPT_CHARACTERS, _REPLY_CHARACTERS = 1000, 300
_MOST_STEPS = 30
_SILENCE = HOUR  # after this, a turn without an answer is no longer running


@dataclass(frozen=True)
class Turn:
    prompt_id: int
    session: str  # the agent's own id for it
    agent: str
    at: float
    prompt: str
    by_description: bool  # not typed, nudged, loaded a second time or on a mere "yes"
    needed: bool | None  # as the user or a judge has already said
    said_by: str
    tools: dict[str, int]
    errors: int
    steps: list[str]
    answer: str
    finished: bool
    steered: bool  # the user typed more while it ran, so its end belongs to that prompt
    reply: str  # the user's next prompt

    @property
    def tool_calls(self) -> int:
        return sum(self.tools.values())

    @cached_property
    def record(self) -> dict[str, str]:
        """The evidence, as lines that a verdict can cite."""
        totals = f"{counted(self.tool_calls, 'tool call')}, {counted(self.errors, 'error')}"
        lines = {"prompt": shorten(self.prompt, _PROMPT_CHARACTERS)}
        lines |= {f"step{number}": step for number, step in enumerate(self.steps, 1)}
        lines |= {"totals": totals, "answer": self.answer, "reply": shorten(self.reply, _REPLY_CHARACTERS)}
        return {name: text for name, text in lines.items() if text}

    @property
    def stamp(self) -> str:
        return digest(json.dumps(self.record))


def read_turns(runtime: Runtime, skill_id: int, limit: int, *conditions: ColumnElement[bool]) -> list[Turn]:
    """Its latest uses, newest first, less any that is still running. `conditions` are on `uses`."""
    recorded = exists().where(activities.c.prompt_id == uses.c.prompt_id)
    found = (findings.c.prompt_id == uses.c.prompt_id) & (findings.c.skill_id == skill_id)
    query = (
        select(*uses.c["prompt_id", "session_id", "agent", "at"], sessions.c.external_id)
        .add_columns(prompts.c.at.label("asked_at"), *prompts.c["text", "turn"])
        .add_columns(*findings.c["loaded", "state", "basis"])
        .select_from(uses.join(prompts).join(sessions, sessions.c.id == uses.c.session_id).outerjoin(findings, found))
        .where(uses.c.skill_id == skill_id, uses.c.triggered, recorded, *conditions)
        .order_by(uses.c.at.desc())
        .limit(limit)
    )
    with runtime.db.read() as connection:
        first_loads = {use.prompt_id: use for use in connection.execute(query)}
        turns = [_turn(connection, use, runtime.now()) for use in first_loads.values()]
    return [turn for turn in turns if turn]


def _turn(connection: Connection, use: Row[Any], now: float) -> Turn | None:
    done = select(activities).where(activities.c.prompt_id == use.prompt_id).order_by(activities.c.at, activities.c.id)
    parts = connection.execute(done).all()
    main = parts[0]  # the others are its subagents
    later = select(*prompts.c["text", "turn"]).where(
        prompts.c.session_id == use.session_id, prompts.c.at > use.asked_at
    )
    reply = connection.execute(later.order_by(prompts.c.at).limit(1)).first()
    if not main.finished and not reply and now - max(part.ended_at for part in parts) < _SILENCE:
        return None
    answers = [part.answer for part in parts if part.answer and part.finished]
    return Turn(
        prompt_id=use.prompt_id,
        session=use.external_id,
        agent=use.agent,
        at=use.at,
        prompt=use.text,
        by_description=use.loaded == "description",
        needed=use.state == "confirmed" if use.basis in ("label", "correction", "judge") else None,
        said_by=use.basis or "",
        tools=dict(sum((Counter(part.tools) for part in parts), Counter())),
        errors=sum(part.errors for part in parts),
        steps=[step for part in parts for step in part.steps][:_MOST_STEPS],
        answer=answers[0] if answers and main.finished else "",
        finished=main.finished,
        steered=bool(reply and use.turn and reply.turn == use.turn),
        reply=reply.text if reply else "",
    )
