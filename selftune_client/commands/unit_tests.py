"""`eval unit-test`."""

import shlex
import sys
from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.errors import Failure
from selftune_client.options import AgentName, AsJson, SkillName, SkillPath, absolute, exit_unless, skill_choice
from selftune_client.render import counted, home_relative, next_step, paint, percent, say, show, spaced, table
from selftune_client.screens import skill_command

_STYLES = {"passed": "green", "failed": "red", "skipped": "dim", "not_measured": "yellow"}


def unit_test(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    tests: Annotated[
        str | None, typer.Option(metavar="FILE", help="The tests.", show_default="~/.selftune/unit-tests/NAME.json")
    ] = None,
    run_agent: Annotated[bool, typer.Option("--run-agent", help="Also check the agent's output and tools.")] = False,
    generate: Annotated[bool, typer.Option("--generate", help="Add tests written from the skill's text.")] = False,
    eval_set: Annotated[str | None, typer.Option(metavar="FILE", help="With --generate: cover its failures.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model that judges and writes.")] = None,
    agent: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Run or generate a skill's unit tests. Exits 1 unless they pass, and prints JSON when piped.

    Example: selftune eval unit-test --skill pptx --run-agent
    """
    if run_agent if generate else eval_set:
        flag, remedy = ("--run-agent", "without") if generate else ("--eval-set", "with")
        raise Failure("INVALID_FLAG", f"{flag} only works {remedy} --generate.", "Generate first, then run the tests.")
    choices = {**skill_choice(skill, skill_path), "tests": absolute(tests), "model": model, "agent": agent}
    as_json = as_json or not sys.stdout.isatty()
    again = "eval unit-test" + (f" --tests {shlex.quote(tests)}" if tests else "")
    if generate:
        made = transport.post("/eval/unit-test/generate", **choices, eval_set=absolute(eval_set))
        show(made, as_json, lambda made: _describe_generated(made, again))
        return
    report = transport.post("/eval/unit-test", **choices, run_agent=run_agent)
    show(report, as_json, lambda report: _describe_run(report, again, run_agent))
    exit_unless(report["passed"] and not report["failed"] and not report["not_measured"])


def _describe_generated(made: dict[str, Any], again: str) -> None:
    if made["tests"]:
        table(
            ["Test", "Fires", "Prompt"],
            [[it["test_id"], "yes" if it["expected_trigger"] else "no", it["query"]] for it in made["tests"]],
        )
        print()
    kept = f", beside the {made['kept']:,} that it had" if made["kept"] else ""
    say(f"Added {counted(made['generated'], 'test')} to {home_relative(made['path'])}{kept}.")
    next_step(skill_command(again, made["skill_name"]), "once you have read them")


def _describe_run(report: dict[str, Any], again: str, run_agent: bool) -> None:
    for result in report["results"]:
        status = paint(spaced(result["status"]).ljust(7), _STYLES[result["status"]])
        say(f"{status} {result['test_id']}  {paint(' '.join(result['query'].split())[:80], 'dim')}")
        for it in result["assertion_results"]:
            if it["status"] != "passed" and (run_agent or it["status"] != "skipped"):
                say(f"        {it['type']} {it['value']!r}: {it['evidence']}")
    counts = ", ".join(f"{report[status]} {spaced(status)}" for status in _STYLES if report[status])
    before = "" if report["previous_pass_rate"] is None else f" (last time {percent(report['previous_pass_rate'])})"
    say(f"\n{counts}. Pass rate {percent(report['pass_rate'])}{before}; {counted(report['llm_calls'], 'model call')}.")
    assertions = [it for result in report["results"] for it in result["assertion_results"]]
    if any(result["trigger_passed"] is False for result in report["results"]):
        next_step(
            skill_command("evolve", report["skill_name"]), "a failed trigger check calls for a better description"
        )
    elif not run_agent and (skipped := sum(it["status"] == "skipped" for it in assertions)):
        next_step(
            f"{skill_command(again, report['skill_name'])} --run-agent", f"for {counted(skipped, 'more assertion')}"
        )
    elif report["not_measured"]:
        next_step("selftune doctor", "to check the model")
    elif report["failed"]:
        next_step(skill_command("evolve body", report["skill_name"]), "to improve its instructions")
    else:
        next_step(skill_command("grade baseline", report["skill_name"]), "to see whether it beats having no skill")
