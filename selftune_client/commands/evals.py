"""The `eval` group."""

from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.commands.composability import composability
from selftune_client.commands.unit_tests import unit_test
from selftune_client.options import MEASURE, AgentName, AsJson, DryRun, SkillName, SkillPath, absolute, skill_choice
from selftune_client.render import counted, home_relative, next_step, paint, say, show, spaced, table, warn
from selftune_client.screens import next_for_real, skill_command, typed_path

app = typer.Typer()
group = typer.Typer(help="Build and run tests of a skill.")
app.add_typer(group, name="eval", rich_help_panel=MEASURE)


@group.command()
def generate(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    output: Annotated[str | None, typer.Option("--output", "--out", metavar="FILE", help="Where to write it.")] = None,
    most: Annotated[int, typer.Option("--max", metavar="N", help="The most positives, and the most negatives.")] = 50,
    synthetic: Annotated[
        bool | None, typer.Option(help="Only prompts that a model writes, or none. By default they fill the gaps.")
    ] = None,
    no_negatives: Annotated[bool, typer.Option("--no-negatives", help="Only prompts that should fire it.")] = False,
    agent: AgentName = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Write a skill's eval set. That is the prompts that should and should not fire it.

    Example: selftune eval generate --skill pptx
    """
    choices = {"max": most, "synthetic": synthetic, "negatives": not no_negatives, "agent": agent, "dry_run": dry_run}
    made = transport.post("/eval/generate", **skill_choice(skill, skill_path), output=absolute(output), **choices)
    show(made, as_json, _describe_generated)


group.command()(unit_test)
group.command()(composability)


def _describe_generated(made: dict[str, Any]) -> None:
    rows = []
    for origin in made["by_origin"]:
        entries = [entry for entry in made["entries"] if entry["origin"] == origin]
        positives = sum(entry["should_trigger"] for entry in entries)
        held_out = sum(entry["split"] == "held_out" for entry in entries)
        rows.append([spaced(origin), positives, len(entries) - positives, held_out])
    table(["Origin", "Should fire", "Should not", "Held out"], rows)
    kinds = ", ".join(f"{count} {kind}" for kind, count in made["by_type"].items())
    done = "Would write" if made["dry_run"] else "Wrote"
    say(f"\n{done} {counted(made['total'], 'prompt')} ({kinds}) to {home_relative(made['path'])}.")
    say(paint(f"{counted(made['llm_calls'], 'model call')}.", "dim"))
    if set(made["by_origin"]) != {"synthetic"} and not made["dry_run"]:
        warn("It holds your own prompts: read it before you share it.")
    if made["dry_run"]:
        next_for_real()
    else:
        next_step(f"{skill_command('evolve', made['skill'])} --eval-set {typed_path(made['path'])} --dry-run")
