"""Builds the command line, importing only the command that was asked for, and reports failures."""

import json
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from selftune_client import __version__
from selftune_client.errors import Failure
from selftune_client.parsing import Group, adopt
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
_MOVED_LAST = {"help": "--help", "--json": "--json"}
_INTERRUPTED = 130


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"selftune {__version__}")
        raise typer.Exit


def build_app(command: str = "") -> typer.Typer:
    app = typer.Typer(
        cls=Group,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )

    @app.callback()
    def selftune(
        version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
    ) -> None:
        """Find the prompts where a skill stayed silent, fix the skill, and prove the fix. Every command takes --help,
        and --json for programs.

        Example: selftune demo
        Example: selftune init
        Example: selftune status
        """

    wanted = [module for module, commands in COMMAND_MODULES.items() if command in commands]
    for module in wanted or COMMAND_MODULES:
        app.add_typer(import_module(f"selftune_client.commands.{module}").app)
    return adopt(app)


def _in_terms_of_flags(failure: Failure, words: list[str]) -> Failure:
    """The daemon names the field of the request that it refused, but the user typed a flag."""
    field, _, complaint = failure.message.partition(": ")
    if failure.code != "INVALID_FLAG" or not any(word.partition("=")[0] == f"--{field}" for word in words):
        return failure
    return Failure(failure.code, f"--{field}: {complaint.replace('Input should', 'it should')}", failure.suggestion)


def run(words: list[str]) -> int:
    if words and words[0] in _MOVED_LAST:
        words = [*words[1:], _MOVED_LAST[words[0]]]
    try:
        code = build_app(words[0] if words else "")(words, "selftune", standalone_mode=False)
        sys.stdout.flush()
        return code if isinstance(code, int) else 0
    except Failure as error:
        failure = _in_terms_of_flags(error, words)
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED
    except typer.TyperException as error:  # its own exit code would be 2, which to an agent means "block"
        command = getattr(getattr(error, "ctx", None), "command_path", "selftune")
        code_name = "MISSING_FLAG" if error.format_message().startswith("Missing") else "INVALID_FLAG"
        failure = Failure(code_name, error.format_message(), f"Run `{command} --help`.")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:  # such as a full disk
        failure = Failure("OPERATION_FAILED", f"{error.strerror}.", "Check where the output goes.")
    if "--json" in words:
        print(json.dumps({"error": failure.fields}), file=sys.stderr)
    else:
        print(harmless(f"Error: {failure.message}\n{failure.suggestion}"), file=sys.stderr)
    return 1
