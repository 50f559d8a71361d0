"""Body variants. One wins only if the agent, having read it, gets more held-out tasks right."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from selftuned.base.text import digest
from selftuned.evaluate.cases import Case, EvalSet
from selftuned.evaluate.gate import Verdict
from selftuned.evaluate.lift import Attempt
from selftuned.evaluate.objections import leaks
from selftuned.evaluate.significance import Attempts, sign_test, wins_needed
from selftuned.package.contents import Package
from selftuned.package.evaluator import Evaluation, Evaluator, mean_tokens
from selftuned.package.frontier import Candidate, Method
from selftuned.package.variants import editor
from selftuned.package.variants.failures import failed_grades, failed_tasks, without_answers
from selftuned.package.variants.powers import new_power
from selftuned.package.variants.surface import Variant
from selftuned.package.variants.words import sentences, words
from selftuned.release import ledger
from selftuned.skills.editing import with_body
from selftuned.skills.frontmatter import read_skill

MOST_ADDED_CHARACTERS = 4000
MOST_TOKENS = 2  # times the parent's, for a task
_HARM = 0.125  # three losses to none. Harm needs less proof than a gain
_MOST_RULES, _MOST_POINTERS = 8, 4
_RULE = re.compile(r"\b(?:must|always|never|ensure|make sure|do not|end with)\b", re.IGNORECASE)
_NOT_FOR_THE_AGENT = re.compile(r"(?:^|/)(?:readme|licen[cs]e|changelog|notice|requirements)|(?:^|/)(?:evals?|tests?)/")


class BodySearch:
    def __init__(self, evaluator: Evaluator, parent: Evaluation, package: Package) -> None:
        self._evaluator, self._stage, self._suite = evaluator, evaluator.stage, evaluator.suite
        self._old, self._outcomes = evaluator.parent, parent.outcomes
        self._body = read_skill(self._old).body.replace("\r\n", "\n")
        self._documents = {
            name: text for name, text in package.documents.items() if not _NOT_FOR_THE_AGENT.search(name.lower())
        }
        self._public = "\n".join([self._old.decode(errors="replace"), *self._documents, *self._documents.values()])

    def weakness(self) -> float:
        return self._outcomes.failed / max(1, self._outcomes.measured)

    def lacks(self, level: float) -> str:
        if not self._outcomes.total:
            return f"A body is tried only by running the agent on tasks, and {self._stage.agent} could be given none."
        if self._outcomes.failed >= wins_needed(level):
            return ""
        wrong = f"The body gets only {self._outcomes.failed} of {self._outcomes.measured} held-out tasks wrong"
        return f"{wrong}, and a proof needs {wins_needed(level)} to put right."

    def reflect(self, count: int, tried: Sequence[Candidate]) -> list[Variant]:
        if not any(self._failures.values()):
            return []
        evidence = {**self._failures, "tried_before": [self._diff(it.content) for it in tried]}
        revisions = editor.revise(self._evaluator.work, self._stage, self._documents, evidence, count)
        bodies = [(it.applied_to(self._body), it.rationale) for it in revisions]
        return [
            Variant(with_body(self._old, body), "reflective", "" if self._leaks(rationale) else rationale)
            for body, rationale in bodies
            if body
        ]

    def derive(self) -> Iterator[Variant]:
        """The failures only choose among the package's own documents and rules."""
        wanted = {word for kind in self._failures.values() for it in kind for word in words(" ".join(it.values()))}
        unread = [name for name in self._documents if name not in self._body]
        rules = [sentence for sentence in sentences(self._body) if _RULE.search(sentence)]
        apt_documents = [name for name in unread if wanted & set(words(self._documents[name]))]
        yield from self._additions("targeted", apt_documents, [rule for rule in rules if wanted & set(words(rule))])
        yield from self._additions("deterministic", unread, rules)

    def object_to(self, content: bytes) -> str:
        if len(content) - len(self._old) > MOST_ADDED_CHARACTERS:
            return f"It adds over {MOST_ADDED_CHARACTERS:,} characters."
        if self._leaks(content.decode()):
            return "It repeats a name, a path or a run of words from the user's own prompts."
        return new_power(self._old, content, self._documents)

    def review(self, variants: Sequence[Variant]) -> list[str]:
        return editor.review(
            self._evaluator.work, self._stage, self._documents, [self._diff(it.content) for it in variants]
        )

    def screen(self, content: bytes) -> float | None:
        """It must mend a training task if any is broken. Among equals, the shorter is better."""
        before, after = (self._evaluator.attempt(it, self._suite.training_tasks) for it in (self._old, content))
        wins, losses, measured = _changes(before, after)
        if before and not measured:
            return None
        needed = any(it.passed is False for it in before)
        return wins - losses - needed + len(self._old) / (len(self._old) + len(content))

    def prove(self, attempts: Attempts, content: bytes) -> Verdict:
        tasks = self._suite.held_out_tasks
        attempt = digest(digest(self._old) + digest(content) + repr(tasks))
        level = attempts.level(attempt)
        attempts.begin(attempt)
        before, after = (self._evaluator.attempt(it, tasks) for it in (self._old, content))
        wins, losses, measured = _changes(before, after)
        score = f"Of {measured} held-out tasks, it fixed {wins} and broke {losses}"
        if measured < wins_needed(level):
            return Verdict("not_measured", f"Only {measured} of {len(tasks)} tasks had an outcome.", level)
        if sign_test(wins, losses) > level:
            return Verdict("no_gain", f"{score}; ruling out chance takes {wins_needed(level, losses)} fixed.", level)
        if (old := mean_tokens(before)) and (new := mean_tokens(after) or 0) > MOST_TOKENS * old:
            return Verdict("vetoed", f"{score}, but a task takes {new:,} tokens in place of {old:,}.", level)
        attempts.passed(attempt)
        return Verdict("passed", f"{score}.", level)

    def harm(self, reference: bytes, content: bytes) -> str:
        """For a change that is not meant to move the outcomes."""
        before, after = (self._evaluator.attempt(it, self._suite.held_out_tasks) for it in (reference, content))
        wins, losses, _ = _changes(before, after)
        return f"With it, {losses} held-out tasks went wrong." if sign_test(losses, wins) <= _HARM else ""

    @cached_property
    def _failures(self) -> dict[str, list[dict[str, str]]]:
        found = {"failed_tasks": failed_tasks(self._evaluator), "failed_grades": failed_grades(self._evaluator)}
        return {kind: without_answers(self._evaluator, failures, self._public) for kind, failures in found.items()}

    def _additions(self, method: Method, documents: list[str], rules: list[str]) -> Iterator[Variant]:
        additions = {}
        if documents:
            names = " and ".join(f"`{name}`" for name in documents[:_MOST_POINTERS])
            additions[f"Before you start, read {names} in this skill's folder."] = "Points to files it never mentioned."
        if rules:
            checklist = "".join(f"\n- {rule}" for rule in rules[:_MOST_RULES])
            additions[f"## Before you answer\n{checklist}"] = "Gathers its rules into a checklist."
        for text, rationale in additions.items():
            yield Variant(with_body(self._old, editor.appended(self._body, text)), method, rationale)

    def _leaks(self, text: str) -> bool:
        """Tasks and findings count as private, as the history does."""
        seen = [task.query for task in self._suite.training_tasks if task.assertions]
        seen += [it["finding"] for it in self._failures["failed_grades"]]
        private = EvalSet((*self._suite.eval_set.cases, *(Case(it, True, "", "file") for it in seen)))
        return leaks(self._stage, private, self._public.encode(errors="replace"), text)

    def _diff(self, content: bytes) -> str:
        return ledger.diff(ledger.SKILL_FILE, self._old, content)


def _changes(before: Sequence[Attempt], after: Sequence[Attempt]) -> tuple[int, int, int]:
    """Wins, losses, and how many tasks had an outcome both times."""
    pairs = [(old.passed, new.passed) for old, new in zip(before, after, strict=True)]
    pairs = [pair for pair in pairs if None not in pair]
    return pairs.count((False, True)), pairs.count((True, False)), len(pairs)
