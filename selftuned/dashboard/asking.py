"""How a page asks. It names a skill by a key, where the CLI could give a path: no request here names a file."""

from typing import Any, Generic, TypeVar

from pydantic import Field

from selftuned.base.errors import SelftuneError
from selftuned.base.views import Request, View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.snapshot import Skill, Snapshot
from selftuned.detect.evidence import WINDOW_DAYS
from selftuned.runtime.context import Runtime

PAGE_SIZE = 25
LONGEST_PROMPT = 4000

Row = TypeVar("Row")


class WindowRequest(Request):
    days: int = Field(WINDOW_DAYS, ge=1, le=365)


class PageRequest(Request):
    page: int = Field(1, ge=1, le=100_000)
    q: str = Field("", max_length=200, description="Words to look for.")

    @property
    def offset(self) -> int:
        return (self.page - 1) * PAGE_SIZE

    def matches(self, text: str) -> bool:
        return all(word in text.casefold() for word in self.q.casefold().split())


class Page(View, Generic[Row]):
    rows: list[Row]
    page: int
    more: bool
    pages: int | None = None  # unknown where counting would grow with history


def page_of(rows: list[Row], request: PageRequest) -> dict[str, Any]:
    """The fields of a `Page`, from the whole of a list. Past its end comes the last page."""
    pages = max(1, -(-len(rows) // PAGE_SIZE))
    page = min(request.page, pages)
    return {"rows": rows[(page - 1) * PAGE_SIZE : page * PAGE_SIZE], "page": page, "more": page < pages, "pages": pages}


def known_skills(runtime: Runtime) -> Snapshot:
    """Without another look at the disk, unless the daemon has only just started."""
    catalogue = runtime.part(Catalogue)
    return catalogue.latest if catalogue.latest.skills else catalogue.refresh()


def skill_keys(snapshot: Snapshot) -> dict[str, str]:
    """By path. A skill's key is its name; its namesakes after the first have `~ID` added."""
    keys: dict[str, str] = {}
    taken = set()
    for skill_id, skill in sorted(snapshot.skills.items()):
        keys[str(skill.path)] = f"{skill.name}~{skill_id}" if skill.name in taken else skill.name
        taken.add(skill.name)
    return keys


def skill_by_key(runtime: Runtime, key: str) -> Skill:
    catalogue = runtime.part(Catalogue)
    if skill := _with_key(catalogue.latest, key) or _with_key(catalogue.refresh(), key):
        return skill
    remedy = "It may have been renamed or removed. Its past changes are under Proposals."
    raise SelftuneError("SKILL_NOT_FOUND", f"There is no skill named {key}.", remedy)


def _with_key(snapshot: Snapshot, key: str) -> Skill | None:
    keys = skill_keys(snapshot)
    return next((skill for skill in snapshot.skills.values() if keys[str(skill.path)] == key), None)
