from typing import Annotated, Any

import typer

from selftune_client import transport
from selftune_client.completion import one_of
from selftune_client.errors import Failure
from selftune_client.main import HOOK_NAMES
from selftune_client.options import AGENT_TITLES, AGENTS, AsJson, DryRun
from selftune_client.render import next_step, say, show
from selftune_client.screens import next_for_real, print_edits

app = typer.Typer()


def _add_agent(agent: str, title: str) -> None:
    group = typer.Typer(help=f"Install or remove the hooks for {title}.")
    app.add_typer(group, name=agent, rich_help_panel=AGENTS)

    @group.command(help=f"Install live capture and the guards in {title}.\n\nExample: selftune {agent} install")
    def install(
        dry_run: DryRun = False,
        uninstall: Annotated[bool, typer.Option("--uninstall", help="Remove them instead.")] = False,
        as_json: AsJson = False,
    ) -> None:
        done = transport.post(f"/agents/{agent}/hooks", dry_run=dry_run, uninstall=uninstall)
        show(done, as_json, lambda done: _describe(done, f"selftune {agent} install", uninstall))


for _agent, _title in AGENT_TITLES.items():
    _add_agent(_agent, _title)


@app.command(rich_help_panel=AGENTS)
def hook(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(HOOK_NAMES)}.", autocompletion=one_of(*HOOK_NAMES))],
) -> None:
    """Run one hook by hand. It reads a Claude Code event from stdin, and answers as it would to the agent.

    Example: selftune hook prompt-log < event.json
    """
    # With anything but a terminal on stdin, `main` has already run it.
    raise Failure("MISSING_DATA", "A hook reads its event from stdin.", f"Run `selftune hook {name} < event.json`.")


def _describe(done: dict[str, Any], install: str, uninstall: bool) -> None:
    print_edits(done["changes"], done["dry_run"])
    if done["next_step"]:
        say(done["next_step"])
    if done["dry_run"] and done["changes"]:
        next_for_real()
    elif uninstall:
        next_step(install, "if you want live capture and the guards again")
    else:
        next_step("selftune doctor", "to check that events arrive")
