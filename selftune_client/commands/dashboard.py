import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from selftune_client import transport
from selftune_client.errors import Failure
from selftune_client.options import AUTHOR, OBSERVE, AsJson, SkillName, SkillPath, number, skill_choice
from selftune_client.render import next_step, paint, say, show

app = typer.Typer()


@app.command(rich_help_panel=OBSERVE)
def dashboard(
    port: Annotated[int | None, number("The port.", "3141 or, if that is busy, a free one")] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Print the link, and start no browser.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="Close the port, and lock every browser out.")] = False,
    as_json: AsJson = False,
) -> None:
    """Open the dashboard in your browser.

    Example: selftune dashboard --no-open
    """
    if stop:
        return show(transport.post("/dashboard/stop"), as_json, _describe_stop)
    opened = transport.post("/dashboard", port=port)
    if not no_open:
        open_in_browser(opened["url"])
    return show(opened, as_json, _describe_link)


@app.command(rich_help_panel=AUTHOR)
def badge(
    skill: SkillName = None,
    skill_path: SkillPath = None,
    form: Annotated[
        Literal["svg", "markdown", "url"],
        typer.Option("--format", metavar="FORMAT", help="svg, or markdown or url, which point at shields.io."),
    ] = "svg",
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a badge of a skill's trigger rate.

    Example: selftune badge --skill pptx --output badge.svg
    """
    made = transport.get("/badge", **skill_choice(skill, skill_path))
    if output is None:
        return show(made, as_json, lambda made: print(made[form].rstrip()))
    try:
        output.expanduser().write_text(f"{made[form].rstrip()}\n", "utf-8")
    except OSError as error:
        raise Failure(
            "WRITE_FAILED", f"Could not write {output}: {error.strerror}.", "Give another --output."
        ) from error

    def describe(made: dict[str, Any]) -> None:
        say(f"Wrote {output} ({made['skill']}: {made['message']}).")
        next_step(f"selftune skills {shlex.quote(made['skill'])}", "for the figures behind it")

    return show(made, as_json, describe)


def open_in_browser(url: str) -> None:
    """In a process of its own: a browser may print, block, or take over the terminal."""
    nowhere = subprocess.DEVNULL
    command = [sys.executable, "-I", "-m", "webbrowser", "-t", url]
    subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True)


def _describe_link(opened: dict[str, Any]) -> None:
    print(f"The dashboard is at {paint(opened['url'], 'cyan')}")
    say("The link lets one browser in, once. Run this again for another.")
    next_step("selftune dashboard --stop", "when you want the port closed")


def _describe_stop(closed: dict[str, Any]) -> None:
    say("The dashboard is closed." if closed["stopped"] else "The dashboard was not open.")
    next_step("selftune dashboard", "to open it")
