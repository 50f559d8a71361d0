"""`selftune label`: the user's own word on whether a prompt needed a skill. It outranks every other."""

from typing import Annotated

from pydantic import Field
from sqlalchemy import Connection, select, text
from sqlalchemy.dialects.sqlite import insert

from selftuned.base.errors import SelftuneError
from selftuned.base.views import MAX_ID, View
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.detect.backlog import note_teaching
from selftuned.detect.evidence import Loaded, State
from selftuned.detect.examine import Examiner
from selftuned.ingest.linking import mark_changed
from selftuned.runtime.context import Runtime
from selftuned.store.tables.detection import IS_MISS, findings
from selftuned.store.tables.skills import skills
from selftuned.store.tables.timeline import prompts


class LabelRequest(SkillChoice):
    prompt_ids: list[Annotated[int, Field(ge=1, le=MAX_ID)]] = Field(min_length=1, max_length=1000)
    needed: bool | None = Field(None, description="Whether the prompts needed the skill. Null takes a label back.")


class Label(View):
    prompt_id: int
    prompt: str
    skill: str
    loaded: Loaded
    state: State


class Labels(View):
    labels: list[Label]


def label(runtime: Runtime, request: LabelRequest) -> Labels:
    """All of them or none."""
    chosen = find_skill(runtime, request).id if request.skill or request.skill_path else None
    with runtime.db.write(durable=True) as connection:
        labels = [_label(connection, it, chosen, request.needed) for it in dict.fromkeys(request.prompt_ids)]
        note_teaching(connection)
    runtime.part(Examiner).wake()
    return Labels(labels=labels)


def _label(connection: Connection, prompt_id: int, skill_id: int | None, needed: bool | None) -> Label:
    prompt = connection.execute(select(prompts).where(prompts.c.id == prompt_id)).first()
    if prompt is None:
        remedy = "`selftune misses` and `selftune sessions ID` show each prompt's number."
        raise SelftuneError("PROMPT_NOT_FOUND", f"There is no prompt {prompt_id}.", remedy)
    skill_id = _evident_skill(connection, prompt_id) if skill_id is None else skill_id
    # If the pair is new, the session's next examination fills in the type and the cause.
    new = {"at": prompt.at, "type": "implicit", "loaded": "", "score": 0, "suspect": False, "cause": "wording"}
    row = insert(findings).values(prompt_id=prompt_id, skill_id=skill_id, label=needed, **new)
    connection.execute(row.on_conflict_do_update(set_={"label": needed}))
    mark_changed(connection, [prompt.session_id])
    result = select(*findings.c["loaded", "state"], skills.c.name).join(skills, skills.c.id == findings.c.skill_id)
    now = connection.execute(result.where(findings.c.prompt_id == prompt_id, findings.c.skill_id == skill_id)).one()
    return Label(prompt_id=prompt_id, prompt=prompt.text, skill=now.name, loaded=now.loaded, state=now.state)


def _evident_skill(connection: Connection, prompt_id: int) -> int:
    """The one that it is listed as a miss of or, failing that, labelled for or fired."""
    found = select(findings.c.skill_id).where(findings.c.prompt_id == prompt_id)
    for narrowed in (text(IS_MISS), findings.c.label.is_not(None), findings.c.state != "possible"):
        if ids := connection.scalars(found.where(narrowed)).all():
            break
    if len(ids) != 1:
        message = f"Prompt {prompt_id} is tied to {'several skills' if ids else 'no skill'}."
        raise SelftuneError("MISSING_FLAG", message, "Say which you mean with --skill NAME.")
    return int(ids[0])
