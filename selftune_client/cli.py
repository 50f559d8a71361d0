"""Builds the command line, importing only the command that was asked for, and reports failures."""

import json
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from selftune_client import __version__
from selftune_client.errors import Failure
from selftune_client.render import harmless

# Each module of `selftune_client.commands` has an `app` with these commands. The help follows this order.
COMMAND_MODULES = {
    "demo": ("demo",),
    "setup": ("init", "doctor", "uninstall", "config"),
    "status": ("status", "last"),
    "skills": ("skills",),
    "misses": ("misses", "label", "why"),
    "history": ("sync", "ingest", "sessions", "forget"),
    "dashboard": ("dashboard", "badge"),
    "evolve": ("evolve",),
    "improve": ("improve", "search-run"),
    "drafts": ("create", "verify", "publish"),
    "evals": ("eval",),
    "grade": ("grade",),
    "workflows": ("workflows",),
    "release": ("deploy", "rollback", "history"),
    "watch": ("watch",),
    "proposals": ("proposals",),
    "transfer": ("export", "import", "repair-description"),
    "team": ("alpha",),
    "agents": ("claude", "codex", "opencode", "pi", "cline", "openclaw", "hook"),
    "loop": ("run", "orchestrate", "runs", "pause", "resume"),
    "jobs": ("jobs",),
    "review": ("review",),
    "service": ("schedule", "cron"),
    "daemon": ("daemon",),
}
_INTERRUPTED = 130


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"selftune {__version__}")
        raise typer.Exit


def build_app(command: str = "") -> typer.Typer:
    app = typer.Typer(pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]})

    @app.callback(invoke_without_command=True)
    def selftune(
        context: typer.Context,
        version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
    ) -> None:
        """Find the prompts where a skill stayed silent, fix the skill, and prove the fix.

        New here? Try `selftune demo`, then `selftune init`.
        """
        if context.invoked_subcommand is None:
            typer.echo(context.get_help())

    wanted = [module for module, commands in COMMAND_MODULES.items() if command in commands]
    for module in wanted or COMMAND_MODULES:
        app.add_typer(import_module(f"selftune_client.commands.{module}").app)
    return app


def run(words: list[str]) -> int:
    try:
        code = build_app(words[0] if words else "")(words, "selftune", standalone_mode=False)
        sys.stdout.flush()
        return code if isinstance(code, int) else 0
    except Failure as error:
        failure = error
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED
    except typer.TyperException as error:  # its own exit code would be 2, which to an agent means "block"
        command = getattr(getattr(error, "ctx", None), "command_path", "selftune")
        failure = Failure("INVALID_FLAG", error.format_message(), f"Run `{command} --help`.")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    if "--json" in words:
        print(json.dumps({"error": failure.fields}), file=sys.stderr)
    else:
        print(harmless(f"Error: {failure.message}\n{failure.suggestion}"), file=sys.stderr)
    return 1
