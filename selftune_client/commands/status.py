from typing import Any

import typer

from selftune_client import transport
from selftune_client.detection import coloured, print_if_behind, print_misses
from selftune_client.options import OBSERVE, AgentName, AsJson, here
from selftune_client.render import ago, counted, home_relative, next_step, paint, say, say_beside, show, wrapped
from selftune_client.screens import print_bill

app = typer.Typer()

_ITEMS_SHOWN = 10
_MARKS = {"critical": ("!", "red"), "warning": ("!", "yellow"), "info": ("-", "dim")}


@app.command(rich_help_panel=OBSERVE)
def status(as_json: AsJson = False) -> None:
    """Show your skills' health, and what needs you. It also shows the deploys under watch, and what is being spent.

    Example: selftune status
    """
    show(transport.get("/status", cwd=here()), as_json, _describe_status)


@app.command(rich_help_panel=OBSERVE)
def last(agent: AgentName = None, as_json: AsJson = False) -> None:
    """Show what fired, and what did not, in the last session.

    Example: selftune last --agent codex
    """
    show(transport.get("/last", agent=agent), as_json, _describe_last)


def _describe_status(report: dict[str, Any]) -> None:
    say(f"{coloured(report['health'])}: {report['summary']}")
    print_if_behind(report)
    if attention := report["attention"]:
        say(f"\n{paint('Needs attention', 'bold')}")
        for item in attention[:_ITEMS_SHOWN]:
            line = wrapped(f"{paint(*_MARKS[item['severity']])} {item['message']}", indent=2)
            say_beside(line, paint(item["command"], "cyan"), indent=2)
        _say_how_many_more(attention)
    if report["watching"]:
        say(f"\n{paint('Under watch', 'bold')}")
        for it in report["watching"][:_ITEMS_SHOWN]:
            say(f"- {it['skill']}, deployed {ago(it['deployed_at'])}. {it['summary']}".rstrip(), indent=2)
        _say_how_many_more(report["watching"])
    print()
    print_bill(report["bill"])
    next_step(attention[0]["command"] if attention else "selftune skills")


def _say_how_many_more(items: list[Any]) -> None:
    if len(items) > _ITEMS_SHOWN:
        say(f"… and {len(items) - _ITEMS_SHOWN} more, which --json lists.")


def _describe_last(report: dict[str, Any]) -> None:
    if (session := report["session"]) is None:
        say("No session has been recorded yet.")
        return next_step("selftune sync")
    where = f"{session['agent']}  {home_relative(session['cwd'])}  {ago(session['ended_at'])}"
    say(f"{paint(session['session_id'], 'bold')}  {where}")
    fired = ", ".join(dict.fromkeys(use["skill"] for use in session["invocations"] if use["triggered"]))
    work = f"{counted(session['tool_calls'], 'tool call')}, {counted(session['errors'], 'error')}"
    say(f"{counted(len(session['prompts']), 'prompt')}, {work}. Skills loaded: {fired or 'none'}.")
    is_unknown = report["behind"] and not report["misses"]
    say("Misses:", "unknown." if is_unknown else f"{report['confirmed']} confirmed, {report['suspected']} suspected.")
    print_if_behind(report)
    if found := report["misses"] + report["false_triggers"]:
        print()
        print_misses(found)
    if report["suspected"]:
        return next_step("selftune label ID --confirm", "or --dismiss")
    return next_step("selftune misses" if found else "selftune status")
