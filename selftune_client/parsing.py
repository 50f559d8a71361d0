"""How every command and group behaves, whichever module defines it."""

import copy
import difflib
import re
from typing import Any, TypeVar

import typer
from typer.core import TyperCommand, TyperGroup

from selftune_client.errors import Failure
from selftune_client.help import spell_help, subcommands

AnyCommand = TypeVar("AnyCommand", TyperCommand, TyperGroup)

_WHOLE_NUMBER = re.compile("[0-9]{1,18}")


class Command(TyperCommand):
    def get_help(self, ctx: Any) -> str:
        return spell_help(self, ctx.command_path)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return TyperCommand.parse_args(_with_plain_values_taken(self, ctx, args), ctx, args)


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
        return TyperGroup.parse_args(_with_plain_values_taken(self, ctx, args), ctx, args)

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


def _with_plain_values_taken(command: AnyCommand, ctx: Any, args: list[str]) -> AnyCommand:
    """The command, with the parameters that need no checking put straight into the context.

    Typer would import pydantic to check even those, and that is a third of a quick command's time.
    """
    if ctx.resilient_parsing:
        return command
    typed, _, _ = command.make_parser(ctx).parse_args(list(args))
    rest = copy.copy(command)
    rest.params, rest.add_help_option = [], False
    rest.make_parser = command.make_parser  # type: ignore[method-assign]  # it must still know them all
    for param in command.get_params(ctx):  # with --help
        given = typed.get(param.name or "")
        if given is None and not param.required:
            ctx.params.update({param.name: param.default} if param.expose_value else {})
        elif (value := _plain_value(param, given)) is not None:
            ctx.params[param.name] = value
        else:
            rest.params.append(param)
    return rest


def _plain_value(param: Any, given: Any) -> object:
    """Text as it is, and whole numbers. None leaves the parameter to typer."""
    kind = param.type_descriptor
    if not given or kind.is_ranged or kind.item_type not in (str, int):
        return None
    words = list(given) if kind.is_variadic else [given]
    if kind.item_type is int and not all(_WHOLE_NUMBER.fullmatch(word) for word in words):
        return None
    values = [kind.item_type(word) for word in words]
    return values if kind.is_variadic else values[0]


def adopt(app: typer.Typer) -> typer.Typer:
    for command in app.registered_commands:
        command.cls = Command
    for group in app.registered_groups:
        group.cls = Group
        if group.typer_instance:
            adopt(group.typer_instance)
    return app
