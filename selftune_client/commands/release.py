from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.completion import proposal_ids
from selftune_client.options import IMPROVE, AsJson, DryRun, Limit, SkillName, SkillPath, exit_unless, skill_choice
from selftune_client.render import ago, home_relative, next_step, say, show, spaced, table, warn
from selftune_client.screens import next_after_deploy, next_for_real, next_to_diff, print_diff, skill_command

app = typer.Typer()


@app.command(rich_help_panel=IMPROVE)
def deploy(
    description: Annotated[str, typer.Option(metavar="TEXT", help="The new description.")],
    skill: SkillName = None,
    skill_path: SkillPath = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Give a skill your own description. It gets the same backup, watch and rollback as a rewrite.

    Example: selftune deploy --skill pptx --description "Use when the user wants slides or a deck."
    """
    done = transport.post("/deploy", **skill_choice(skill, skill_path), description=description, dry_run=dry_run)
    show(done, as_json, _describe_deploy)


@app.command(rich_help_panel=IMPROVE)
def rollback(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    proposal_id: Annotated[
        str | None,
        typer.Option(metavar="ID", help="This deploy, with later ones that overwrote it.", autocompletion=proposal_ids),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Undo a skill's last deploy, keeping your own edits.

    Example: selftune rollback --skill pptx
    """
    done = transport.post("/rollback", **skill_choice(skill, skill_path), proposal_id=proposal_id)
    show(done, as_json, _describe_rollback)
    exit_unless(done["rolledBack"])


@app.command(rich_help_panel=IMPROVE)
def history(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """Show what was proposed, deployed and rolled back, and why.

    Example: selftune history --skill pptx
    """
    show(transport.get("/history", **skill_choice(skill, skill_path), limit=limit), as_json, _describe_history)


def _describe_deploy(done: dict[str, Any]) -> None:
    print_diff(done["diff"])
    if not done["deployed"]:
        say(f"{done['reason']} Nothing was changed.")
        return next_for_real()
    say(f"Deployed {done['proposal_id']} to {home_relative(done['skill_path'])}.")
    warn(done["warning"])
    return next_after_deploy(skill_command("watch", done["skill"]))


def _describe_rollback(done: dict[str, Any]) -> None:
    print_diff(done["diff"])
    say(f"Rolled back {', '.join(done['proposal_ids'])}." if done["rolledBack"] else done["reason"])
    for path in done["kept"] if done["rolledBack"] else []:
        warn(f"You changed some of the same text in {home_relative(path)}. Your version of it stays.")
    next_step(skill_command("history", done["skill"]))


def _describe_history(found: dict[str, Any]) -> None:
    if not found["events"]:
        say("No change has been proposed or deployed yet.")
        return next_step("selftune status")
    rows = [
        [
            ago(event["timestamp"]),
            event["proposal_id"],
            spaced(event["action"]) + " (by the loop)" * event["unattended"],
            event["details"],
        ]
        for event in found["events"]
    ]
    table(["When", "Proposal", "What", "Why"], rows)
    return next_to_diff(found["events"][0]["proposal_id"], found["more"])
