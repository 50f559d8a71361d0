"""Has a model write unit tests from a skill's text."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from selftuned.evaluate.cases import MAX_PROMPT_CHARACTERS, Case
from selftuned.evaluate.stage import Stage
from selftuned.evaluate.unit_tests.files import Assertion, UnitTest
from selftuned.models.calls import Models
from selftuned.models.questions import Question
from selftuned.runtime.work import Work

_BODY_CHARACTERS = 12_000
_MOST_EXISTING, _MOST_RIVALS, _MOST_TESTS, _MOST_PHRASES = 60, 30, 24, 2

_INSTRUCTIONS = """
Write 12 unit tests for a coding agent's skill. Each is a first message that a user might type, and can be acted on \
in an empty folder.

Write three of each `kind`:
- "explicit": names the skill.
- "implicit": states a task that the skill is for, in a user's own words, without its name.
- "contextual": the same, but with the task buried among realistic circumstances.
- "negative": close to the skill's topic, but the skill should not load: a question about the topic, or a job for one \
of `other_skills`.

Work from what the instructions do, and do not copy the wording of the purpose. Vary length and tone. Repeat none of \
`existing_queries`. The skill gets the prompts in `known_failures` wrong today: cover the same weaknesses in new words.

`description` says in a few words what the test checks. `output_contains` holds at most two short phrases that the \
skill's instructions demand word for word in the agent's final message. Most skills demand none, and a negative test \
has none: then leave it empty, since a guess would fail a good answer.
"""


class Draft(BaseModel):
    kind: Literal["explicit", "implicit", "contextual", "negative"]
    description: str
    query: str
    output_contains: list[str] = []


class Drafts(BaseModel):
    tests: list[Draft] = Field(min_length=1)


def write_tests(work: Work, stage: Stage, existing: Sequence[UnitTest], failures: Sequence[Case]) -> list[UnitTest]:
    """One call. Their ids lack the number that `add_tests` gives them."""
    skill, rivals = stage.skill, list(stage.rivals.values())[:_MOST_RIVALS]
    data = {
        "skill": {"name": skill.name, "purpose": skill.purpose, "instructions": skill.body[:_BODY_CHARACTERS]},
        "other_skills": [{"name": it.view.name, "description": it.view.description[:200]} for it in rivals],
        "existing_queries": [test.query[:200] for test in existing[-_MOST_EXISTING:]],
        "known_failures": [{"query": case.text[:500], "should_trigger": case.should_trigger} for case in failures],
    }
    answer = work.part(Models).ask(stage.agent, Question("write_unit_tests", _INSTRUCTIONS, data, Drafts))
    tests = []
    for draft in [draft for draft in answer.tests if draft.query.strip()][:_MOST_TESTS]:
        fires = draft.kind != "negative"
        demanded = [phrase for phrase in draft.output_contains if fires and phrase.strip() and phrase in skill.body]
        test = UnitTest(
            test_id=f"{skill.name.lower()}-{draft.kind}",
            skill_name=skill.name,
            description=draft.description,
            query=draft.query.strip()[:MAX_PROMPT_CHARACTERS],
            expected_trigger=fires,
            assertions=[Assertion(type="output_contains", value=phrase) for phrase in demanded[:_MOST_PHRASES]],
            tags=[draft.kind],
            source="generated",
        )
        tests.append(test)
    return tests
