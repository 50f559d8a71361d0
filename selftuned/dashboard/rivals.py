"""Pairs of skills of which one fired where the other was needed."""

from sqlalchemy import func, select, text

from selftuned.base.clock import DAY
from selftuned.base.text import shorten
from selftuned.base.views import View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.dashboard.asking import Page, PageRequest, WindowRequest, page_of, skill_keys
from selftuned.runtime.context import Runtime
from selftuned.store.tables.detection import IS_MISS, findings
from selftuned.store.tables.timeline import prompts

_LINE = 200


class RivalsRequest(PageRequest, WindowRequest):
    pass


class Rivalry(View):
    skill: str
    skill_key: str
    rival: str
    rival_key: str
    prompts: int
    latest: str


def page_rivals(runtime: Runtime, request: RivalsRequest) -> Page[Rivalry]:
    snapshot = runtime.part(Catalogue).refresh()
    pair = (findings.c.skill_id + 0, findings.c.rival_id)  # the sum keeps SQLite on the index of misses
    # Beside max(), SQLite takes a bare column from the row that has the maximum.
    query = select(*pair, func.count(), prompts.c.text, func.max(findings.c.at)).select_from(findings.join(prompts))
    query = query.where(text(IS_MISS), findings.c.at >= runtime.now() - request.days * DAY)
    query = query.where(findings.c.rival_id.is_not(None)).group_by(*pair).order_by(func.count().desc())
    with runtime.db.read() as connection:
        found = connection.execute(query).all()
    keys, rows = skill_keys(snapshot), []
    for skill_id, rival_id, count, prompt, _ in found:
        skill, rival = snapshot.skills.get(skill_id), snapshot.skills.get(rival_id)
        if skill and rival and request.matches(f"{skill.name} {rival.name}"):
            loser = {"skill": skill.name, "skill_key": keys[str(skill.path)]}
            winner = {"rival": rival.name, "rival_key": keys[str(rival.path)]}
            rows.append(Rivalry(**loser, **winner, prompts=count, latest=shorten(prompt, _LINE)))
    return Page[Rivalry](**page_of(rows, request))
