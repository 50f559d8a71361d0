"""`create init`: starts a draft package, which no agent loads until it is published."""

import json
import os
import re

from pydantic import Field

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange, read_if_present
from selftuned.base.views import Request, View
from selftuned.catalogue.catalogue import OWN_SKILL, Catalogue
from selftuned.evaluate.objections import MAX_DESCRIPTION
from selftuned.package.contents import MANIFEST
from selftuned.release.ledger import SHARED, SKILL_FILE
from selftuned.runtime.context import Runtime
from selftuned.skills.editing import with_description

NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(?:-[a-z0-9]+)*")  # the Agent Skills format's rule
PLACEHOLDER = "TODO(selftune)"
_BODY = f"""
## When to Use

{PLACEHOLDER}: list the kinds of request that this skill is for.

## Steps

{PLACEHOLDER}: say what to do, in order, and what a good result looks like.
"""


class CreateRequest(Request):
    name: str = Field(max_length=200)
    description: str = Field(max_length=MAX_DESCRIPTION)
    output_dir: str | None = Field(None, description="The folder to make it in. By default, the caller's.")
    force: bool = Field(False, description="Replace a SKILL.md that is there, keeping it as SKILL.md.bak.")
    cwd: str = ""


class Created(View):
    skill_name: str
    skill_path: str
    written_paths: list[str]
    is_live: bool = Field(description="An agent loads skills from there, so it is no draft.")


def create_draft(runtime: Runtime, request: CreateRequest) -> Created:
    name = re.sub(r"[\s_]+", "-", request.name.strip().lower())
    if not NAME.fullmatch(name) or name == OWN_SKILL:
        remedy = f"Use up to 64 letters a-z, digits and single hyphens, and not `{OWN_SKILL}`."
        raise SelftuneError("INVALID_FLAG", f"`{request.name}` cannot be a skill's name.", remedy)
    folder = runtime.host.expand(request.output_dir or ".", request.cwd) / name
    path, backup = folder / SKILL_FILE, folder / f"{SKILL_FILE}.bak"
    content = with_description(f'---\nname: "{name}"\n---\n\n# {name}\n{_BODY}'.encode(), request.description.strip())
    changes = [FileChange(path, None, content, SHARED)]
    if os.path.lexists(path):
        if not request.force or os.path.lexists(backup):
            taken, remedy = (backup, "Move it away.") if request.force else (path, "Choose another name, or --force.")
            raise SelftuneError("FILE_EXISTS", f"{taken} exists already.", remedy)
        changes = [FileChange(backup, None, read_if_present(path), SHARED), FileChange.to(path, content, SHARED)]
    if not os.path.lexists(folder / MANIFEST):
        changes.append(FileChange(folder / MANIFEST, None, json.dumps({"version": 1}).encode() + b"\n", SHARED))
    for change in changes:
        change.apply()
    skill = runtime.part(Catalogue).welcome(path, request.cwd)
    written = [str(change.path) for change in changes]
    return Created(skill_name=name, skill_path=str(path), written_paths=written, is_live=bool(skill.agents))
