"""Pieces of output that several commands share."""

import shlex
from typing import Any

from selftune_client.render import ago, counted, home_relative, paint

_DIFF_STYLES = {"+++ ": "bold", "--- ": "bold", "@@": "cyan", "+": "green", "-": "red", "": "dim"}
_DONE = {"create": "Created", "update": "Updated", "remove": "Removed"}


def print_edits(edits: list[dict[str, str]], dry_run: bool) -> None:
    for edit in edits:
        print(f"Would {edit['action']}" if dry_run else _DONE[edit["action"]], home_relative(edit["path"]))
    if not edits:
        print("Nothing to change.")


def print_notes(notes: list[str]) -> None:
    for note in notes:
        print(paint(note, "yellow"))


def print_bill(bill: dict[str, Any]) -> None:
    spent = bill["spending"]
    if not bill["autonomy"]:
        print("The loop is off: selftune calls no model and changes no skill unless you run a command.")
    elif bill["paused"]:
        print("The loop is paused: nothing is spent, deployed or rolled back unattended until `selftune resume`.")
    else:
        caps = f"{counted(spent['daily_calls'], 'model call')} and {counted(spent['daily_tokens'], 'token')}"
        print(f"The loop may spend {caps} a day; in the last 24 h it spent {spent['calls']:,} and {spent['tokens']:,}.")
    if bill["billed_to"]:
        print(f"Model calls are billed to {'; '.join(bill['billed_to'])}.")
    elif bill["autonomy"]:
        print("No model is within reach, so it only observes. See `selftune doctor`.")
    if spent["usage_limit_until"]:
        print(f"A usage limit holds the loop; it resumes {ago(spent['usage_limit_until'])}.")


def print_diff(diff: str) -> None:
    """A unified diff, in colour, with a blank line after it."""
    for line in diff.splitlines():
        print(paint(line, next(style for start, style in _DIFF_STYLES.items() if line.startswith(start))))
    if diff:
        print()


def skill_command(command: str, skill: str) -> str:
    return f"selftune {command} --skill {shlex.quote(skill)}"


def spell_tally(tally: dict[str, int]) -> str:
    history = f"{counted(tally['prompts'], 'prompt')} and {counted(tally['uses'], 'skill use')}"
    return f"{counted(tally['sessions'], 'session')}, {history}, and {counted(tally['proposals'], 'evolution')}"
