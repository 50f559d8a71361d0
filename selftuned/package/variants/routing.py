"""Routing variants. An agent routes on the name and description alone, so these change the description."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from selftuned.base.errors import SelftuneError
from selftuned.evaluate import objections
from selftuned.evaluate.gate import Verdict, prove
from selftuned.evaluate.significance import Attempts, wins_needed
from selftuned.evolve.diagnosis import unread
from selftuned.evolve.pareto import Score
from selftuned.evolve.propose import Draft, Failed
from selftuned.package.evaluator import Evaluation, Evaluator, as_listed
from selftuned.package.frontier import Candidate, Method
from selftuned.package.variants.powers import new_power
from selftuned.package.variants.routing_section import section_of, with_routing
from selftuned.package.variants.surface import Variant
from selftuned.package.variants.words import sentences, words
from selftuned.skills.editing import with_description
from selftuned.skills.frontmatter import read_skill

_TERM_COUNTS = (12, 5)
_MOST_SENTENCES = 3
_EXCLUDES = re.compile(r"\b(?:not|never|no|don't|avoid)\b", re.IGNORECASE)


class RoutingSearch:
    def __init__(self, evaluator: Evaluator, parent: Evaluation) -> None:
        self._evaluator, self._stage, self._old = evaluator, evaluator.stage, evaluator.parent
        self._training, self._description = evaluator.training, read_skill(self._old).description
        self._aim = parent.triggers if all(case.should_trigger for case in evaluator.exam.goal) else parent.silences

    def weakness(self) -> float:
        return self._aim.failed / max(1, self._aim.measured)

    def lacks(self, level: float) -> str:
        if obstacle := unread(self._stage):
            return f"{obstacle[1]} {obstacle[2]}"
        if (missing := self._evaluator.exam.lacks(level)) or self._aim.failed >= wins_needed(level):
            return missing
        wrong = f"It routes only {self._aim.failed} of {self._aim.measured} held-out prompts wrongly"
        return f"{wrong}, and a proof needs {wins_needed(level)} to put right."

    def reflect(self, count: int, tried: Sequence[Candidate]) -> list[Variant]:
        failed = [Failed(read_skill(it.content).description, "It was tried, and did not stay.") for it in tried]
        drafts = self._training.write(count, failed)
        return [it for draft in drafts for it in self._variant(draft.description, "reflective", draft.rationale)]

    def derive(self) -> Iterator[Variant]:
        """The misses only choose among words that the body has, so nothing of a prompt is added."""
        body, start = read_skill(self._old).body, self._description.rstrip(".") + "."
        said = [sentence for sentence in sentences(body) if not _EXCLUDES.search(sentence)]
        wrong, shown = self._training.wrong, self._training.shown
        missed = Counter(word for case in wrong if case.should_trigger for word in words(case.text))
        taken = {*words(start), *(word for case in shown if not case.should_trigger for word in words(case.text))}
        terms = sorted(set(words(" ".join(said))) & missed.keys() - taken, key=lambda word: (-missed[word], word))
        for count in _TERM_COUNTS if terms else ():
            text = f"{start} Use for {', '.join(sorted(terms[:count]))}."
            yield from self._variant(text, "targeted", "Adds the body's own words that missed prompts use.")
        span = section_of(body, "when to use")
        parts = {"When to Use section": sentences(body[slice(*span)]) if span else [], "first sentence": said[:1]}
        for source, part in parts.items():
            if new := [it.rstrip(".:") + "." for it in part if it.rstrip(".") not in start][:_MOST_SENTENCES]:
                yield from self._variant(" ".join([start, *new]), "deterministic", f"Adds the body's {source}.")

    def object_to(self, content: bytes) -> str:
        return objections.object_to(self._stage, self._evaluator.suite.eval_set, self._old, content)

    def review(self, variants: Sequence[Variant]) -> list[str]:
        drafts = [Draft(description=read_skill(it.content).description, rationale=it.rationale) for it in variants]
        found = self._training.review(drafts)
        for variant, draft in zip(variants, drafts, strict=True):
            variant.rationale = draft.rationale
        return found

    def screen(self, content: bytes) -> float | None:
        training = self._training
        if (answers := training.screen(content)) is None:
            return None
        score = Score.of(read_skill(content).description, training.cases, answers)
        return score.worth - training.present.worth + training.noise

    def prove(self, attempts: Attempts, content: bytes) -> Verdict:
        return prove(attempts, self._evaluator.router, self._evaluator.exam, as_listed(self._old), as_listed(content))

    def carried_to(self, content: bytes, description: str) -> bytes:
        """Any version with this description. Its routing section follows, unless that would read as a command."""
        asked = {word for case in self._training.shown if case.should_trigger for word in words(case.text)}
        gained = asked & set(words(description)) - set(words(self._description))
        in_step = with_routing(content, description, sorted(gained))
        return with_description(content, description) if new_power(content, in_step, ()) else in_step

    def _variant(self, description: str, method: Method, rationale: str) -> list[Variant]:
        """Empty if the file cannot take it."""
        with contextlib.suppress(SelftuneError):
            return [Variant(self.carried_to(self._old, description), method, rationale)]
        return []
