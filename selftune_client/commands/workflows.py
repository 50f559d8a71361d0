"""The `workflows` group."""

import shlex
from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.completion import skill_names
from selftune_client.options import OBSERVE, AsJson, DryRun, absolute, here, number
from selftune_client.render import counted, home_relative, next_step, paint, percent, say, show
from selftune_client.screens import next_for_real, print_diff, skill_command

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="workflows", rich_help_panel=OBSERVE)

Fewest = Annotated[int | None, number("The fewest sessions that hold it.", 3)]
Window = Annotated[int | None, typer.Option(metavar="N", help="Only the latest N sessions.")]
Having = Annotated[
    str | None,
    typer.Option("--skill", metavar="NAME", help="Only workflows with this skill.", autocompletion=skill_names),
]

_SHOWN = 20


@group.callback(invoke_without_command=True)
def workflows(
    context: typer.Context,
    min_occurrences: Fewest = None,
    window: Window = None,
    skill: Having = None,
    as_json: AsJson = False,
) -> None:
    """List the chains of skills that recur in your sessions.

    Example: selftune workflows --skill deploy
    """
    filters = _given(min_occurrences=min_occurrences, window=window, skill=skill)
    if not context.invoked_subcommand:
        show(transport.get("/workflows", **filters), as_json, lambda report: _describe(report, filters))


@group.command()
def save(
    workflow: Annotated[str, typer.Argument(help="Its id, such as a→b or a->b, or its number in the list.")],
    skill_path: Annotated[
        str | None, typer.Option(metavar="PATH", help="The SKILL.md to write to.", show_default="its first skill's")
    ] = None,
    min_occurrences: Fewest = None,
    window: Window = None,
    skill: Having = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Write a workflow into the Workflows section of a SKILL.md.

    Example: selftune workflows save 1
    """
    filters = _given(min_occurrences=min_occurrences, window=window, skill=skill)
    target = {"skill_path": absolute(skill_path), "cwd": here(), "dry_run": dry_run}
    show(transport.post("/workflows/save", workflow=workflow, **filters, **target), as_json, _describe_saved)


def _given(**filters: Any) -> dict[str, Any]:
    return {name: value for name, value in filters.items() if value is not None}


def _describe(report: dict[str, Any], filters: dict[str, Any]) -> None:
    found, sessions = report["workflows"], counted(report["total_sessions_analyzed"], "session")
    if not found:
        say(f"No chain of skills recurs often enough in {sessions}.")
        return next_step(
            "selftune workflows --min-occurrences 1" if report["total_sessions_analyzed"] else "selftune sync"
        )
    say(f"Discovered Workflows (from {sessions}):")
    for place, it in enumerate(found[:_SHOWN], 1):
        synergy = "unknown" if it["synergy_score"] is None else f"{it['synergy_score']:.2f}"
        shares = f"Consistency: {percent(it['sequence_consistency'])} | Completion: {percent(it['completion_rate'])}"
        say(f"\n{place:3}. {paint(' → '.join(it['skills']), 'bold')}")
        say(f"     Occurrences: {it['occurrence_count']} | Synergy: {synergy} | {shares}")
        if it["representative_query"]:
            say(f'     Common trigger: "{it["representative_query"]}"')
    if len(found) > _SHOWN:
        say(f"\n{len(found) - _SHOWN:,} rarer ones are left out; --json has them all.")
    flags = "".join(f" --{name.replace('_', '-')} {shlex.quote(str(value))}" for name, value in filters.items())
    return next_step(f"selftune workflows save 1{flags}", "to write it into the first skill")


def _describe_saved(done: dict[str, Any]) -> None:
    print_diff(done["diff"])
    if not done["saved"]:
        say(f"{done['reason']} {home_relative(done['skill_path'])} is unchanged.")
        return next_for_real()
    say(f"Saved {done['section']} in {home_relative(done['skill_path'])}.")
    return next_step(f"{skill_command('rollback', done['skill'])} --proposal-id {done['proposal_id']}", "to undo it")
