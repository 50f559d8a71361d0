"""The stand-in grades turns and answers, and writes unit tests, all by counting words."""

import re
from typing import Any

from selftuned.demo.standin.router import content_stems, similarity

_GIVES_UP = re.compile(r"\b(?:cannot|can't|could not|couldn't|unable|failed|sorry)\b", re.IGNORECASE)
_DEMANDED = re.compile(r'\b(?:say|answer|reply|end)\b[^"\n]*"([^"\n]+)"', re.IGNORECASE)
_FRAMES = {
    "explicit": ("use the {name} skill for {0}", "with the {name} skill, do {1}", "{2}: run the {name} skill"),
    "implicit": ("I need {0} with {1}", "help me with {1} and {2}", "can you do {2} for {0}?"),
    "contextual": ("my boss wants {0} and {1} by Friday", "for our meeting, {1} {2}", "{0} and {2} because it is due"),
    "negative": ("rename the retry helper", "why is this mutex slow?", "explain that callback"),
}


def grade_turns(question: dict[str, Any]) -> dict[str, Any]:
    about = " ".join(question["skill"].values())
    rulings = [
        {"id": key, **_ruling(statement, turn["record"], about)}
        for turn in question["turns"]
        for key, statement in turn["checks"].items()
    ]
    return {"rulings": rulings}


def judge_answers(question: dict[str, Any]) -> dict[str, Any]:
    """An answer passes if it speaks of the request and does not give up."""

    def result(request: str, answer: str) -> str:
        return "pass" if content_stems(request) & content_stems(answer) and not _GIVES_UP.search(answer) else "fail"

    rulings = [
        {"id": it["id"], "quote": it["answer"][:60], "result": result(it["request"], it["answer"])}
        for it in question["attempts"]
    ]
    return {"rulings": rulings}


def write_unit_tests(question: dict[str, Any]) -> dict[str, Any]:
    skill = question["skill"]
    words = [word for word in re.findall(r"\w{4,}", skill["purpose"].lower()) if content_stems(word)]
    topics, demanded = (words or [skill["name"]]) * 3, _DEMANDED.findall(skill["instructions"])
    tests = [
        {"kind": kind, "description": f"A request that is {kind}", "output_contains": demanded}
        | {"query": frame.format(*topics, name=skill["name"])}
        for kind, frames in _FRAMES.items()
        for frame in frames
    ]
    return {"tests": tests}


def _ruling(statement: str, record: dict[str, str], about: str) -> dict[str, Any]:
    line = "answer" if "answer" in record else "totals"
    if "called for this skill" in statement:
        line, passed = "prompt", similarity(record.get("prompt", ""), about) > 0
    elif "followed the skill" in statement:
        line, passed = "step1" if "step1" in record else line, True
    elif "what the user asked for" in statement:
        passed = not _GIVES_UP.search(record[line])
    else:
        line = max(record, key=lambda name: similarity(statement, record[name]))
        passed = similarity(statement, record[line]) > 0
    reason = "The record bears it out." if passed else "The record does not bear it out."
    return {"lines": [line], "reason": reason, "result": "pass" if passed else "fail"}
