"""Pieces of output that several commands share."""

import shlex
import sys
from typing import Any

from selftune_client.render import ago, counted, harmless, home_relative, next_step, paint, say

_DIFF_STYLES = {"+++ ": "bold", "--- ": "bold", "@@": "cyan", "+": "green", "-": "red", "": "dim"}
_DONE = {"create": "Created", "update": "Updated", "remove": "Removed"}


def print_edits(edits: list[dict[str, str]], dry_run: bool) -> None:
    for edit in edits:
        say(f"Would {edit['action']}" if dry_run else _DONE[edit["action"]], home_relative(edit["path"]))
    if not edits:
        say("Nothing to change.")


def print_bill(bill: dict[str, Any]) -> None:
    spent = bill["spending"]
    if not bill["autonomy"]:
        say("The loop is off: selftune calls no model and changes no skill unless you run a command.")
    elif bill["paused"]:
        say("The loop is paused: nothing is spent, deployed or rolled back unattended until `selftune resume`.")
    else:
        caps = f"{counted(spent['daily_calls'], 'model call')} and {counted(spent['daily_tokens'], 'token')}"
        say(f"The loop may spend {caps} a day; in the last 24 h it spent {spent['calls']:,} and {spent['tokens']:,}.")
    if bill["billed_to"]:
        say(f"Model calls are billed to {'; '.join(bill['billed_to'])}.")
    elif bill["autonomy"]:
        say("No model is within reach, so it only observes. See `selftune doctor`.")
    if spent["usage_limit_until"]:
        say(f"A usage limit holds the loop; it resumes {ago(spent['usage_limit_until'])}.")


def print_diff(diff: str) -> None:
    """A unified diff, in colour, with a blank line after it."""
    for line in diff.splitlines():
        print(paint(line, next(style for start, style in _DIFF_STYLES.items() if line.startswith(start))))
    if diff:
        print()


def skill_command(command: str, skill: str) -> str:
    return f"selftune {command} --skill {shlex.quote(skill)}"


def typed_path(path: str) -> str:
    """As one would type it in a shell."""
    return home_relative(path) if shlex.quote(path) == path else shlex.quote(path)


def next_for_real(purpose: str = "to do it") -> None:
    """After a dry run, the same command without --dry-run. Without one, there was nothing to do."""
    words = sys.argv[1:]
    if "--dry-run" in words:
        next_step(harmless(shlex.join(["selftune", *(word for word in words if word != "--dry-run")])), purpose)
    else:
        next_step("selftune status")


def next_after_deploy(watch_command: str) -> None:
    next_step(watch_command, "after some use; `selftune rollback` undoes it")


def next_to_diff(newest_proposal: str, more: bool) -> None:
    purpose = "for its diff" + "; --limit shows older ones" * more
    next_step(f"selftune proposals show {shlex.quote(newest_proposal)}", purpose)


def spell_tally(tally: dict[str, int]) -> str:
    history = f"{counted(tally['prompts'], 'prompt')}, {counted(tally['uses'], 'skill use')}"
    return f"{counted(tally['sessions'], 'session')}, {history} and {counted(tally['proposals'], 'evolution')}"
