"""The `grade` group."""

from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.options import (
    MEASURE,
    AgentName,
    AsJson,
    EvalSet,
    SkillName,
    SkillPath,
    absolute,
    exit_unless,
    number,
    skill_choice,
)
from selftune_client.render import ago, counted, next_step, paint, percent, say, show, table, warn
from selftune_client.screens import skill_command

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="grade", rich_help_panel=MEASURE)

SessionId = Annotated[str | None, typer.Option(metavar="ID", help="One session, by its id or the start of it.")]
Output = Annotated[str | None, typer.Option(metavar="FILE", help="Also write the JSON report there.")]
ShowRecord = Annotated[bool, typer.Option("--show-transcript", help="Print the record that each use was graded on.")]

_MARKS = {True: ("pass", "green"), False: ("FAIL", "red"), None: ("  ? ", "dim")}
_LIFT = {
    "helps": "The skill helps.",
    "harms": "The agent does better without the skill.",
    "unclear": "Chance could explain this. It takes at least five tasks that only the skill gets right.",
    "not_measured": "Not measured: no task has an outcome both with and without the skill.",
}


@group.callback(invoke_without_command=True)
def grade(
    context: typer.Context,
    skill: SkillName = None,
    skill_path: SkillPath = None,
    session_id: SessionId = None,
    expectations: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="One more check; repeatable.")] = None,
    evals_json: Annotated[str | None, typer.Option(metavar="FILE", help="Take expectations from this file.")] = None,
    eval_id: Annotated[str | None, typer.Option(metavar="ID", help="Which eval of that file.")] = None,
    output: Output = None,
    agent: AgentName = None,
    show_transcript: ShowRecord = False,
    as_json: AsJson = False,
) -> None:
    """Grade a skill's latest session: trigger, process, quality.

    Example: selftune grade --skill pptx --expectations "It wrote a .pptx file"
    """
    if context.invoked_subcommand:
        return
    own = {"expectations": expectations, "evals_json": absolute(evals_json), "eval_id": eval_id}
    choices = {"session_id": session_id, "output": absolute(output), "agent": agent}
    report = transport.post("/grade", **skill_choice(skill, skill_path), **choices, **own)
    show(report, as_json, lambda report: _describe_grades(report, True, show_transcript))


@group.command()
def auto(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    limit: Annotated[int | None, number("How many uses.", 20)] = None,
    session_id: SessionId = None,
    output: Output = None,
    agent: AgentName = None,
    show_transcript: ShowRecord = False,
    as_json: AsJson = False,
) -> None:
    """Grade a skill's latest uses. Those graded before are free.

    Example: selftune grade auto --skill pptx
    """
    choices = {"session_id": session_id, "output": absolute(output), "agent": agent, "limit": limit}
    report = transport.post("/grade/auto", **skill_choice(skill, skill_path), **choices)
    show(report, as_json, lambda report: _describe_grades(report, False, show_transcript))


@group.command()
def baseline(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    eval_set: EvalSet = None,
    max_tasks: Annotated[int | None, number("How many tasks.", 10)] = None,
    agent: AgentName = None,
    as_json: AsJson = False,
) -> None:
    """Run tasks with and without a skill. Exits 1 unless it helps.

    Example: selftune grade baseline --skill pptx
    """
    choices = {"eval_set": absolute(eval_set), "max_tasks": max_tasks, "agent": agent}
    report = transport.post("/grade/baseline", **skill_choice(skill, skill_path), **choices)
    show(report, as_json, _describe_lift)
    exit_unless(report["adds_value"])


def _describe_grades(report: dict[str, Any], every_verdict: bool, with_record: bool) -> None:
    name, uses = report["skill_name"], {use["prompt_id"]: use for use in report["uses"]}
    say(f"{paint(name, 'bold')}: {counted(len(uses), 'use')}, {counted(report['llm_calls'], 'model call')}\n")
    rows = [[tier, it["passed"], it["failed"], percent(it["pass_rate"])] for tier, it in report["tiers"].items()]
    table(["Tier", "Passed", "Failed", "Rate"], rows)
    by_prompt: dict[int, list[dict[str, Any]]] = {prompt_id: [] for prompt_id in uses if with_record}
    for verdict in report["expectations"]:
        if every_verdict or verdict["passed"] is False:
            by_prompt.setdefault(verdict["prompt_id"], []).append(verdict)
    for prompt_id, verdicts in by_prompt.items():
        print()
        if use := uses.get(prompt_id):
            where = paint(f"{use['session_id'][:8]}, {ago(use['at'])}", "dim")
            say(f"{paint(use['record'].get('prompt', '')[:100], 'bold')}  {where}")
            for line, text in use["record"].items() if with_record else ():
                say(paint(f"  {line}: {text}", "dim"))
        for verdict in sorted(verdicts, key=lambda it: [*report["tiers"], "expectation"].index(it["tier"])):
            say(f"  {paint(*_MARKS[verdict['passed']])}  {verdict['tier']}: {verdict['text']}")
            say(paint(f"        {verdict['evidence']}", "dim"))
    warn(*report["warnings"])
    if report["tiers"]["trigger"]["failed"]:
        next_step(skill_command("evolve", name), "to fix when it fires")
    else:
        next_step(skill_command("grade baseline", name), "to see whether it beats having no skill")


def _describe_lift(report: dict[str, Any]) -> None:
    entries = report["per_entry"]
    sides = [[_MARKS[entry[side]["passed"]] for side in ("with_skill", "without_skill")] for entry in entries]
    rows = [
        [*(paint(*mark) for mark in marks), it["measured_by"], it["query"][:200]]
        for marks, it in zip(sides, entries, strict=True)
    ]
    table(["With", "Without", "Checked by", "Task"], rows, cut=True)
    if report["measured"]:
        rates = f"{percent(report['with_skill_pass_rate'])} with it, {percent(report['baseline_pass_rate'])} without"
        say(f"\nLift {report['lift'] * 100:+.0f} points on {counted(report['measured'], 'task')}: {rates}.")
        say(f"It changes a task's tokens by {report['extra_tokens']:+,}.")
    else:
        unknown = next(it for it in (entries[0]["with_skill"], entries[0]["without_skill"]) if it["passed"] is None)
        say(f"\n{unknown['evidence']}")
    say(paint(_LIFT[report["verdict"]], "green" if report["adds_value"] else "yellow"))
    say(paint(f"{counted(report['llm_calls'], 'model call')}.", "dim"))
    if silent := sum(it["with_skill"]["passed"] is not None and not it["with_skill"]["loaded"] for it in entries):
        next_step(skill_command("evolve", report["skill_name"]), f"it did not fire on {counted(silent, 'task')}")
    else:
        next_step(skill_command("grade auto", report["skill_name"]), "for how it does in your sessions")
