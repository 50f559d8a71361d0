"""How every command and group behaves, whichever module defines it."""

import copy
import difflib
from typing import Any, TypeVar

import typer
from typer.core import TyperCommand, TyperGroup

from selftune_client.errors import Failure
from selftune_client.help import spell_help, subcommands

AnyCommand = TypeVar("AnyCommand", TyperCommand, TyperGroup)


class Command(TyperCommand):
    def get_help(self, ctx: Any) -> str:
        return spell_help(self, ctx.command_path)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return TyperCommand.parse_args(_with_defaults_taken(self, ctx, args), ctx, args)


class Group(TyperGroup):
    def get_help(self, ctx: Any) -> str:
        return spell_help(self, ctx.command_path)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Options that come before a subcommand are handed to it, so that a --dry-run is never silently lost."""
        if not ctx.resilient_parsing:
            _, rest, _ = self.make_parser(ctx).parse_args(list(args))
            if rest:
                args = [rest[0], *args[: -len(rest)], *rest[1:]]
            elif not self.invoke_without_command and not args:
                args = ["--help"]
        return TyperGroup.parse_args(_with_defaults_taken(self, ctx, args), ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            message = f"`{ctx.command_path}` has no command `{args[0]}`."
            raise Failure("UNKNOWN_COMMAND", message, self._suggest(ctx.command_path, args[0]))
        return super().resolve_command(ctx, args)

    def _suggest(self, path: str, typed: str) -> str:
        commands = subcommands(self)
        nested = [f"{name} {typed}" for name, it in commands.items() if typed in subcommands(it)]
        if near := nested or difflib.get_close_matches(typed, commands, n=2, cutoff=0.7):
            return f"Did you mean {' or '.join(f'`{path} {name}`' for name in near[:3])}?"
        if any("--skill" in option.opts for option in self.params):
            return f"To name a skill, run `{path} --skill {typed}`."
        return f"Run `{path} --help`."


def _with_defaults_taken(command: AnyCommand, ctx: Any, args: list[str]) -> AnyCommand:
    """The command without the parameters that were not typed, whose defaults go straight into the context.

    Typer would import pydantic to check even those, and that is a third of a quick command's time.
    """
    if ctx.resilient_parsing:
        return command
    typed, _, _ = command.make_parser(ctx).parse_args(list(args))
    params = command.get_params(ctx)  # with --help
    untyped = [it for it in params if it.name and typed.get(it.name) is None and not it.required]
    ctx.params.update({it.name: it.default for it in untyped if it.expose_value})
    rest = copy.copy(command)
    rest.params, rest.add_help_option = [it for it in params if it not in untyped], False
    return rest


def adopt(app: typer.Typer) -> typer.Typer:
    for command in app.registered_commands:
        command.cls = Command
    for group in app.registered_groups:
        group.cls = Group
        if group.typer_instance:
            adopt(group.typer_instance)
    return app
