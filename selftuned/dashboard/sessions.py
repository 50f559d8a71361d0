"""The list of sessions, and one session with what fired and what was missed at each prompt."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from sqlalchemy import Select, select, text

from selftuned.base.errors import SelftuneError
from selftuned.base.text import shorten
from selftuned.base.views import View
from selftuned.dashboard.asking import LONGEST_PROMPT, PAGE_SIZE, Page, PageRequest, page_of
from selftuned.detect.evidence import State
from selftuned.reports.sessions import Invocation, PromptView, SessionView, describe_sessions
from selftuned.runtime.context import Runtime
from selftuned.store.queries import among
from selftuned.store.tables.detection import IS_MISS, findings
from selftuned.store.tables.skills import skills
from selftuned.store.tables.timeline import prompts, sessions

SEARCHED_PROMPTS = 10_000  # the latest ones, so that a search does not slow as history grows
_LINE = 200


class SessionRow(View):
    session_id: str
    agent: str
    cwd: str
    ended_at: datetime
    prompt: str  # the first that matches the words
    prompts: int
    skills: list[str]
    misses: int


class SessionPage(Page[SessionRow]):
    searched: int = SEARCHED_PROMPTS


class Silence(View):
    skill: str
    state: State


class Exchange(PromptView):
    cut: bool
    fired: list[Invocation]
    missed: list[Silence]


class SessionRequest(PageRequest):
    id: str
    prompt: int | None = None  # without a page number, the page that holds this one


class SessionStory(Page[Exchange]):
    session: SessionView  # without its prompts and invocations
    prompts: int


def page_sessions(runtime: Runtime, request: PageRequest) -> SessionPage:
    query = select(sessions).order_by(sessions.c.ended_at.desc(), sessions.c.id.desc())
    if request.q.strip():
        query = select(sessions).where(sessions.c.id.in_(_holding(request.q.split())))
        query = query.order_by((sessions.c.ended_at + 0).desc())  # with the sum, SQLite sorts only what it found
    with runtime.db.read() as connection:
        found = describe_sessions(connection, query.offset(request.offset).limit(PAGE_SIZE + 1))
    rows = [
        SessionRow(
            **view.model_dump(include={"session_id", "agent", "cwd", "ended_at"}),
            prompt=shorten(next((it.text for it in view.prompts if request.matches(it.text)), ""), _LINE),
            prompts=len(view.prompts),
            skills=list(dict.fromkeys(use.skill for use in view.invocations if use.triggered)),
            misses=view.miss_count,
        )
        for view in found.values()
    ]
    return SessionPage(rows=rows[:PAGE_SIZE], page=request.page, more=len(rows) > PAGE_SIZE)


def tell_session(runtime: Runtime, request: SessionRequest) -> SessionStory:
    # Naming the agents lets SQLite use the index of ids.
    query = select(sessions).where(sessions.c.agent.in_(runtime.agents), sessions.c.external_id == request.id).limit(1)
    missed = select(findings.c.prompt_id, findings.c.state, skills.c.name.label("skill")).where(text(IS_MISS))
    missed = missed.join(skills, skills.c.id == findings.c.skill_id)
    silences, fired = defaultdict(list), defaultdict(list)
    with runtime.db.read() as connection:
        if (view := next(iter(describe_sessions(connection, query).values()), None)) is None:
            raise SelftuneError("SESSION_NOT_FOUND", "There is no such session.", "It may have been forgotten.")
        for row in connection.execute(missed.where(among(findings.c.prompt_id, [it.id for it in view.prompts]))):
            silences[row.prompt_id].append(Silence.model_validate(row))
    for use in view.invocations:
        fired[use.prompt_id].append(use)
    exchanges = [
        Exchange(
            **dict(it) | {"text": it.text[:LONGEST_PROMPT]},
            cut=len(it.text) > LONGEST_PROMPT,
            fired=[use for use in fired[it.id] if use.triggered],
            missed=silences[it.id],
        )
        for it in view.prompts
    ]
    if "page" not in request.model_fields_set:
        request.page += next((at for at, it in enumerate(exchanges) if it.id == request.prompt), 0) // PAGE_SIZE
    summary = view.model_copy(update={"prompts": [], "invocations": []})
    return SessionStory(**page_of(exchanges, request), session=summary, prompts=len(exchanges))


def _holding(words: list[str]) -> Select[Any]:
    latest = select(*prompts.c["session_id", "text"]).order_by(prompts.c.at.desc()).limit(SEARCHED_PROMPTS).subquery()
    return select(latest.c.session_id).where(*(latest.c.text.contains(word, autoescape=True) for word in words))
