import shlex
from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.commands.evolve_body import body
from selftune_client.commands.release import rollback
from selftune_client.options import IMPROVE, AgentName, AsJson, DryRun, SkillName, SkillPath, absolute, skill_choice
from selftune_client.render import counted, next_step, paint, percent, show, table
from selftune_client.screens import print_diff, skill_command

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="evolve", rich_help_panel=IMPROVE)
group.command()(body)
group.command()(rollback)

_HEADLINES = {
    "deployed": ("Deployed.", "green"),
    "waiting_for_approval": ("Proven, and waiting for your approval.", "green"),
    "would_deploy": ("Proven. This was a dry run, so the skill is unchanged.", "green"),
    "no_gain": ("Not deployed.", "yellow"),
    "too_little_evidence": ("Too little evidence.", "yellow"),
    "not_a_wording_problem": ("A new description would not help.", "yellow"),
    "not_measured": ("Not measured.", "red"),
}


@group.callback(invoke_without_command=True)
def evolve(
    context: typer.Context,
    skill: SkillName = None,
    skill_path: SkillPath = None,
    eval_set: Annotated[str | None, typer.Option(metavar="FILE", help="Use these prompts, not the history.")] = None,
    agent: AgentName = None,
    dry_run: DryRun = False,
    review_required: Annotated[bool, typer.Option("--review-required", help="Leave it for your approval.")] = False,
    sync_first: Annotated[bool, typer.Option("--sync-first", help="Read the transcripts first.")] = False,
    sync_force: Annotated[bool, typer.Option("--sync-force", help="Read them all again first.")] = False,
    candidates: Annotated[int | None, typer.Option(metavar="N", help="How many to write. 3 by default.")] = None,
    validation_mode: Annotated[str, typer.Option(metavar="MODE", help="auto, replay or judge.")] = "auto",
    max_calls: Annotated[int | None, typer.Option(metavar="N", help="Calls and launches. 80 by default.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rewrite a skill's description from its misses, prove it on held-out prompts, and deploy it.

    Example: selftune evolve --skill pptx --dry-run
    """
    if context.invoked_subcommand:
        return
    report = transport.post(
        "/evolve",
        **skill_choice(skill, skill_path),
        eval_set=absolute(eval_set),
        agent=agent,
        dry_run=dry_run,
        review_required=review_required,
        sync_first=sync_first,
        sync_force=sync_force,
        candidates=candidates,
        validation_mode=validation_mode,
        max_calls=max_calls,
    )
    show(report, as_json, describe_evolution)
    if report["outcome"] == "not_measured":
        raise typer.Exit(1)


def print_evolution(report: dict[str, Any]) -> None:
    print_diff(report["diff"])
    tallies = report["by_type"] | ({"(real failures)": report["real_failures"]} if report["real_failures"] else {})
    if tallies:
        rows = [
            [kind, it["total"], percent(it["before"] / it["total"]), percent(it["after"] / it["total"])]
            for kind, it in tallies.items()
        ]
        table(["Held out", "Prompts", "Right before", "Right after"], rows)
        print()
    print(paint(*_HEADLINES[report["outcome"]]), report["reason"])
    for suggestion in report["suggestions"]:
        print(suggestion)
    facts = [counted(report["llm_calls"], "model call"), f"{report['elapsed_s']:g} s"]
    if report["before"] is not None:
        facts.append(f"measured by {report['validation_mode']} for {report['agent']}")
        facts += [f"{report['synthetic_prompts']} of the prompts were synthetic"] * bool(report["synthetic_prompts"])
    print(paint("; ".join(facts) + ".", "dim"))


def describe_evolution(report: dict[str, Any]) -> None:
    print_evolution(report)
    if report["outcome"] == "deployed":
        next_step(skill_command("watch", report["skill"]), "after some use; `selftune rollback` undoes it")
    elif report["outcome"] == "waiting_for_approval":
        next_step(f"selftune proposals approve {shlex.quote(report['proposal_id'])}")
    elif report["outcome"] == "would_deploy":
        next_step("the same command without --dry-run", "which reuses these answers")
    elif report["outcome"] != "not_measured":
        next_step(skill_command("misses", report["skill"]))
