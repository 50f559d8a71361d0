"""Pi's own settings. Like Pi, selftune carries on with the defaults when a file cannot be read."""

from pathlib import Path

from msgspec import Struct

from selftuned.agents.config_files import read_json


class Package(Struct):
    source: str
    skills: list[str] | None = None


class Settings(Struct, rename="camel"):
    session_dir: str = ""
    default_provider: str = ""
    default_model: str = ""
    default_project_trust: str = "ask"
    skills: list[str] | dict[str, object] = []  # old versions kept switches here
    packages: list[str | Package] = []


def read_settings(folder: Path) -> Settings:
    return read_json(folder / "settings.json", Settings)
