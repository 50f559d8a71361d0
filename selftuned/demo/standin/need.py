"""The stand-in's answer to "should this skill have fired?"."""

import re
from typing import Any

from selftuned.demo.standin.router import pick

_PASSAGE_END = re.compile(r"\n+|(?<=[.;])\s+")


def judge_need(question: dict[str, Any]) -> dict[str, Any]:
    """It is needed if the router would pick it for its summary, or for any one passage of its instructions."""
    verdicts = []
    for case in question["cases"]:
        skill = question["skills"][case["skill"]]
        passages = [skill["summary"], skill["instructions"], *_PASSAGE_END.split(skill["instructions"])]
        needed = any(pick(case["message"], {case["skill"]: passage}) for passage in passages)
        verdicts.append({"id": case["id"], "needed": needed})
    return {"verdicts": verdicts}
