from typing import Annotated, Any

import typer

from selftune_client import lifecycle, transport
from selftune_client.completion import one_of
from selftune_client.options import AUTOMATE, AsJson, DryRun
from selftune_client.render import home_relative, next_step, paint, say, show, warn
from selftune_client.screens import next_for_real, print_edits

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="schedule", rich_help_panel=AUTOMATE)
app.add_typer(group, name="cron", hidden=True)

Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        help="Only cron, launchd or systemd.",
        autocompletion=one_of("cron", "launchd", "systemd"),
    ),
]
Platform = Annotated[
    str | None,
    typer.Option(
        "--platform", metavar="AGENT", help="Use this agent's scheduler: openclaw.", autocompletion=one_of("openclaw")
    ),
]


@group.callback(invoke_without_command=True)
def schedule(
    context: typer.Context,
    kind: Format = None,
    install: Annotated[bool, typer.Option("--install", help="Install and start it.")] = False,
    platform: Platform = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Show or install what keeps the daemon running. That is a service, or a cron line. `cron` is another name for it.

    Example: selftune schedule --install --format cron
    """
    if context.invoked_subcommand:
        return
    if install:
        setup(kind, platform, dry_run, as_json)
    else:
        show(transport.post("/service/examples", format=kind, platform=platform, dry_run=dry_run), as_json, _examples)


@group.command()
def setup(kind: Format = None, platform: Platform = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Install the service. Where there is no service manager, it installs a cron line.

    Example: selftune schedule setup --platform openclaw
    """
    done = transport.post("/service/install", format=kind, platform=platform, dry_run=dry_run)
    if done["hand_over"]:
        lifecycle.hand_over()

    def describe(done: dict[str, Any]) -> None:
        _print_entries(done["entries"] if dry_run else [])
        print_edits(done["changes"], dry_run)
        warn(*done["notes"])
        if dry_run and done["changes"]:
            next_for_real()
        else:
            next_step("selftune doctor")

    show(done, as_json, describe)


@group.command("list")
def list_entries(kind: Format = None, platform: Platform = None, as_json: AsJson = False) -> None:
    """List what is installed.

    Example: selftune schedule list
    """

    def describe(found: dict[str, Any]) -> None:
        for entry in found["entries"]:
            say(f"{paint(entry['format'], 'bold')}: {home_relative(entry['path'])}")
        if not found["entries"]:
            say("Nothing is installed.")
        warn(*found["notes"])
        next_step("selftune doctor" if found["entries"] or found["notes"] else "selftune schedule --install")

    show(transport.get("/service", format=kind, platform=platform), as_json, describe)


@group.command()
def remove(kind: Format = None, platform: Platform = None, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Remove the service, cron line and OpenClaw job, or just one.

    Example: selftune schedule remove --format cron
    """
    manager = lifecycle.installed_manager()
    done = transport.post("/service/remove", format=kind, platform=platform, dry_run=dry_run)
    if manager and not lifecycle.installed_manager():
        lifecycle.stop(manager)
        lifecycle.start()

    def describe(done: dict[str, Any]) -> None:
        print_edits(done["changes"], dry_run)
        warn(*done["notes"])
        if dry_run:
            next_for_real()
        else:
            next_step("selftune pause", "to hold the loop too: it runs for as long as the daemon does")

    show(done, as_json, describe)


def _print_entries(entries: list[dict[str, str]]) -> None:
    for entry in entries:
        print(paint(f"{entry['format']}: {home_relative(entry['path'])}", "bold"), entry["content"], sep="\n")


def _examples(found: dict[str, Any]) -> None:
    if len(found["entries"]) == 1:  # alone, so that it can be sent to a file
        print(found["entries"][0]["content"], end="")
    else:
        _print_entries(found["entries"])
        next_step("selftune schedule --install", "picks the one that fits this machine")
