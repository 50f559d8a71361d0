from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.options import AUTOMATE, AsJson
from selftune_client.render import ago, counted, next_step, show, table
from selftune_client.screens import print_bill

app = typer.Typer()


@app.command(rich_help_panel=AUTOMATE)
def run(
    due: Annotated[bool, typer.Option("--due", help="Only start what the schedule has due, as cron does.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run the whole loop once: sync, grade, select, evolve, deploy and watch."""
    show(transport.post("/schedule/due"), as_json, _describe_timetable)


@app.command(rich_help_panel=AUTOMATE)
def pause(as_json: AsJson = False) -> None:
    """Stop all unattended model calls and changes, rollbacks included. Observing goes on.

    Example: selftune pause
    """

    def describe(report: dict[str, Any]) -> None:
        if report["cancelled_jobs"]:
            print(f"Cancelled {counted(len(report['cancelled_jobs']), 'unattended job')}.")
        print_bill(report["bill"])

    show(transport.post("/pause"), as_json, describe)


@app.command(rich_help_panel=AUTOMATE)
def resume(as_json: AsJson = False) -> None:
    """End a pause.

    Example: selftune resume
    """

    def describe(report: dict[str, Any]) -> None:
        print_bill(report["bill"])
        if not report["bill"]["autonomy"]:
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
