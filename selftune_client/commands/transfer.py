from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.options import DATA, AsJson, DryRun, Since, SkillName, SkillPath, absolute, moment, skill_choice
from selftune_client.render import counted, home_relative, next_step, say, show, table, warn
from selftune_client.screens import next_for_real, spell_tally, typed_path

app = typer.Typer()


@app.command(rich_help_panel=DATA)
def export(
    tables: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="LOG", help="Only these logs: queries, skills, telemetry, audit, evidence, signals, orchestrate."
        ),
    ] = None,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write.")
    ] = "selftune-export",
    since: Since = None,
    as_json: AsJson = False,
) -> None:
    """Write your data to JSONL logs and an archive.

    Example: selftune export --output ~/selftune-export
    """
    done = transport.post("/export", output=absolute(output), tables=tables, since=moment("--since", since))
    show(done, as_json, _describe_export)


@app.command("import", rich_help_panel=DATA)
def restore(
    path: Annotated[str, typer.Argument(help="An export's folder or archive, a backup, or the old selftune's data.")],
    as_json: AsJson = False,
) -> None:
    """Add an export or a backup to your data. Doing it twice adds nothing.

    Example: selftune import ~/selftune-export
    """
    show(transport.post("/import", path=absolute(path)), as_json, _describe_import)


@app.command("repair-description", rich_help_panel=DATA)
def repair_description(
    skill: SkillName = None, skill_path: SkillPath = None, dry_run: DryRun = False, as_json: AsJson = False
) -> None:
    """Restore a corrupted description. The TypeScript selftune's rollback could do that to one.

    Example: selftune repair-description --skill pptx --dry-run
    """

    def describe(done: dict[str, Any]) -> None:
        say(
            f"{'Would restore' if dry_run else 'Restored'} the description of {done['skill']}:\n  {done['description']}"
        )
        if dry_run:
            next_for_real()
        else:
            say(f"The damaged file is kept as {home_relative(done['backup'])}.")
            next_step("selftune doctor")

    show(transport.post("/repair-description", dry_run=dry_run, **skill_choice(skill, skill_path)), as_json, describe)


def _describe_export(done: dict[str, Any]) -> None:
    table(["Records", "Log"], [[log["records"], home_relative(log["path"])] for log in done["logs"]])
    if done["archive"]:
        say(f"\nEverything is in {home_relative(done['archive'])}. It holds your prompts, so keep it private.")
        next_step(f"selftune import {typed_path(done['archive'])}", "to restore it")
    else:
        next_step("selftune export", "for an archive of everything")


def _describe_import(done: dict[str, Any]) -> None:
    say(f"Added {spell_tally(done['added'])}.")
    if done["left_out"]:
        say(f"Left out {counted(done['left_out'], 'prompt')} that you have forgotten or excluded here.")
    if done["forgotten"]:
        say(f"Forgot {counted(done['forgotten'], 'session')} here that you had forgotten there.")
    if done["files"]:
        say(f"Restored {counted(len(done['files']), 'file')}: eval sets, unit tests, rules or notes.")
    if done["settings"]:
        say(f"Adopted these settings: {', '.join(done['settings'])}.")
    warn(*done["warnings"])
    if done["settings_held_back"]:
        say("\nThese settings can spend, run or send something, or are already set here. To adopt them:")
        print("\n".join(f"  {command}" for command in done["settings_held_back"]))
    next_step("selftune status")
