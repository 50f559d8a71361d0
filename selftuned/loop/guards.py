"""The two guards, and `selftune review`, which lifts one of them. A verdict needs no query."""

import os
import shlex
from pathlib import Path

from sqlalchemy import insert, select

from selftuned.agents.protocol import Agent
from selftuned.agents.records import HookEvent
from selftuned.base.views import View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.loop.advice import Advice
from selftuned.release import ledger
from selftuned.release.ledger import Version
from selftuned.release.state import Releases
from selftuned.runtime.claims import Claims
from selftuned.runtime.context import Runtime
from selftuned.store.tables.hooks import reviews


class Review(View):
    skill: str
    skill_path: str
    changes: list[Version]  # those that are live, the latest first
    lifted: bool  # the guard was blocking edits until now


class Reviews:
    def __init__(self, runtime: Runtime) -> None:
        with runtime.db.read() as connection:
            self.proposal_ids = set(connection.scalars(select(reviews.c.proposal_id)))


def evolution_guard(runtime: Runtime, agent: Agent, event: HookEvent, advice: Advice) -> None:
    claims = runtime.part(Claims).by_real_path
    for path in _real_paths(event) if claims else ():
        if claim := claims.get(path):
            job = claim.work.job_id
            advice.block = (
                f"selftune blocked this edit: job {job} is evolving or evaluating the skill {claim.name}, and an edit "
                f"now would spoil its measurements. Edit it when the job ends (`selftune jobs follow {job}`), or ask "
                f"the user whether to stop the job (`selftune jobs cancel {job}`)."
            )
            return


def skill_change_guard(runtime: Runtime, agent: Agent, event: HookEvent, advice: Advice) -> None:
    live, reviewed = runtime.part(Releases).live, runtime.part(Reviews).proposal_ids
    for path in _real_paths(event) if live else ():
        if (change := live.get(path)) and change.id not in reviewed:
            command = f"selftune review {_naming(runtime, path, change.skill)}"
            advice.block = (
                f"selftune blocked this edit: the skill {change.skill} has a live {change.kind} change that nobody has "
                f"reviewed, and the edit could undo it unseen. `{command}` shows the change and lifts this block. "
                "Show it to the user, then edit again."
            )
            return


def review(runtime: Runtime, choice: SkillChoice) -> Review:
    skill, reviewed = find_skill(runtime, choice), runtime.part(Reviews).proposal_ids
    with runtime.db.read() as connection:
        changes = [ledger.version_of(connection, change) for change in ledger.deployed(connection, skill.id)]
    if new := [change.id for change in changes if change.id not in reviewed]:
        with runtime.db.write() as connection:
            rows = [{"proposal_id": proposal_id, "at": runtime.now()} for proposal_id in new]
            connection.execute(insert(reviews).prefix_with("OR IGNORE"), rows)
        reviewed.update(new)
    return Review(skill=skill.name, skill_path=str(skill.path), changes=changes, lifted=bool(new))


def _real_paths(event: HookEvent) -> list[Path]:
    return [Path(os.path.realpath(path)) for path in event.edits if "\0" not in path]


def _naming(runtime: Runtime, path: Path, name: str) -> str:
    """By its path if the name alone could review another skill."""
    namesakes = sum(skill.name == name for skill in runtime.part(Catalogue).latest.skills.values())
    return f"--skill-path {shlex.quote(str(path))}" if namesakes > 1 else f"--skill {shlex.quote(name)}"
