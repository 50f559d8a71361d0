"""Finds the skills and commands of the installed plugins."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from selftuned.agents.claude_code.settings import Setup
from selftuned.agents.config_files import read_table, section
from selftuned.skills.walk import find_markdown_files, find_skill_files, load


def installed_plugins(setup: Setup) -> dict[str, list[dict[str, Any]]]:
    """Each `plugin@marketplace`, with one record for each place that it was installed for."""
    plugins = section(read_table(setup.folder / "plugins/installed_plugins.json"), "plugins")
    return {key: [item for item in _as_list(items) if isinstance(item, dict)] for key, items in plugins.items()}


def plugin_files(setup: Setup, key: str, installation: dict[str, Any]) -> dict[str, Path]:
    """The plugin's files, by the names that they are listed under."""
    name, _, market_name = key.partition("@")
    market = section(read_table(setup.folder / "plugins/known_marketplaces.json"), market_name)
    market_folder = setup.host.expand(str(market.get("installLocation")))
    offers = _as_list(read_table(market_folder / ".claude-plugin/marketplace.json").get("plugins"))
    offer = next((offer for offer in offers if isinstance(offer, dict) and offer.get("name") == name), {})
    root = setup.host.expand(str(installation.get("installPath")))
    if section(market, "source").get("source") == "directory" and isinstance(offer.get("source"), str):
        root = setup.host.expand(offer["source"], market_folder)  # loaded from its source, not from the cache
    manifest = read_table(root / ".claude-plugin/plugin.json")
    skills = _paths(root, manifest.get("skills")) + _paths(root, offer.get("skills"))
    if not (offer.get("skills") and offer.get("source") in (".", "./")):  # plugins that share a folder pick from it
        skills.append(root / "skills" if os.path.isdir(root / "skills") else root)
    commands = _paths(root, manifest.get("commands") or offer.get("commands") or "commands")
    found = [*(pair for path in commands for pair in command_files(path)), *_skill_files(root, skills)]
    return {f"{manifest.get('name') or name}:{own_name}": path for own_name, path in found}


def command_files(place: Path) -> Iterator[tuple[str, Path]]:
    """A command is named by its path, as `folder:file`. A folder with a SKILL.md is one command."""
    if place.suffix == ".md" and os.path.isfile(place):
        yield place.stem, place
    paths = find_markdown_files(place)
    skills = {path.parent for path in paths if path.name == "SKILL.md" and path.parent != place}
    for path in paths:
        if path.name == "SKILL.md" or path.parent not in skills:
            named = path.parent if path.parent in skills else path.with_suffix("")
            yield ":".join(named.relative_to(place).parts), path


def _skill_files(root: Path, folders: list[Path]) -> Iterator[tuple[str, Path]]:
    for folder in folders:
        if os.path.isfile(path := folder / "SKILL.md"):
            yield (folder == root and load(path).name) or folder.name, path
        elif folder != root:
            yield from ((path.parent.name, path) for path in find_skill_files(folder))


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _paths(root: Path, named: object) -> list[Path]:
    paths = [Path(os.path.normpath(root / item)) for item in _as_list(named) if isinstance(item, str)]
    return [path for path in paths if path.is_relative_to(root)]
