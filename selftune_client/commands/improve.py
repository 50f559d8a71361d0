"""`improve` and `search-run`."""

from typing import Annotated

import typer

from selftune_client import transport
from selftune_client.commands.evolve import show_evolution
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
    ValidationMode,
)
from selftune_client.packages import MaxCalls, Tests, package_choice, show_search

app = typer.Typer()


@app.command(rich_help_panel=IMPROVE)
def improve(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    scope: Annotated[str, typer.Option(metavar="PART", help="auto, description, routing, body or package.")] = "auto",
    agent: AgentName = None,
    eval_set: EvalSet = None,
    tests: Tests = None,
    dry_run: DryRun = False,
    review_required: ReviewRequired = False,
    sync_first: SyncFirst = False,
    candidates: Annotated[
        int | None, typer.Option("--candidates", "--max-candidates", metavar="N", help="How many to try.")
    ] = None,
    validation_mode: ValidationMode = "auto",
    max_calls: MaxCalls = None,
    as_json: AsJson = False,
) -> None:
    """Improve a skill by the means that fits. That is `evolve` for its description, or `search-run` for its whole
    package.

    Example: selftune improve --skill-path drafts/minutes --scope package
    """
    report = transport.post(
        "/improve",
        **package_choice(skill, skill_path, agent, eval_set, tests),
        scope=scope,
        dry_run=dry_run,
        review_required=review_required,
        sync_first=sync_first,
        candidates=candidates,
        validation_mode=validation_mode,
        max_calls=max_calls,
    )
    (show_search if "search_id" in report else show_evolution)(report, as_json)


@app.command("search-run", rich_help_panel=IMPROVE)
def search_run(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    surface: Annotated[str, typer.Option(metavar="PART", help="routing, body or both.")] = "both",
    max_candidates: Annotated[int, typer.Option(metavar="N", help="How many variants to evaluate.")] = 5,
    agent: AgentName = None,
    eval_set: EvalSet = None,
    tests: Tests = None,
    apply_winner: Annotated[bool, typer.Option("--apply-winner", help="Write the winner into the draft.")] = False,
    validation_mode: ValidationMode = "auto",
    max_calls: MaxCalls = None,
    as_json: AsJson = False,
) -> None:
    """Try routing and body variants of a package. The one that is proven best is recorded.

    Example: selftune search-run --skill-path drafts/minutes --apply-winner
    """
    report = transport.post(
        "/search-run",
        **package_choice(skill, skill_path, agent, eval_set, tests),
        surface=surface,
        max_candidates=max_candidates,
        apply_winner=apply_winner,
        validation_mode=validation_mode,
        max_calls=max_calls,
    )
    show_search(report, as_json)
