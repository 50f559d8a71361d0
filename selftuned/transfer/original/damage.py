"""The old rollback could write a whole SKILL.md, folded into one line, as its own description. This undoes that."""

import re

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange, write_file
from selftuned.base.views import View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.catalogue.snapshot import Skill
from selftuned.release import ledger
from selftuned.release.state import Releases
from selftuned.runtime.context import Runtime
from selftuned.skills.editing import with_description, with_description_of
from selftuned.skills.frontmatter import read_skill
from selftuned.store.tables.releases import proposals

# The description ends at the header's end, or at what looks like its next field.
_FIELDS = r"name|version|license|metadata|compatibility|model|context|agent|hooks|[a-z]+(?:[-_][a-z]+)+"
_FOLDED = re.compile(rf"--- (?:[\w-]+: .*?)??description: (?:[>|][+-]? )?(.+?) (?:(?:{_FIELDS}):|---)(?: |$)")


class RepairRequest(SkillChoice):
    dry_run: bool = False


class Repaired(View):
    skill: str
    dry_run: bool
    description: str
    diff: str
    backup: str


def is_damaged(skill: Skill) -> bool:
    return _FOLDED.match(" ".join(skill.description.split())) is not None


def repair(runtime: Runtime, request: RepairRequest) -> Repaired:
    skill = find_skill(runtime, request)
    if not is_damaged(skill):
        message = f"The description of {skill.name} was not damaged by a rollback."
        raise SelftuneError("NOT_DAMAGED", message, "Run `selftune doctor` to see what else may be wrong.")
    backup = runtime.folder / "backups" / f"damaged-skill-{skill.id}.md"
    with runtime.part(Releases).lock:
        before = skill.real_path.read_bytes()
        after = _mended(runtime, skill, before)
        if not request.dry_run:
            write_file(backup, before)
            FileChange(skill.real_path, before, after).apply()
            runtime.part(Catalogue).refresh()
    description, diff = ledger.description_in(after), ledger.diff(ledger.SKILL_FILE, before, after)
    return Repaired(skill=skill.name, dry_run=request.dry_run, description=description, diff=diff, backup=str(backup))


def _mended(runtime: Runtime, skill: Skill, content: bytes) -> bytes:
    """With the very bytes if the ledger has the file that was folded. Rolling back twice folded it twice."""
    with runtime.db.read() as connection:
        found = ledger.find(connection, proposals.c.skill_id == skill.id)
        earlier = [ledger.files_of(connection, it)[ledger.SKILL_FILE].before or b"" for it in found]
    while folded := _FOLDED.match(text := " ".join(read_skill(content).description.split())):
        known = [old for old in earlier if old and text.startswith(" ".join(old.decode(errors="replace").split()))]
        if known:
            content = with_description_of(content, known[0])
        elif folded[1].startswith("---"):
            content = with_description(content, text[folded.start(1) :])
        else:
            content = with_description(content, _unquoted(folded[1]))
    return content


def _unquoted(value: str) -> str:
    quoted = value[0] in "\"'" and read_skill(f"---\ndescription: {value}\n---\n".encode()).description
    return quoted or value
