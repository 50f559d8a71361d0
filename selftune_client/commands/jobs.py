from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.options import AUTOMATE, AsJson, Limit
from selftune_client.render import ago, next_step, say, show, table

app = typer.Typer()
jobs = typer.Typer()
app.add_typer(jobs, name="jobs", rich_help_panel=AUTOMATE)

JobId = Annotated[int, typer.Argument(metavar="ID", help="The job's number.")]


@jobs.callback(invoke_without_command=True)
def list_jobs(
    context: typer.Context,
    limit: Limit = 20,
    as_json: AsJson = False,
) -> None:
    """List the daemon's jobs, follow one, or cancel one.

    Example: selftune jobs --limit 5
    """
    if context.invoked_subcommand is None:
        show(transport.get("/jobs", limit=limit), as_json, _describe_jobs)


jobs.command("list", help="List the newest jobs.\n\nExample: selftune jobs list --limit 5")(list_jobs)


@jobs.command()
def follow(job_id: JobId, as_json: AsJson = False) -> None:
    """Show a job's progress until it ends. Ctrl-C leaves the job running.

    Example: selftune jobs follow 12
    """
    transport.follow(transport.get(f"/jobs/{job_id}"), cancel_on_interrupt=False)
    show(transport.get(f"/jobs/{job_id}"), as_json, _describe_job)


@jobs.command()
def cancel(job_id: JobId, as_json: AsJson = False) -> None:
    """Stop a job, and every program that it started.

    Example: selftune jobs cancel 12
    """
    show(transport.post(f"/jobs/{job_id}/cancel"), as_json, _describe_job)


def _describe_jobs(found: dict[str, Any]) -> None:
    if not found["jobs"]:
        say("There have been no jobs.")
        return next_step("selftune status")
    rows = [
        [
            it["id"],
            it["kind"],
            "the loop" if it["unattended"] else "you",
            ago(it["started_at"]),
            it["state"],
            _detail(it),
        ]
        for it in found["jobs"]
    ]
    table(["Job", "Kind", "By", "Started", "State", "Detail"], rows, optional=["By"])
    running = [job["id"] for job in found["jobs"] if job["state"] == "running"]
    return next_step(f"selftune jobs follow {running[0]}" if running else "selftune runs")


def _detail(job: dict[str, Any]) -> str:
    if job["state"] == "failed":
        return str(job["error"]["message"])
    if job["state"] != "running" or not (step := job["progress"]):
        return ""
    return str(step["message"]) + (f" ({step['done'] or 0} of {step['total']})" if step["total"] else "")


def _describe_job(job: dict[str, Any]) -> None:
    states = {"running": "is stopping", "done": "has finished", "failed": "failed", "cancelled": "was cancelled"}
    say(f"Job {job['id']} ({job['kind']}) {states[job['state']]}. {_detail(job)}".rstrip())
    if job["result"]:
        next_step(f"selftune jobs follow {job['id']} --json", "for its result")
    else:
        next_step("selftune jobs")
