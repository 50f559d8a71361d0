"""Options that several commands share, and the help's groups."""

import os
from datetime import datetime
from typing import Annotated, Any

import typer

from selftune_client.errors import Failure

START, OBSERVE, IMPROVE, MEASURE, AUTHOR, AUTOMATE, DATA, AGENTS = (
    "Get started",
    "See what happened",
    "Improve a skill",
    "Measure a skill",
    "Write a skill",
    "Run unattended",
    "Your data",
    "Agents",
)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
SkillName = Annotated[str | None, typer.Option("--skill", metavar="NAME", help="The skill's name.")]
SkillPath = Annotated[str | None, typer.Option("--skill-path", metavar="PATH", help="Its SKILL.md or its folder.")]
AgentName = Annotated[str | None, typer.Option("--agent", metavar="AGENT", help="One agent, such as claude_code.")]


def here() -> str:
    try:
        folder = os.getcwd()
        folder.encode()
    except (OSError, UnicodeError) as error:
        message = "The current folder has been deleted, or its name is not UTF-8."
        raise Failure("FILE_NOT_FOUND", message, "Run the command in another folder.") from error
    return folder


def skill_choice(skill: str | None, skill_path: str | None = None) -> dict[str, Any]:
    return {"skill": skill, "skill_path": skill_path, "cwd": here()}


def absolute(path: str | None) -> str | None:
    expanded = path and os.path.expanduser(path)
    return expanded and os.path.normpath(expanded if os.path.isabs(expanded) else os.path.join(here(), expanded))


def moment(flag: str, text: str | None) -> str | None:
    """A date or time as the user typed it, in their own time zone unless it names one."""
    try:
        return text and datetime.fromisoformat(text).astimezone().isoformat()
    except ValueError as error:
        raise Failure("INVALID_FLAG", f"{flag}: `{text}` is not a date.", "Write it as 2027-01-31.") from error
