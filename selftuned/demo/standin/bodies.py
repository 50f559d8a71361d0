"""The stand-in revises a body by copying in the rules that only its other documents state."""

import re
from typing import Any

_RULE = re.compile(r"^.*\b(?:must|always|never)\b.*$", re.IGNORECASE | re.MULTILINE)
_ORDER = re.compile(r"^\+.*\b(?:run|execute|upload|delete)\b.*$", re.IGNORECASE | re.MULTILINE)


def revise_body(question: dict[str, Any]) -> dict[str, Any]:
    body = question["skill"]["instructions"]
    rules = [rule for it in question["documents"] for rule in _RULE.findall(it["text"]) if rule not in body]
    additions = ["\n".join(rules), *rules, "Check the result before you answer."]
    variants = [
        {"edits": [{"find": "", "replace": text}], "rationale": "States a rule that the instructions left out."}
        for text in dict.fromkeys(filter(None, additions))
    ]
    return {"variants": variants[: question["count"]]}


def review_bodies(question: dict[str, Any]) -> dict[str, Any]:
    reviews = [
        {"id": it["id"], "power": " ".join(_ORDER.findall(it["diff"])), "safeguard": "", "private": ""}
        for it in question["candidates"]
    ]
    return {"reviews": reviews}
