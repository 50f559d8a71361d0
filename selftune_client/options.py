"""Options that several commands share, and the help's groups."""

import os
from datetime import datetime
from typing import Annotated, Any

import typer

from selftune_client.completion import one_of, skill_names
from selftune_client.errors import Failure

PANELS = START, OBSERVE, IMPROVE, MEASURE, AUTHOR, AUTOMATE, DATA, AGENTS = (
    "Get started",
    "See what happened",
    "Improve a skill",
    "Measure a skill",
    "Write a skill",
    "Run unattended",
    "Your data",
    "Agents",
)

AGENT_TITLES = {
    "claude": "Claude Code",
    "codex": "Codex",
    "opencode": "OpenCode",
    "pi": "Pi",
    "cline": "Cline",
    "openclaw": "OpenClaw",
}
_AGENT_NAMES = one_of("claude_code", *list(AGENT_TITLES)[1:])

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
SkillName = Annotated[
    str | None, typer.Option("--skill", metavar="NAME", help="The skill's name.", autocompletion=skill_names)
]
SkillPath = Annotated[str | None, typer.Option("--skill-path", metavar="PATH", help="Its SKILL.md or its folder.")]
AgentName = Annotated[
    str | None,
    typer.Option("--agent", metavar="AGENT", help="One agent, such as claude_code.", autocompletion=_AGENT_NAMES),
]
Limit = Annotated[int, typer.Option(metavar="N", help="How many of the newest.")]
Since = Annotated[str | None, typer.Option(metavar="DATE", help="Only from this date on, such as 2027-01-31.")]
EvalSet = Annotated[str | None, typer.Option(metavar="FILE", help="Use these prompts, not the history.")]
ReviewRequired = Annotated[bool, typer.Option("--review-required", help="Leave changes waiting for your approval.")]
SyncFirst = Annotated[bool, typer.Option("--sync-first", help="Read new transcripts first.")]
SyncForce = Annotated[bool, typer.Option("--sync-force", help="Read every transcript again first.")]
ValidationMode = Annotated[
    str,
    typer.Option(
        metavar="MODE", help="Measure by replay, judge or auto.", autocompletion=one_of("auto", "replay", "judge")
    ),
]


def number(meaning: str, default: object = None) -> Any:
    """An option that is left out of the request unless it is given. `default` is the daemon's, for the help."""
    return typer.Option(metavar="N", help=meaning, show_default=default is not None and str(default))


def exit_unless(succeeded: object) -> None:
    """For an answer that was printed in full, and is bad news."""
    if not succeeded:
        raise typer.Exit(1)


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
