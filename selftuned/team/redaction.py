"""A skill's name and description are the only free text in a payload. This takes out what is private in them."""

import re
import socket
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from sqlalchemy import Connection, Row, func, select

from selftuned.base.secrets import mask_secrets
from selftuned.evaluate.objections import word_runs
from selftuned.runtime.context import Runtime
from selftuned.store.tables.skills import projects, skills
from selftuned.store.tables.timeline import forgotten_periods, prompts, sessions
from selftuned.team.protocol import HIDDEN

_PROMPTS_COMPARED, _CHARACTERS_COMPARED = 5000, 2000
_SHORTEST_NAME = 3
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_LOCATION = re.compile(r"[/\\]|\w@\w")
_EVERYDAY_PAIR = re.compile(r"\W*(/|[A-Z]{1,5}(/[A-Z]{1,5})+|and/or|read/write|import/export)\W*")
_PART = re.compile(r"[^\W_]+")
# Folders and accounts that everyone has, whose names say nothing.
_GENERIC = re.compile(
    "home|users?|root|admin|local|localhost|tmp|var|opt|srv|mnt|private|desktop|documents|downloads|code|dev|src|git"
    "|github|repos?|work|workspaces?|worktrees?|projects?|packages|apps?|lib|docs?|tests?|data|scripts|tools|web|api"
    "|frontend|backend|server|client|main|skills?|plugins|agents|claude|codex"
)


class Redactor:
    def __init__(self, runtime: Runtime, connection: Connection) -> None:
        folders = {runtime.env["HOME"], *runtime.settings.privacy.excluded_projects, *_project_folders(connection)}
        names = {socket.gethostname().partition(".")[0], *(part for it in folders for part in PurePath(it).parts)}
        spellings = {tuple(_PART.findall(name.lower())) for name in names}
        telling = [it for it in spellings if len("".join(it)) >= _SHORTEST_NAME and not _GENERIC.fullmatch("".join(it))]
        choices = "|".join(r"[\W_]{0,3}".join(it) for it in sorted(telling, key=lambda it: (-len(it), it))) or "(?!)"
        # Only Latin letters continue a word, as some scripts have no spaces. A capital starts a new one.
        self._names = re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?![a-z]))(?i:{choices})(?![a-z])")

    def __call__(self, text: str, limit: int) -> str:
        """Without secrets, paths, addresses, and the names of this machine, its user and their project folders."""
        words = _CONTROLS.sub(" ", mask_secrets(text)).split()
        kept = (HIDDEN if _LOCATION.search(word) and not _EVERYDAY_PAIR.fullmatch(word) else word for word in words)
        return self._names.sub(HIDDEN, " ".join(kept))[:limit]


def _project_folders(connection: Connection) -> set[str]:
    """A session in a skill's own folder is work on that skill, whose name is no secret."""
    own = {PurePath(path).parent for path in connection.scalars(select(skills.c.real_path)) if path}
    folders = select(sessions.c.cwd).union(
        select(projects.c.path), select(skills.c.project), select(forgotten_periods.c.project)
    )
    found = (PurePath(folder) for folder in connection.scalars(folders) if folder)
    return {str(next((it.parent for it in (folder, *folder.parents) if it in own), folder)) for folder in found}


def quoting(connection: Connection, described: Iterable[Row[Any]]) -> set[str]:
    """The descriptions that repeat a run of words which a prompt had first."""
    runs_in: dict[str, set[tuple[str, ...]]] = {}
    written: dict[tuple[str, ...], float] = {}
    for row in described:
        for run in runs_in.setdefault(row.text, word_runs(row.text)):
            written[run] = min(row.since, written.get(run, row.since))
    earlier = select(prompts.c.at, func.substr(prompts.c.text, 1, _CHARACTERS_COMPARED))
    earlier = earlier.where(prompts.c.at < max(written.values(), default=0)).order_by(prompts.c.at.desc())
    quoted = {
        run
        for at, text in connection.execute(earlier.limit(_PROMPTS_COMPARED))
        for run in written.keys() & word_runs(text)
        if at < written[run]
    }
    return {text for text, runs in runs_in.items() if runs & quoted}
