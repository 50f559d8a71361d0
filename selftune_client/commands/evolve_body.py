from typing import Annotated, Literal

import typer

from selftune_client import transport
from selftune_client.options import (
    AgentName,
    AsJson,
    DryRun,
    EvalSet,
    ReviewRequired,
    SkillName,
    SkillPath,
    ValidationMode,
    number,
)
from selftune_client.packages import MaxCalls, Tests, package_choice, show_search


def body(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    target: Annotated[
        Literal["body", "routing"], typer.Option(metavar="PART", help="What to change: body or routing.")
    ] = "body",
    agent: AgentName = None,
    eval_set: EvalSet = None,
    tests: Tests = None,
    dry_run: DryRun = False,
    review_required: ReviewRequired = False,
    candidates: Annotated[int | None, number("How many to try.", 5)] = None,
    validation_mode: ValidationMode = "auto",
    max_calls: MaxCalls = None,
    as_json: AsJson = False,
) -> None:
    """Revise a skill's instructions, and prove it. The agent must then do better on held-out tasks.

    Example: selftune evolve body --skill pptx --dry-run
    """
    report = transport.post(
        "/improve",
        **package_choice(skill, skill_path, agent, eval_set, tests),
        scope=target,
        dry_run=dry_run,
        review_required=review_required,
        candidates=candidates,
        validation_mode=validation_mode,
        max_calls=max_calls,
    )
    show_search(report, as_json)
