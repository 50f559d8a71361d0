"""Counts what an import adds."""

from sqlalchemy import Connection, func, select

from selftuned.base.views import View
from selftuned.store.tables.releases import proposals
from selftuned.store.tables.timeline import prompts, sessions, uses


class Tally(View):
    sessions: int = 0
    prompts: int = 0
    uses: int = 0
    proposals: int = 0


def tally(connection: Connection, since: Tally | None = None) -> Tally:
    earlier = (since or Tally()).model_dump()
    sizes = {
        it.name: connection.execute(select(func.count()).select_from(it)).scalar_one()
        for it in (sessions, prompts, uses, proposals)
    }
    return Tally(**{name: max(0, size - earlier[name]) for name, size in sizes.items()})
