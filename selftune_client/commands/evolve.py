import shlex
from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.commands.evolve_body import body
from selftune_client.commands.release import rollback
from selftune_client.options import (
    IMPROVE,
    AgentName,
    AsJson,
    DryRun,
    EvalSet,
    ReviewRequired,
    SkillName,
    SkillPath,
    SyncFirst,
    SyncForce,
    ValidationMode,
    absolute,
    exit_unless,
    number,
    skill_choice,
)
from selftune_client.render import counted, next_step, paint, percent, say, show, table
from selftune_client.screens import next_after_deploy, next_for_real, print_diff, skill_command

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
    eval_set: EvalSet = None,
    agent: AgentName = None,
    dry_run: DryRun = False,
    review_required: ReviewRequired = False,
    sync_first: SyncFirst = False,
    sync_force: SyncForce = False,
    candidates: Annotated[int | None, number("How many to try.", 3)] = None,
    validation_mode: ValidationMode = "auto",
    max_calls: Annotated[int | None, number("The most model calls and agent launches.", 80)] = None,
    as_json: AsJson = False,
) -> None:
    """Rewrite a skill's description, prove it, and deploy it. It is written from the skill's misses, and proven on
    prompts that its writer never saw.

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
    show_evolution(report, as_json)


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
    say(paint(*_HEADLINES[report["outcome"]]), report["reason"])
    for suggestion in report["suggestions"]:
        say(suggestion)
    facts = [counted(report["llm_calls"], "model call"), f"{report['elapsed_s']:g} s"]
    if report["before"] is not None:
        facts.append(f"measured by {report['validation_mode']} for {report['agent']}")
        facts += [f"{report['synthetic_prompts']} of the prompts were synthetic"] * bool(report["synthetic_prompts"])
    say(paint("; ".join(facts) + ".", "dim"))


def show_evolution(report: dict[str, Any], as_json: bool) -> None:
    show(report, as_json, _describe)
    exit_unless(report["outcome"] != "not_measured")


def _describe(report: dict[str, Any]) -> None:
    print_evolution(report)
    if report["outcome"] == "deployed":
        next_after_deploy(skill_command("watch", report["skill"]))
    elif report["outcome"] == "waiting_for_approval":
        next_step(f"selftune proposals approve {shlex.quote(report['proposal_id'])}")
    elif report["outcome"] == "would_deploy":
        next_for_real("to deploy it; the answers are cached")
    elif report["outcome"] == "not_measured":
        next_step("selftune doctor", "to check the model")
    else:
        next_step(skill_command("misses", report["skill"]))
