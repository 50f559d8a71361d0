from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.options import DATA, AsJson, DryRun, SkillName, SkillPath, absolute, moment, skill_choice
from selftune_client.render import counted, home_relative, next_step, paint, show, table
from selftune_client.screens import spell_tally

app = typer.Typer()


@app.command(rich_help_panel=DATA)
def export(
    tables: Annotated[
        list[str] | None, typer.Argument(help="Only these logs: queries, skills, telemetry, audit.")
    ] = None,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FOLDER", help="Where to write.")
    ] = "selftune-export",
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Only log records from this date on.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write your history as JSONL logs, and all your data as an archive.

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
    """Restore a description that the TypeScript selftune's rollback corrupted.

    Example: selftune repair-description --skill pptx --dry-run
    """

    def describe(done: dict[str, Any]) -> None:
        print(
            f"{'Would restore' if dry_run else 'Restored'} the description of {done['skill']}:\n  {done['description']}"
        )
        if not dry_run:
            print(f"The damaged file is kept as {home_relative(done['backup'])}.")
            next_step("selftune doctor")

    show(transport.post("/repair-description", dry_run=dry_run, **skill_choice(skill, skill_path)), as_json, describe)


def _describe_export(done: dict[str, Any]) -> None:
    table(["Records", "Log"], [[log["records"], home_relative(log["path"])] for log in done["logs"]])
    if done["archive"]:
        print(f"\nEverything is in {home_relative(done['archive'])}. It holds your prompts, so keep it private.")
        next_step("selftune import ARCHIVE", "on this machine or another")


def _describe_import(done: dict[str, Any]) -> None:
    print(f"Added {spell_tally(done['added'])}.")
    if done["left_out"]:
        print(f"Left out {counted(done['left_out'], 'prompt')} that you have forgotten or excluded here.")
    if done["forgotten"]:
        print(f"Forgot {counted(done['forgotten'], 'session')} here that you had forgotten there.")
    if done["files"]:
        print(f"Restored {counted(len(done['files']), 'file')}: eval sets, unit tests, rules or notes.")
    if done["settings"]:
        print(f"Adopted these settings: {', '.join(done['settings'])}.")
    for warning in done["warnings"]:
        print(paint(warning, "yellow"))
    if done["settings_held_back"]:
        print("\nThese settings can spend, run or send something, or are already set here. To adopt them:")
        print("\n".join(f"  {command}" for command in done["settings_held_back"]))
    next_step("selftune status")
