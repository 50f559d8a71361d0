"""The help, from each command's docstring: a short first sentence, any detail, then lines that start `Example: `."""

from collections.abc import Iterator
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from selftune_client.options import PANELS
from selftune_client.render import paint, wrapped

AnyCommand = TyperCommand | TyperGroup

_EXAMPLE = "Example: "
_COMMAND_COLUMN, _FLAG_COLUMN = 13, 24


def prose(command: AnyCommand) -> str:
    return " ".join((command.help or "").partition(_EXAMPLE)[0].split())


def summary(command: AnyCommand) -> str:
    return f"{prose(command).partition('. ')[0].removesuffix('.')}."


def examples(command: AnyCommand) -> list[str]:
    return [example.strip() for example in (command.help or "").split(_EXAMPLE)[1:]]


def subcommands(command: AnyCommand) -> dict[str, Any]:
    return {name: it for name, it in getattr(command, "commands", {}).items() if not it.hidden}


def panels(command: AnyCommand) -> dict[str, dict[str, AnyCommand]]:
    grouped: dict[str, dict[str, AnyCommand]] = {title: {} for title in (*PANELS, "Commands")}
    for name, it in subcommands(command).items():
        grouped[it.rich_help_panel if it.rich_help_panel in PANELS else "Commands"][name] = it
    return {title: commands for title, commands in grouped.items() if commands}


def usage(command: AnyCommand, path: str) -> str:
    words = [path, *(_argument(it) for it in command.params if isinstance(it, TyperArgument))]
    if isinstance(command, TyperGroup):
        words.append("[COMMAND]" if command.invoke_without_command else "COMMAND")
    words += [_flag(it) for it in command.params if isinstance(it, TyperOption) and it.required]
    return " ".join([*words, "[OPTIONS]"])


def parameters(command: AnyCommand) -> Iterator[tuple[str, str]]:
    """How each argument and option is typed, and what it means."""
    for it in command.params:
        if isinstance(it, TyperArgument | TyperOption) and not it.hidden:
            default = it.show_default if isinstance(it.show_default, str) else it.default
            meaning = f"{it.help} Default: {default}." if default else it.help or ""
            yield _flag(it) if isinstance(it, TyperOption) else _argument(it).strip("[]"), meaning


def spell_help(command: AnyCommand, path: str) -> str:
    lines = [f"{paint('Usage:', 'bold')} {usage(command, path)}", "", wrapped(prose(command))]
    for title, commands in panels(command).items():
        lines += _section(title, [(name, summary(it)) for name, it in commands.items()], _COMMAND_COLUMN)
    lines += _section("Options", [*parameters(command), ("-h, --help", "Show this help.")], _FLAG_COLUMN)
    if shown := examples(command) or [example for it in subcommands(command).values() for example in examples(it)]:
        lines += ["", paint("Examples", "bold"), *(f"  {example}" for example in shown)]
    return "\n".join(lines)


def _section(title: str, rows: list[tuple[str, str]], widest: int) -> list[str]:
    width = min(max(len(name) for name, _ in rows), widest) if title not in PANELS else widest
    lines = ["", paint(title, "bold")]
    for name, meaning in rows:
        lines.append(wrapped(f"  {paint(name, 'cyan')}{' ' * (width - len(name))}  {meaning}", indent=width + 4))
    return lines


def _flag(option: TyperOption) -> str:
    names = ", ".join([*sorted(option.opts, key=lambda name: name.startswith("--")), *option.secondary_opts])
    return names if option.is_flag else f"{names} {option.metavar or (option.name or '').upper()}"


def _argument(argument: TyperArgument) -> str:
    name = (argument.metavar or (argument.name or "").upper()) + "..." * (argument.nargs == -1)
    return name if argument.required else f"[{name}]"
