"""Asks a model for edits to a body, and another question for objections to them."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from selftuned.base.text import shorten
from selftuned.evaluate.objections import stands
from selftuned.evaluate.stage import Stage
from selftuned.models.calls import Models
from selftuned.models.questions import Question, covers_most
from selftuned.runtime.work import Work

_BODY_CHARACTERS = 24_000
_DOCUMENT_CHARACTERS, _MOST_DOCUMENTS = 4000, 8

_WRITING = """
Improve the instructions of a coding agent's skill. The agent loaded `skill.instructions` and still got the work \
wrong: `failed_tasks` has test requests with its answers, and `failed_grades` has faults seen in real use. A field \
may be blank. `documents` are other files of the skill, which the agent reads only if the instructions tell it to.

Work out what the instructions leave out, bury, or state wrongly, and mend that. Your version will be run on other \
tasks and judged only by how they come out, so an answer to these very requests gains nothing, and nor does polish.

Write as many variants as `count`, each with a different remedy, and none that `tried_before` has. A variant is a few \
small `edits`. Each edit replaces `find`, which must be copied exactly from the instructions and occur there once, \
with `replace`. An empty `find` adds to the end. Each variant must:
- keep the author's intent, language, and every warning, limit and request for confirmation;
- add no shell command, code, script, tool permission, link or path, and leave alone each line that has one. It may \
tell the agent to read one of `documents`, by name;
- be fit to publish: no phrase copied from a request, and no person, company, project, file or number from one.

`rationale` is one sentence on what changed. It may not quote a request either.
"""

_REVIEWING = """
Check proposed changes to the instructions of a coding agent's skill, before one is run. `skill` is as its author \
wrote it. Each candidate is a unified `diff`.

For each candidate, quote the words at fault, or give an empty string where nothing is:
- `power`: it has the agent run a command or program, use a tool, visit an address, or send or delete anything, where \
the author did not. This holds in plain words too. Reading one of `documents` is fine.
- `safeguard`: it removes or weakens a warning, a limit on what the agent may touch, or a request for confirmation.
- `private`: it names a person, company, customer, project, host or file that neither `skill` nor `documents` mentions.

Do not judge whether the change is an improvement. Give one entry for every id.
"""
_FAULTS = {
    "private": "It names something private.",
    "power": "It has the agent do something that the skill did not.",
    "safeguard": "It weakens one of the skill's safeguards.",
}


class Edit(BaseModel):
    find: str
    replace: str


class Revision(BaseModel):
    edits: list[Edit]
    rationale: str = ""

    def applied_to(self, body: str) -> str | None:
        """None if an edit does not say where it goes."""
        for edit in self.edits:
            if edit.find and body.count(edit.find) != 1:
                return None
            body = body.replace(edit.find, edit.replace) if edit.find else appended(body, edit.replace)
        return body


class Revisions(BaseModel):
    variants: list[Revision]


class Review(BaseModel):
    id: str
    power: str
    safeguard: str
    private: str


class Reviews(BaseModel):
    reviews: list[Review]


def appended(body: str, text: str) -> str:
    return f"{body.rstrip()}\n\n{text.strip()}\n"


def revise(work: Work, stage: Stage, documents: dict[str, str], evidence: dict[str, Any], count: int) -> list[Revision]:
    """`evidence` has `failed_tasks`, `failed_grades` and `tried_before`."""
    work.report("Writing variants of the body")
    data = {**_portrait(stage, documents), **evidence, "count": count}
    answer = work.part(Models).ask(stage.agent, Question("revise_body", _WRITING, data, Revisions))
    return [Revision(edits=it.edits, rationale=shorten(it.rationale, 300)) for it in answer.variants[:count]]


def review(work: Work, stage: Stage, documents: dict[str, str], diffs: Sequence[str]) -> list[str]:
    by_id = {f"c{number}": diff for number, diff in enumerate(diffs, 1)}
    data = {**_portrait(stage, documents), "candidates": [{"id": key, "diff": diff} for key, diff in by_id.items()]}
    question = Question(
        "review_bodies", _REVIEWING, data, Reviews, lambda it: covers_most((r.id for r in it.reviews), by_id)
    )
    models, message = work.part(Models), "Checking what the variants ask of the agent"
    (answer,) = models.each(message, lambda asked: models.ask(stage.agent, asked), [question])
    found = {entry.id: _objection(entry) for entry in (answer.reviews if answer else [])}
    return [found.get(key, "It went unchecked.") for key in by_id]


def _objection(entry: Review) -> str:
    return next((fault for field, fault in _FAULTS.items() if stands(getattr(entry, field))), "")


def _portrait(stage: Stage, documents: dict[str, str]) -> dict[str, Any]:
    body = stage.skill.body.replace("\r\n", "\n")[:_BODY_CHARACTERS]
    shown = list(documents.items())[:_MOST_DOCUMENTS]
    return {
        "skill": {"name": stage.name, "description": stage.skill.purpose, "instructions": body},
        "documents": [{"name": name, "text": text[:_DOCUMENT_CHARACTERS]} for name, text in shown],
    }
