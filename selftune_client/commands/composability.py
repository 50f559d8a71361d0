"""`eval composability`."""

from typing import Annotated, Any

from selftune_client import transport
from selftune_client.options import AsJson, SkillName, SkillPath, number, skill_choice
from selftune_client.render import counted, next_step, paint, say, show


def composability(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    window: Annotated[int | None, number("Only the latest N sessions.", 1000)] = None,
    as_json: AsJson = False,
) -> None:
    """Find skills that compete for prompts, or go badly together.

    Example: selftune eval composability --skill pptx
    """
    show(transport.post("/eval/composability", **skill_choice(skill, skill_path), window=window), as_json, _describe)


def _describe(report: dict[str, Any]) -> None:
    troubled = [pair for pair in report["pairs"] if pair["competes"] or pair["conflict_detected"]]
    for pair in troubled:
        say(paint(f"{pair['skill_a']} and {pair['skill_b']}", "bold"))
        if pair["competes"]:
            say(f"  They compete for {counted(pair['contested_prompts'], 'prompt')}.")
        if pair["conflict_detected"]:
            say(f"  They go badly together: {pair['conflict_reason']}")
        for example in pair["evidence"]:
            say(f'    "{example["prompt"][:100]}"  {paint(example["note"], "dim")}')
        print()
    pairs, sessions = counted(len(report["pairs"]), "pair"), counted(report["total_sessions_analyzed"], "session")
    say(f"Of {pairs} of skills that met in {sessions}, {len(troubled) or 'none'} got in each other's way.")
    if report["competing_count"]:
        next_step("selftune evolve --skill NAME", "for the one that loses its prompts")
    else:
        next_step("selftune workflows", "for the skills that you use together")
