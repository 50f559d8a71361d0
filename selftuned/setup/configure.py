"""`selftune config`: shows and changes settings."""

import shlex
from typing import Any, get_origin

from pydantic import Field, TypeAdapter, ValidationError

from selftuned.base.errors import SelftuneError
from selftuned.base.settings_file import setting_field, setting_fields
from selftuned.base.views import Request, View
from selftuned.runtime.context import Runtime


class ConfigChange(Request):
    key: str
    values: list[str] | None = Field(None, description="As typed: one value, or a list's items. Null resets it.")


class Setting(View):
    key: str
    value: Any
    default: Any
    description: str


class ConfigView(View):
    path: str
    settings: list[Setting]


def show_config(runtime: Runtime, key: str | None = None) -> ConfigView:
    values = runtime.settings.model_dump()
    fields = {key: setting_field(key)} if key else setting_fields()
    settings = []
    for name, field in fields.items():
        section, _, item = name.partition(".")
        value = values[section][item]
        settings.append(Setting(key=name, value=value, default=field.default, description=field.description))
    return ConfigView(path=str(runtime.settings_file.path), settings=settings)


def change_config(runtime: Runtime, change: ConfigChange) -> ConfigView:
    value = None if change.values is None else _typed(change.key, change.values)
    runtime.settings_file.change({change.key: value})
    runtime.settings_changed.send()
    return show_config(runtime, change.key if change.key in setting_fields() else None)


def _typed(key: str, words: list[str]) -> Any:
    kind: Any = setting_field(key).annotation
    try:
        if get_origin(kind) in (list, dict) and len(words) == 1 and words[0].startswith(("[", "{")):
            return TypeAdapter(kind).validate_json(words[0])
        if key == "models.command" and len(words) == 1:
            return shlex.split(words[0])
        if get_origin(kind) is list:
            return words
        if get_origin(kind) is dict:
            return dict(word.split("=", 1) for word in words)
        return TypeAdapter(kind).validate_python(" ".join(words))
    except ValueError as error:
        cause = (
            error.errors()[0]["msg"] if isinstance(error, ValidationError) else "it is not a list, or NAME=VALUE pairs"
        )
        raise SelftuneError("INVALID_SETTINGS", f"`{key}`: {cause}.", "Nothing was changed.") from error
