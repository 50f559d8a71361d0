"""The options and output that the commands for whole packages share."""

from typing import Annotated, Any

import typer

from selftune_client.options import absolute, exit_unless, skill_choice
from selftune_client.render import counted, next_step, paint, percent, say, show, spaced, table
from selftune_client.screens import print_diff

Tests = Annotated[str | None, typer.Option(metavar="FILE", help="Use these unit tests, not the stored ones.")]
MaxCalls = Annotated[int | None, typer.Option(metavar="N", help="The most model calls and agent launches.")]

_RATES = {
    "triggers": "Fires when needed",
    "silences": "Silent otherwise",
    "outcomes": "Tasks done right",
    "baseline": "The same with no skill",
}
_HEADLINES = {
    "applied": ("Applied to the draft.", "green"),
    "waiting_for_approval": ("Proven, and waiting for your approval.", "green"),
    "found": ("Proven, and not applied.", "green"),
    "no_gain": ("No winner.", "yellow"),
    "too_little_evidence": ("Too little to prove a gain on.", "yellow"),
    "not_measured": ("Not measured.", "red"),
}


def package_choice(
    skill: str | None, skill_path: str | None, agent: str | None, eval_set: str | None, tests: str | None
) -> dict[str, Any]:
    return skill_choice(skill, skill_path) | {"agent": agent, "eval_set": absolute(eval_set), "tests": absolute(tests)}


def print_evaluations(columns: dict[str, dict[str, Any]]) -> None:
    def share(rate: dict[str, Any]) -> str:
        return f"{percent(rate['rate'])} of {rate['measured']}" if rate["measured"] else "not measured"

    versions = list(columns.values())
    rows = [[title, *(share(it[key]) for it in versions)] for key, title in _RATES.items() if versions[0][key]["total"]]
    if all(it["lift"] is not None for it in versions):
        rows.append(["Lift", *(f"{it['lift']:+.0%} ({it['lift_verdict']})" for it in versions)])
        rows.append(["Tokens it adds to a task", *(f"{it['extra_tokens']:,}" for it in versions)])
    table(["Held out", *columns], rows)
    untried = "" if versions[0]["outcomes"]["total"] else " The body was tried on no task."
    say(
        paint(f"Routing was measured by {versions[0]['validation_mode']} for {versions[0]['agent']}.{untried}\n", "dim")
    )


def show_search(report: dict[str, Any], as_json: bool) -> None:
    show(report, as_json, _describe_search)
    exit_unless(report["outcome"] != "not_measured")


def _describe_search(report: dict[str, Any]) -> None:
    provenance = report["provenance"]
    rows = [
        [it["surface"], it["method"], spaced(it["decision"]), it["reason"]] for it in provenance["evaluation_summaries"]
    ]
    rows += [[it["surface"], it["method"], "ruled out", it["reason"]] for it in provenance["ruled_out"]]
    if rows:
        table(["Surface", "Variant", "Result", "Why"], rows)
        print()
    print_diff(report["diff"])
    before, after = report["parent_evaluation"], report["package_evaluation"]
    print_evaluations({"Before": before, "After": after} if report["improved"] else {"Best so far": after})
    say(paint(*_HEADLINES[report["outcome"]]), report["reason"])
    skipped = counted(len(provenance["skipped_duplicates"]), "known variant")
    say(paint(f"{counted(report['llm_calls'], 'model call')}; {skipped} skipped.", "dim"))
    next_step(
        report["next_command"] or ("selftune doctor" if report["outcome"] == "not_measured" else "selftune status")
    )
