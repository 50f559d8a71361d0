"""The stand-in's answers to selftune's own questions, each of which is a JSON object with a "task"."""

import json
import re
from collections.abc import Callable
from typing import Any

from selftuned.demo.standin import bodies, evolving
from selftuned.demo.standin.grading import grade_turns, judge_answers, write_unit_tests
from selftuned.demo.standin.need import judge_need

ANSWERS: dict[str, Callable[[dict[str, Any]], dict[str, Any]]] = {
    "grade_turns": grade_turns,
    "judge_answers": judge_answers,
    "write_unit_tests": write_unit_tests,
    "judge_need": judge_need,
    "route": evolving.route,
    "invent_prompts": evolving.invent_prompts,
    "propose_descriptions": evolving.propose_descriptions,
    "review_descriptions": evolving.review_descriptions,
    "revise_body": bodies.revise_body,
    "review_bodies": bodies.review_bodies,
}

_OBJECT_START = re.compile(r'\{\s*"')


def answer(prompt: str) -> str | None:
    """JSON text, or None if the prompt holds no question that the stand-in knows."""
    decoder = json.JSONDecoder()
    for start in _OBJECT_START.finditer(prompt):
        try:
            question, _ = decoder.raw_decode(prompt, start.start())
        except ValueError:
            continue
        if respond := ANSWERS.get(str(question.get("task"))):
            return json.dumps(respond(question), ensure_ascii=False)
    return None
