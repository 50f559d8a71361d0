"""What the commands that show detection's results share."""

from typing import Any

from selftune_client import transport
from selftune_client.render import ago, paint, say, spaced, table

_COLOURS = {"critical": "red", "warning": "yellow", "healthy": "green", "confirmed": "red", "suspected": "yellow"}
_PROMPT_LENGTH = 200


def get_examined(path: str, /, **query: Any) -> Any:
    """Like `transport.get`, but it first waits for detection if that is behind."""
    answer = transport.get(path, **query)
    if answer["behind"]:
        transport.post("/detection")
        answer = transport.get(path, **query)
    return answer


def coloured(state: str) -> str:
    return paint(state, _COLOURS.get(state, "dim"))


def print_misses(misses: list[dict[str, Any]]) -> None:
    rows = [
        [
            str(miss["prompt_id"]),
            ago(miss["at"]),
            miss["skill"],
            coloured(miss["state"] if miss["cause"] else "false trigger"),
            f"score {miss['score']:.2f}" if miss["evidence"] == "matcher" else miss["evidence"],
            f"taken by {miss['rival']}" if miss["rival"] else spaced(miss["cause"] if miss["remedy"] else ""),
            miss["prompt"][:_PROMPT_LENGTH],
        ]
        for miss in misses
    ]
    headings = ["ID", "When", "Skill", "State", "Evidence", "Cause", "Prompt"]
    table(headings, rows, optional=["Evidence", "When"], cut=True)


def print_if_behind(answer: dict[str, Any]) -> None:
    if answer["behind"]:
        say(paint("Detection is still catching up, so these figures may change. `selftune misses` waits.", "dim"))
