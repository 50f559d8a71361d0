import contextlib
from typing import Annotated, Any

import typer

from selftune_client import lifecycle, locations, transport
from selftune_client.options import AUTOMATE, AsJson
from selftune_client.render import home_relative, next_step, say, show

app = typer.Typer()
daemon = typer.Typer(help="Start, stop and inspect the daemon. Any command starts it when it is needed.")
app.add_typer(daemon, name="daemon", rich_help_panel=AUTOMATE)


@daemon.command()
def start(as_json: AsJson = False) -> None:
    """Start the daemon, unless it is running.

    Example: selftune daemon start
    """
    lifecycle.start()
    show(transport.get("/daemon"), as_json, _describe)


@daemon.command()
def stop(as_json: AsJson = False) -> None:
    """Cancel the daemon's jobs and stop it.

    Example: selftune daemon stop
    """
    stopped = {"running": False, "pid": None, "stopped": lifecycle.stop()}
    show(stopped, as_json, _describe_stop)


@daemon.command()
def restart(as_json: AsJson = False) -> None:
    """Stop the daemon and start it again.

    Example: selftune daemon restart
    """
    lifecycle.restart()
    show(transport.get("/daemon"), as_json, _describe)


@daemon.command()
def status(as_json: AsJson = False) -> None:
    """Say whether the daemon is running, without starting it.

    Example: selftune daemon status
    """
    pid = lifecycle.running_pid()
    known = {"running": pid is not None, "pid": pid, "socket": str(locations.socket_path(locations.state_folder()))}
    answered = transport.peek("/daemon", seconds=2) if pid is not None else None
    show(answered or known, as_json, _describe)


@daemon.command()
def logs(
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, metavar="N", help="How many of the last lines.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Show the end of the daemon's log.

    Example: selftune daemon logs --lines 200
    """
    path, found = locations.log_path(locations.state_folder()), []
    with contextlib.suppress(FileNotFoundError):
        found = path.read_text("utf-8", "replace").splitlines()[-lines:]
    show(
        {"path": str(path), "lines": found}, as_json, lambda log: print("\n".join(log["lines"]) or "The log is empty.")
    )


def _describe_stop(state: dict[str, Any]) -> None:
    say("The daemon has stopped." if state["stopped"] else "The daemon was not running.")
    next_step("selftune daemon start", "when you want hooks and the loop back")


def _describe(state: dict[str, Any]) -> None:
    if not state["running"]:
        say("The daemon is not running.")
        next_step("selftune daemon start")
    elif "version" not in state:
        say(f"The daemon (process {state['pid']}) is running but does not answer.")
        next_step("selftune daemon restart")
    else:
        say(f"selftuned {state['version']} is running as process {state['pid']}, at {home_relative(state['socket'])}.")
        next_step("selftune status")
