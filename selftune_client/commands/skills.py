import shlex
from typing import Annotated, Any

import typer

from selftune_client.completion import skill_names
from selftune_client.detection import coloured, get_examined
from selftune_client.options import OBSERVE, AsJson, SkillName, SkillPath, here, number, skill_choice
from selftune_client.render import (
    counted,
    home_relative,
    next_step,
    paint,
    percent,
    say,
    show,
    spaced,
    sparkline,
    table,
)
from selftune_client.screens import skill_command

app = typer.Typer()


@app.command(rich_help_panel=OBSERVE)
def skills(
    name: Annotated[
        str | None, typer.Argument(help="One skill, to see it in full.", autocompletion=skill_names)
    ] = None,
    skill: SkillName = None,
    skill_path: SkillPath = None,
    days: Annotated[int | None, number("How many days back to count.", 30)] = None,
    as_json: AsJson = False,
) -> None:
    """List your skills with their trigger rates, or show one.

    Example: selftune skills pptx --days 90
    """
    if name or skill or skill_path:
        show(get_examined("/skill", days=days, **skill_choice(name or skill, skill_path)), as_json, _describe_one)
    else:
        show(get_examined("/skills", days=days, cwd=here()), as_json, _describe_all)


def _rate(it: dict[str, Any]) -> str:
    interval = " ({:.0%} to {:.0%})".format(*it["interval"]) if it["interval"] else ""
    return percent(it["trigger_rate"]) + interval


def _status(it: dict[str, Any]) -> str:
    return paint("draft", "dim") if it["is_draft"] else coloured(it["status"])


def _figures(it: dict[str, Any]) -> list[object]:
    return [_rate(it), it["triggers"], it["confirmed"], it["suspected"]]


def _describe_all(found: dict[str, Any]) -> None:
    if not found["skills"]:
        say("No skill was found.")
        return next_step("selftune doctor")
    rows = [
        [it["name"], _status(it), *_figures(it), paint(sparkline(it["rates"]), "cyan"), home_relative(it["path"])]
        for it in found["skills"]
    ]
    headings = ["Skill", "Status", "Trigger rate", "Triggers", "Confirmed", "Suspected", "Trend", "File"]
    table(headings, rows, optional=["File", "Triggers", "Trend"])
    say(paint(f"Over {counted(found['days'], 'day')}. Confirmed and suspected are misses.", "dim"))
    return next_step(f"selftune skills {shlex.quote(found['skills'][0]['name'])}", "for one skill in full")


def _describe_one(report: dict[str, Any]) -> None:
    skill = report["skill"]
    say(f"{paint(skill['name'], 'bold')}  {_status(skill)}  {home_relative(skill['path'])}")
    say(f"{skill['description']}\n")
    rows = [[kind, *_figures(it)] for kind, it in [*report["by_type"].items(), ("all", skill)]]
    table([f"Last {counted(report['days'], 'day')}", "Trigger rate", "Triggers", "Confirmed", "Suspected"], rows)
    if earlier := report["earlier_chances"]:
        say(paint(f"This leaves out {counted(earlier, 'prompt')} under other descriptions. The trend has them.", "dim"))
    bars = paint(sparkline(period["trigger_rate"] for period in report["periods"]), "cyan")
    say(f"\nTrend: {report['trend']}  {bars}  {paint('the trigger rate, oldest first', 'dim')}")
    say(f"False triggers: {skill['false_triggers']:,}. Typed, nudged or repeated loads: {skill['assisted']:,}.")
    _section(
        "Why it stayed silent", [f"{it['misses']:>4}  {spaced(it['cause'])}: {it['remedy']}" for it in report["causes"]]
    )
    _section("Misses by theme", [f"{it['misses']:>4}  {it['label']}" for it in report["themes"]])
    _section("Rivals", [f"  {it['skill']} took {it['took']} and lost {it['lost']}" for it in report["rivals"]])
    _section("In the skill list", [_listing(it) for it in report["listings"]])
    if any(it["cause"] in ("wording", "sibling") for it in report["causes"]) or skill["false_triggers"]:
        next_step(skill_command("evolve", skill["name"]), "to improve its description")
    else:
        next_step(skill_command("misses", skill["name"]) if report["causes"] else "selftune status")


def _listing(it: dict[str, Any]) -> str:
    share = f" of {it['budget']:,}" if it["budget"] else ""
    return f"  {it['agent']}: {spaced(it['fate'])}, {it['characters']:,}{share} characters. {it['note']}".rstrip()


def _section(title: str, lines: list[str]) -> None:
    if lines:
        say(f"\n{paint(title, 'bold')}")
        say("\n".join(lines), indent=6)
