"""Sessions, with their prompts and the skills that each prompt caused to load."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import Field
from sqlalchemy import Connection, Select, func, select, text

from selftuned.agents.records import Mode
from selftuned.base.views import MAX_ID, Request, View
from selftuned.runtime.context import Runtime
from selftuned.store.queries import among
from selftuned.store.tables.detection import IS_MISS, findings
from selftuned.store.tables.skills import skills
from selftuned.store.tables.timeline import PROVISIONAL, activities, prompts, sessions, uses

_AT_ONCE = 100


class SessionsRequest(Request):
    all: bool = False
    limit: int = Field(20, ge=1, le=10_000)
    offset: int = Field(0, ge=0, le=MAX_ID)
    agent: str | None = None
    session: str | None = Field(None, description="A session's id, or its first characters.")


class PromptView(View):
    id: int
    at: datetime
    text: str
    provisional: bool = Field(description="No transcript has confirmed it.")


class Invocation(View):
    skill: str
    mode: Mode
    triggered: bool
    at: datetime
    prompt_id: int | None


class SessionView(View):
    session_id: str
    agent: str
    cwd: str
    started_at: datetime
    ended_at: datetime
    prompts: list[PromptView] = []
    invocations: list[Invocation] = []
    query_count: int = 0
    trigger_count: int = 0
    miss_count: int = Field(0, description="Prompts with a suspected or confirmed miss, of those examined so far.")
    tool_calls: int = 0
    errors: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


class SessionList(View):
    sessions: list[SessionView]
    more: bool


class FoundSessions(NamedTuple):
    """A `SessionList` that is read a few sessions at a time."""

    sessions: Iterator[SessionView]
    more: bool


def list_sessions(runtime: Runtime, request: SessionsRequest) -> FoundSessions:
    """Newest first."""
    query = select(sessions.c.id).order_by(sessions.c.ended_at.desc(), sessions.c.id.desc()).offset(request.offset)
    if request.agent:
        query = query.where(sessions.c.agent == runtime.agent(request.agent).name)
    if request.session:
        query = query.where(sessions.c.external_id.startswith(request.session, autoescape=True))
    with runtime.db.read() as connection:
        ids = connection.scalars(query if request.all else query.limit(request.limit + 1)).all()
    page = ids if request.all else ids[: request.limit]
    return FoundSessions(_described(runtime, page), len(ids) > len(page))


def _described(runtime: Runtime, ids: Sequence[int]) -> Iterator[SessionView]:
    for start in range(0, len(ids), _AT_ONCE):
        some = ids[start : start + _AT_ONCE]
        with runtime.db.read() as connection:
            views = describe_sessions(connection, select(sessions).where(among(sessions.c.id, some)))
        yield from (views[it] for it in some if it in views)  # one may have been forgotten meanwhile


def describe_sessions(connection: Connection, query: Select[*tuple[Any, ...]]) -> dict[int, SessionView]:
    """By row id, for a query of whole rows of `sessions`."""
    views = {row.id: SessionView(session_id=row.external_id, **row._mapping) for row in connection.execute(query)}
    typed = select(
        *prompts.c["id", "session_id", "at", "text"], (prompts.c.standing >= PROVISIONAL).label("provisional")
    )
    for row in connection.execute(typed.where(among(prompts.c.session_id, views)).order_by(prompts.c.at, prompts.c.id)):
        views[row.session_id].prompts.append(PromptView.model_validate(row))
    name = func.coalesce(skills.c.name, uses.c.name).label("skill")
    loaded = select(*uses.c["session_id", "mode", "triggered", "at", "prompt_id"], name).outerjoin(skills)
    for row in connection.execute(loaded.where(among(uses.c.session_id, views)).order_by(uses.c.at, uses.c.id)):
        views[row.session_id].invocations.append(Invocation.model_validate(row))
    sums = [func.sum(column) for column in activities.c["tool_calls", "errors", "input_tokens", "output_tokens"]]
    totals = select(activities.c.session_id, *sums).where(among(activities.c.session_id, views))
    for session_id, *counts in connection.execute(totals.group_by(activities.c.session_id)):
        view = views[session_id]
        view.tool_calls, view.errors, view.input_tokens, view.output_tokens = counts
    missed = select(prompts.c.session_id, func.count(prompts.c.id.distinct())).join(findings).where(text(IS_MISS))
    for session_id, count in connection.execute(
        missed.where(among(prompts.c.session_id, views)).group_by(prompts.c.session_id)
    ):
        views[session_id].miss_count = count
    for view in views.values():
        view.query_count, view.trigger_count = len(view.prompts), sum(use.triggered for use in view.invocations)
    return views
