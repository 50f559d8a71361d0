from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.errors import Failure
from selftune_client.options import (
    AUTOMATE,
    AsJson,
    Limit,
    ReviewRequired,
    SkillName,
    SkillPath,
    SyncForce,
    skill_choice,
)
from selftune_client.render import ago, counted, next_step, paint, say, show, spaced, table, warn
from selftune_client.screens import next_for_real, print_bill

app = typer.Typer()

_NAMES_SHOWN = 6


@app.command(rich_help_panel=AUTOMATE)
def run(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Prove changes, but deploy and roll back none.")] = False,
    review: ReviewRequired = False,
    auto_approve: Annotated[bool, typer.Option("--auto-approve", hidden=True)] = False,  # the default
    skill: SkillName = None,
    skill_path: SkillPath = None,
    max_skills: Annotated[int, typer.Option(metavar="N", help="The most skills to evolve.")] = 5,
    max_auto_grade: Annotated[int, typer.Option(metavar="N", help="The most skills to grade.")] = 5,
    recent_window: Annotated[float, typer.Option(metavar="HOURS", help="Watch deploys this recent.")] = 24,
    sync_force: SyncForce = False,
    due: Annotated[bool, typer.Option("--due", help="Only start what the schedule has due, as cron does.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run the whole loop once. It syncs, grades, selects, evolves, deploys and watches. `orchestrate` is another
    name for it.

    Example: selftune run --review-required
    """
    if due:
        if dry_run or review or skill or skill_path or sync_force:
            raise Failure("INVALID_FLAG", "--due starts the daemon's own tasks as they are.", "Give it alone.")
        return show(transport.post("/schedule/due"), as_json, _describe_timetable)
    limits = {"max_skills": max_skills, "max_auto_grade": max_auto_grade, "recent_window": recent_window}
    flags = {"dry_run": dry_run, "review_required": review, "sync_force": sync_force}
    return show(transport.post("/run", **skill_choice(skill, skill_path), **limits, **flags), as_json, _describe_run)


app.command("orchestrate", hidden=True)(run)


@app.command(rich_help_panel=AUTOMATE)
def runs(
    run_id: Annotated[int | None, typer.Argument(metavar="ID", help="One run, with its reasons.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also the runs that found nothing to do.")] = False,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """Show what the loop has done, and why.

    Example: selftune runs 12
    """
    if run_id is None:
        show(transport.get("/runs", all=everything, limit=limit), as_json, _describe_runs)
    else:
        show(transport.get(f"/runs/{run_id}"), as_json, _describe_run)


@app.command(rich_help_panel=AUTOMATE)
def pause(as_json: AsJson = False) -> None:
    """Stop all unattended model calls and changes. That includes rollbacks. Observing goes on.

    Example: selftune pause
    """

    def describe(report: dict[str, Any]) -> None:
        if report["cancelled_jobs"]:
            say(f"Cancelled {counted(len(report['cancelled_jobs']), 'unattended job')}.")
        print_bill(report["bill"])
        next_step("selftune resume", "to end the pause")

    show(transport.post("/pause"), as_json, describe)


@app.command(rich_help_panel=AUTOMATE)
def resume(as_json: AsJson = False) -> None:
    """End a pause.

    Example: selftune resume
    """

    def describe(report: dict[str, Any]) -> None:
        print_bill(report["bill"])
        if report["bill"]["autonomy"]:
            next_step("selftune status")
        else:
            next_step("selftune init", "to turn it on")

    show(transport.post("/resume"), as_json, describe)


def _describe_timetable(timetable: dict[str, Any]) -> None:
    def state(task: dict[str, Any]) -> str:
        if task["job_id"]:
            return f"started as job {task['job_id']}"
        when = ago(task["due_at"])
        return f"due {when}" if when.startswith("in ") else "nothing to start"

    table(["Task", "State"], [[task["name"], state(task)] for task in timetable["tasks"]])
    next_step("selftune jobs")


def _describe_run(report: dict[str, Any]) -> None:
    say(paint(report["summary"], "bold"), f"({counted(report['llmCalls'], 'model call')})")
    skipped: dict[str, list[str]] = {}
    for it in report["decisions"]:
        if it["action"] == "skip":
            skipped.setdefault(it["reason"], []).append(it["skill"])
            continue
        outcome = "rolled back" if it["rolledBack"] else (it["outcome"] or "cut short").replace("_", " ")
        say(f"\n{paint(it['skill'], 'bold')}: {paint(outcome, 'green' if it['deployed'] else 'yellow')}")
        for line in filter(None, (it["reason"], it["evolveReason"], it["recommendation"])):
            say(f"  {line}")
    if skipped:
        say(paint("\nLeft alone", "dim"))
    for reason, names in skipped.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        say(f"  {', '.join(names[:_NAMES_SHOWN])}{more}: {reason}")
    warn(*(f"\n{problem}" for problem in report["problems"]))
    outcomes = {it["outcome"] for it in report["decisions"]}
    if "waiting_for_approval" in outcomes:
        next_step("selftune proposals", "to approve or reject")
    elif "would_deploy" in outcomes:
        next_for_real("to deploy; the answers are cached")
    else:
        next_step("selftune proposals --all" if report["deployed"] else "selftune status")


def _describe_runs(found: dict[str, Any]) -> None:
    if found["changes"]:
        rows = [
            [ago(it["timestamp"]), it["skill_name"], spaced(it["action"]), it["details"]] for it in found["changes"]
        ]
        table(["When", "Skill", "What", "Why"], rows)
        print()
    if found["runs"]:
        rows = [
            [
                it["runId"],
                ago(it["timestamp"]),
                "you" if it["startedBy"] == "user" else it["startedBy"],
                it["llmCalls"],
                it["summary"],
            ]
            for it in found["runs"]
        ]
        table(["Run", "When", "By", "Calls", "Result"], rows)
        next_step("selftune runs ID", "for the reason behind each skill's action or skip")
    elif found["last_run_at"]:
        say(f"No run has found anything to do. The last was {ago(found['last_run_at'])}.")
        next_step("selftune runs --all")
    else:
        say("The loop has not run yet.")
        next_step("selftune run")
