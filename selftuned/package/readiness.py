"""What must be true of a package before it is worth measuring. It calls no model."""

import posixpath
import re
from typing import Literal
from urllib.parse import unquote

from selftuned.base.secrets import mask_secrets
from selftuned.base.views import View
from selftuned.catalogue.snapshot import Skill
from selftuned.evaluate.objections import MAX_DESCRIPTION
from selftuned.package.contents import Package
from selftuned.package.drafts import NAME, PLACEHOLDER
from selftuned.release.ledger import SKILL_FILE
from selftuned.skills.frontmatter import read_skill

_MOST_LINES = 500  # the Agent Skills format's advice
_MOST_NAMED = 5
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_LINK = re.compile(r"\]\((?![\w+.-]+:|[#/~<])([^)\s#]+)")
_RESOURCE = re.compile(r"(?<![\w/.-])(?:references|scripts|assets)/[\w./-]*\w\.\w+")


class Check(View):
    name: str
    status: Literal["pass", "warn", "fail"]
    message: str = ""


def check_readiness(skill: Skill, package: Package) -> list[Check]:
    file = read_skill(package.content)
    texts = {SKILL_FILE: package.content.decode(errors="replace"), **package.documents}
    has_text = any(line.strip() and not line.startswith("#") for line in file.body.splitlines())
    linked = _absent(package, [unquote(it) for it in _LINK.findall(_CODE.sub("", file.body))])
    mentioned = _absent(package, _RESOURCE.findall(file.body))
    secret = [name for name, text in texts.items() if mask_secrets(text) != text]
    failures = {
        "header": file.note(),
        "name": not NAME.fullmatch(file.name) and "Give it a `name` of up to 64 letters a-z, digits and hyphens.",
        "description": len(file.description) > MAX_DESCRIPTION and f"Shorten it to {MAX_DESCRIPTION:,} characters.",
        "instructions": (not has_text and "The body is empty. Say what the agent should do.")
        or (PLACEHOLDER in file.body and f"Replace each {PLACEHOLDER} in the body."),
        "links": linked and f"The body links to what the package lacks: {_listed(linked)}.",
    }
    warnings = {
        "folder": file.name != skill.real_path.parent.name and "The folder's name differs from the skill's.",
        "length": file.body.count("\n") > _MOST_LINES and f"Move what is over {_MOST_LINES} lines to other files.",
        "files": mentioned and f"The body mentions what the package lacks: {_listed(mentioned)}.",
        "symlinks": package.links and f"These are neither measured nor published: {_listed(list(package.links))}.",
        "secrets": secret and f"There seems to be a key or password in {_listed(secret)}.",
    }
    checks = [Check(name=name, status="fail" if it else "pass", message=it or "") for name, it in failures.items()]
    return checks + [
        Check(name=name, status="warn" if it else "pass", message=it or "") for name, it in warnings.items()
    ]


def _absent(package: Package, paths: list[str]) -> list[str]:
    files = {SKILL_FILE, *package.others}
    present = files | {name[: slash.start()] for name in files for slash in re.finditer("/", name)}
    inside = [path for path in dict.fromkeys(map(posixpath.normpath, paths)) if not path.startswith("..")]
    return [path for path in inside if path not in present]


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (f" and {len(names) - _MOST_NAMED} more" if names[_MOST_NAMED:] else "")
