"""The inbox of misses, and the user's word on each."""

from typing import Literal

from pydantic import Field

from selftuned.base.clock import DAY
from selftuned.base.views import MAX_ID, Request
from selftuned.catalogue.catalogue import Catalogue
from selftuned.dashboard.asking import (
    LONGEST_PROMPT,
    PAGE_SIZE,
    Page,
    PageRequest,
    WindowRequest,
    skill_by_key,
    skill_keys,
)
from selftuned.detect.labels import LabelRequest, Labels, label
from selftuned.reports.misses import Miss, MissesRequest, list_misses
from selftuned.runtime.context import Runtime
from selftuned.store.facts import count_forgettings


class TriageRequest(PageRequest, WindowRequest):
    show: Literal["suspected", "confirmed", "dismissed", "false_triggers"] = "suspected"
    skill: str | None = None


class MissRow(Miss):
    skill_key: str
    purpose: str  # what the skill is for, to judge the prompt against
    cut: bool  # the prompt is longer than this


class MissPage(Page[MissRow]):
    behind: bool
    forgettings: int  # when it changes, the page must drop the prompts that it still holds


class Ruling(Request):
    prompt_id: int = Field(ge=1, le=MAX_ID)
    skill: str
    needed: bool | None = Field(description="Null takes a label back.")


def page_misses(runtime: Runtime, request: TriageRequest) -> MissPage:
    wanted = MissesRequest(
        skill_path=request.skill and str(skill_by_key(runtime, request.skill).path),
        show=request.show,
        search=request.q,
        since=runtime.now() - request.days * DAY,
        limit=PAGE_SIZE,
        offset=request.offset,
    )
    found, snapshot = list_misses(runtime, wanted), runtime.part(Catalogue).latest
    keys, purposes = skill_keys(snapshot), {str(skill.path): skill.purpose for skill in snapshot.skills.values()}
    rows = [
        MissRow(
            **dict(miss) | {"prompt": miss.prompt[:LONGEST_PROMPT]},
            skill_key=keys[miss.skill_path],
            purpose=purposes[miss.skill_path],
            cut=len(miss.prompt) > LONGEST_PROMPT,
        )
        for miss in found.misses
        if miss.skill_path in keys
    ]
    with runtime.db.read() as connection:
        forgettings = count_forgettings(connection)
    return MissPage(rows=rows, page=request.page, more=found.more, behind=found.behind, forgettings=forgettings)


def rule(runtime: Runtime, ruling: Ruling) -> Labels:
    path = str(skill_by_key(runtime, ruling.skill).path)
    return label(runtime, LabelRequest(skill_path=path, prompt_ids=[ruling.prompt_id], needed=ruling.needed))
