import sys
from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.options import (
    IMPROVE,
    AsJson,
    SkillName,
    SkillPath,
    SyncFirst,
    SyncForce,
    exit_unless,
    skill_choice,
)
from selftune_client.render import ago, next_step, paint, percent, say, show, spaced, table, warn

app = typer.Typer()

_STYLES = {"stable": "green", "regressed": "red", "not_enough_data": "yellow"}
_INSTRUMENTS = {"judge": "a model", "matcher": "the local matcher", "both": "a model and the local matcher"}


@app.command(rich_help_panel=IMPROVE)
def watch(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    window: Annotated[int, typer.Option(metavar="N", help="How many of the latest sessions the snapshot covers.")] = 20,
    threshold: Annotated[float, typer.Option(metavar="SHARE", help="The smallest drop that matters.")] = 0.1,
    baseline: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Use this as the earlier trigger rate, from 0 to 1.")
    ] = None,
    grade_threshold: Annotated[
        float, typer.Option(metavar="SHARE", help="The smallest drop in grades that matters.")
    ] = 0.15,
    no_grade_watch: Annotated[bool, typer.Option("--no-grade-watch", help="Leave grades out.")] = False,
    auto_rollback: Annotated[bool, typer.Option("--auto-rollback", help="Undo the deploy if it regressed.")] = False,
    sync_first: SyncFirst = False,
    sync_force: SyncForce = False,
    as_json: AsJson = False,
) -> None:
    """Say whether a skill's last deploy did harm. Exits 1 if it did, and prints JSON when piped.

    Example: selftune watch --skill pptx --auto-rollback
    """
    report = transport.post(
        "/watch",
        **skill_choice(skill, skill_path),
        window=window,
        threshold=threshold,
        baseline=baseline,
        grade_threshold=grade_threshold,
        grade_watch=not no_grade_watch,
        auto_rollback=auto_rollback,
        sync_first=sync_first,
        sync_force=sync_force,
    )
    show(report, as_json or not sys.stdout.isatty(), _describe)
    exit_unless(report["verdict"] != "regressed")


def _describe(report: dict[str, Any]) -> None:
    print_watch(report)
    next_step(report["recommended_command"] or "selftune status")


def print_watch(report: dict[str, Any]) -> None:
    verdict = paint(spaced(report["verdict"]), _STYLES[report["verdict"]])
    deploy = f"  {report['proposal_id']}, deployed {ago(report['deployed_at'])}" if report["proposal_id"] else ""
    say(f"{paint(report['skill'], 'bold')}: {verdict}{paint(deploy, 'dim')}")
    say(report["summary"], report["recommendation"])
    rows = [
        [it["name"].capitalize(), _share(it["before"], it["before_count"]), _share(it["after"], it["after_count"])]
        for it in report["measures"]
        if it["before_count"] or it["after_count"]
    ]
    if rows:
        print()
        table(["", "Before", "After"], rows)
        say(paint(f"Which prompts needed the skill was decided by {_INSTRUMENTS[report['instrument']]}.", "dim"))
    warn(report["problem"])


def _share(rate: float | None, count: int | None) -> str:
    return percent(rate) + (f" of {count:,}" if count else "")
