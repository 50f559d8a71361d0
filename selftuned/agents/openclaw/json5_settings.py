"""openclaw.json is JSON5: it may have comments, bare keys, single quotes and trailing commas."""

import contextlib
import re
from typing import Any

from selftuned.agents.json_settings import JsonSettings
from selftuned.base.errors import SelftuneError

_COMMENT = r"//[^\n]*+|/\*.*?\*/"
_GAP = re.compile(rf"(?:[\s,:\ufeff]++|{_COMMENT})*+", re.DOTALL)
_BARE_KEY = re.compile(rf"[\w$]++(?=(?:\s|{_COMMENT})*+:)", re.DOTALL)


class Json5Settings(JsonSettings):
    def _check(self) -> None:
        if (start := self._skip(0)) < len(self._text) and self._skip(end := self._decode(start)[1]) < len(self._text):
            raise self._not_json5(self._skip(end))

    def _decode(self, place: int) -> tuple[Any, int]:
        if key := _BARE_KEY.match(self._text, place):
            return key[0], key.end()
        with contextlib.suppress(ValueError):  # most of any file is plain JSON, which is read far faster
            value, end = super()._decode(place)
            if not isinstance(value, int):  # `0x1F` and `1.` only start like JSON
                return value, end
        import json5

        value, fault, end = json5.parse(self._text, start=place, consume_trailing=False)
        if fault:
            raise self._not_json5(end)
        return value, end

    def _skip(self, place: int) -> int:
        return gap.end() if (gap := _GAP.match(self._text, place)) else place

    def _not_json5(self, place: int) -> SelftuneError:
        line = self._text.count("\n", 0, place) + 1
        remedy = "Fix that line and try again. The file was not changed."
        return SelftuneError("INVALID_SETTINGS", f"{self.path}, line {line}, is not valid JSON5.", remedy)
