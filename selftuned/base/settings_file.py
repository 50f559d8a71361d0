"""Reads `config.toml` whenever it changes, and edits it without losing the user's comments."""

import difflib
import threading
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from selftuned.base.errors import SelftuneError
from selftuned.base.files import FileChange, read_if_present
from selftuned.base.settings import Settings

MAX_SIZE = 1 << 20


def setting_fields() -> dict[str, FieldInfo]:
    return {
        f"{section}.{name}": field
        for section, holder in Settings.model_fields.items()
        for name, field in type(holder.default).model_fields.items()
    }


def setting_field(key: str) -> FieldInfo:
    if field := setting_fields().get(key):
        return field
    raise SelftuneError("UNKNOWN_SETTING", f"There is no setting `{key}`.{_nearest(key)}", "Run `selftune config`.")


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._loaded: tuple[object, Settings] = (None, Settings())
        self._editing = threading.Lock()

    def current(self) -> Settings:
        """Raises while the file is invalid: with its exclusions and caps unknown, defaults would not be safe."""
        try:
            facts = self.path.stat()
            stamp: object = (facts.st_mtime_ns, facts.st_size, facts.st_ino)
        except FileNotFoundError:
            stamp = None
        if stamp != self._loaded[0]:
            self._loaded = (stamp, self._validate(self._parse(self._read() or b"")))
        return self._loaded[1]

    def change(self, values: dict[str, Any]) -> None:
        """Set each `section.name`, or reset it where the value is None. An invalid result is not written."""
        import tomlkit

        with self._editing:
            before = self._read()
            self._parse(before or b"")
            document: Any = tomlkit.parse((before or b"").decode("utf-8-sig"))
            for key, value in values.items():
                _put(document, key, value)
            after = tomlkit.dumps(document).encode()
            try:
                self._validate(self._parse(after), unsaved=True)
            except SelftuneError:
                if not _faults(self._parse(after)) < _faults(self._parse(before or b"")):  # mending one of several
                    raise
            FileChange(self.path, before, after).apply()

    def _read(self) -> bytes | None:
        try:
            return read_if_present(self.path, MAX_SIZE)
        except OSError as error:
            message = f"Could not read {self.path}: {error.strerror}."
            raise SelftuneError("INVALID_SETTINGS", message, "Make it a file that you can read.") from error

    def _parse(self, content: bytes) -> dict[str, Any]:
        try:
            return tomllib.loads(content.decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            message = f"{self.path} is not TOML in UTF-8: {error}."
            raise SelftuneError("INVALID_SETTINGS", message, "Correct the file in an editor.") from error

    def _validate(self, values: dict[str, Any], unsaved: bool = False) -> Settings:
        try:
            return Settings.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"][:2]))
            unknown = fault["type"] == "extra_forbidden"
            cause = f"there is no such setting.{_nearest(key)}" if unknown else f"{fault['msg']}."
            message = f"`{key}`{'' if unsaved else f' in {self.path}'}: {cause.removeprefix('Value error, ')}"
            remedy = "Nothing was changed." if unsaved else f"Correct it, or run `selftune config unset {key}`."
            raise SelftuneError("INVALID_SETTINGS", message, remedy) from error


def _put(document: Any, key: str, value: Any) -> None:
    section, _, name = key.partition(".")
    table = document.get(section, {})
    if value is None and not name and section in document:
        del document[section]
    elif not isinstance(table, Mapping):
        message = f"`{section}` in the settings is not a table."
        raise SelftuneError("INVALID_SETTINGS", message, f"Run `selftune config unset {section}` first.")
    elif value is None and name in table:
        del document[section][name]
    elif value is None:
        setting_field(key)  # a mistyped key must not pass for one that was reset
    elif table.get(name) != value:
        document.setdefault(section, {})
        document[section][name] = value


def _faults(values: dict[str, Any]) -> set[tuple[int | str, ...]]:
    try:
        Settings.model_validate(values)
    except ValidationError as error:
        return {fault["loc"] for fault in error.errors()}
    return set()


def _nearest(key: str) -> str:
    known = setting_fields()
    near = [name for name in known if name.endswith(f".{key}")] or difflib.get_close_matches(key, known, n=1)
    return f" Did you mean `{near[0]}`?" if near else ""
