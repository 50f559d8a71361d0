import json
import sys
from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.options import DATA, AsJson, absolute
from selftune_client.render import ago, counted, next_step, say, show, warn

app = typer.Typer()
alpha = typer.Typer(help="Share counts, never prompts, with your team's own hub. Off until you join one.")
app.add_typer(alpha, name="alpha", rich_help_panel=DATA)


@alpha.command()
def join(
    url: Annotated[str, typer.Argument(help="The hub's address.")],
    ca: Annotated[str | None, typer.Option(metavar="FILE", help="Trust this certificate authority for it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Upload to a hub every hour. Asks for your token, or reads it from stdin.

    Example: selftune alpha join https://hub.example.com:7843
    """

    def describe(joined: dict[str, Any]) -> None:
        say(f"Joined {joined['hub']} as {joined['member']}. Counts will be uploaded every hour.")
        next_step("selftune alpha upload", "to send them now")

    token = typer.prompt("Token", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()
    show(transport.post("/team/join", url=url, token=token, ca=absolute(ca)), as_json, describe)


@alpha.command()
def upload(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the exact payload, and send nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send this machine's counts to the hub now.

    Example: selftune alpha upload --dry-run
    """
    show(transport.post("/team/upload", dry_run=dry_run), as_json, _describe_upload)


@alpha.command()
def status(as_json: AsJson = False) -> None:
    """Show the hub, and how the latest upload went.

    Example: selftune alpha status
    """
    show(transport.get("/team"), as_json, _describe_membership)


@alpha.command()
def leave(as_json: AsJson = False) -> None:
    """Stop uploading. It takes this machine's counts off the hub, and deletes the token.

    Example: selftune alpha leave
    """
    show(transport.post("/team/leave"), as_json, _describe_leaving)


def _describe_upload(done: dict[str, Any]) -> None:
    skills, days, deploys = (counted(done[f"{noun}s"], noun) for noun in ("skill", "day", "deploy"))
    contents = f"{skills}, {days} of counts and {deploys} ({done['bytes']:,} bytes)"
    if not done["dry_run"]:
        say(f"Sent {contents}.\nSee the team's totals at {done['hub']}, with your token.")
        next_step("selftune alpha status")
        return
    print(json.dumps(done["payload"], indent=2, ensure_ascii=False))
    say(f"\nThat is the whole payload: {contents}. Nothing was sent.")
    next_step("selftune alpha upload" if done["hub"] else "selftune alpha join URL")


def _describe_membership(team: dict[str, Any]) -> None:
    if not team["hub"]:
        say("This machine has not joined a hub, so it uploads nothing.")
        next_step("selftune alpha upload --dry-run", "to see what it would send")
        return
    say(f"This machine uploads to {team['hub']} as {team['member']}, every hour.")
    say(f"Last upload: {ago(team['uploaded_at']) if team['uploaded_at'] else 'none yet'}.")
    if problem := team["problem"]:
        warn(f"The latest try failed. {problem['message']} {problem['suggestion']}")
    next_step("selftune alpha upload")


def _describe_leaving(left: dict[str, Any]) -> None:
    if not left["was_joined"]:
        say("This machine had not joined a hub.")
    elif left["problem"]:
        say("Uploads have stopped, and the token is deleted.")
        warn(f"This machine's counts are still on the hub. {left['problem']['message']}")
        say("They age out, or whoever runs the hub can remove all of yours: `selftuned hub revoke NAME --erase`.")
    else:
        say("Left the hub. This machine's counts are off it, and the token is deleted.")
    next_step("selftune alpha join URL", "to join one")
