"""Decides whether a new SKILL.md routes better than the old one, on prompts that its writer never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from selftuned.base.text import counted, digest
from selftuned.evaluate.cases import Case, EvalSet, fingerprint
from selftuned.evaluate.routing import BATCH, CONTROL_TRIES, PROOF_BATCH, Fired, Mode, Router
from selftuned.evaluate.significance import Attempts, sign_test, wins_needed

MIN_PAIRS = 10
MAX_PAIRS = 30
MIN_GUARDS = 20  # with fewer, twenty points of false triggers would too often go unseen
GUARDS = 2 * BATCH  # most prompts need no skill, so even one false trigger in a hundred of them is felt
_RECHECKS = 2
_STAND_IN_FAILURES = 2
_ASSUMED = 50  # as many as one call can check

CONTROL_FAILED = "Even a prompt that names the skill did not fire it, so its silence on others says nothing."
_UNANSWERED = "More than a third of the prompts got no answer."


@dataclass(frozen=True)
class Pair:
    """Whether the old and the new version each got one case right."""

    case: Case
    before: bool
    after: bool


def count_changes(pairs: Sequence[Pair]) -> tuple[int, int]:
    """Wins and losses."""
    return sum(pair.after > pair.before for pair in pairs), sum(pair.after < pair.before for pair in pairs)


@dataclass(frozen=True)
class Exam:
    goal: list[Case]  # these must get better
    guard: list[Case]  # these, of the opposite kind, must not get worse
    trained_on: list[Case] = field(default_factory=list)  # real failures to fall back on if no held-out one recurs

    @classmethod
    def of(cls, eval_set: EvalSet, pairs: int, should_trigger: bool = True) -> "Exam":
        """The aim is more triggers or, with `should_trigger` false, fewer false ones."""
        failures = [case for case in eval_set.training(should_trigger, BATCH) if case.is_real_failure]
        goal, guard = eval_set.held_out(should_trigger, pairs), eval_set.held_out(not should_trigger, GUARDS)
        return cls(goal, guard, failures[:_STAND_IN_FAILURES])

    def lacks(self, level: float) -> str:
        """What is missing for a verdict, if anything."""
        for cases, needed in ((self.goal, max(MIN_PAIRS, wins_needed(level))), (self.guard, MIN_GUARDS)):
            if len(cases) < needed:
                kind = f"that should {'' if cases[0].should_trigger else 'not '}fire it" if cases else "of each kind"
                return f"A proof needs {needed} distinct held-out prompts {kind}, and there are {len(cases)}."
        return ""


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["passed", "no_gain", "vetoed", "too_little_evidence", "not_measured"]
    reason: str
    level: float
    goal: list[Pair] = field(default_factory=list)
    guard: list[Pair] = field(default_factory=list)

    @property
    def p_value(self) -> float:
        return sign_test(*count_changes(self.goal))


def most_calls(pairs: int, mode: Mode) -> int:
    """What one attempt can cost at worst."""
    measured = pairs + _STAND_IN_FAILURES if mode == "replay" else -(-pairs // PROOF_BATCH) + 1
    return CONTROL_TRIES + 2 * measured + 2 * (GUARDS // BATCH + _RECHECKS) + 1


def prove(attempts: Attempts, router: Router, exam: Exam, old: bytes, new: bytes) -> Verdict:
    """One attempt, on the record: each that fails makes the next one's test stricter."""
    attempt = digest(digest(old) + digest(new) + fingerprint(exam.goal))
    verdict = decide(router, exam, old, new, attempts.level(attempt), lambda: attempts.begin(attempt))
    if verdict.outcome == "passed":
        attempts.passed(attempt)
    return verdict


def decide(
    router: Router, exam: Exam, old: bytes, new: bytes, level: float, begin: Callable[[], None] = lambda: None
) -> Verdict:
    """Cheap steps come first. `begin` is called just before the new version meets the prompts that could pass it."""
    if missing := exam.lacks(level):
        return Verdict("too_little_evidence", missing, level)
    if not router.works(old):
        return Verdict("not_measured", CONTROL_FAILED, level)
    guard, veto = _check_guard(router, exam.guard, old, new)
    if guard is None:
        return Verdict("not_measured", _UNANSWERED, level)
    if veto:
        return Verdict("vetoed", veto, level, guard=guard)
    before = router.measure(old, exam.goal)
    if not _mostly_measured(sum(fired is not None for fired in before), exam.goal):
        return Verdict("not_measured", _UNANSWERED, level)
    wrong = sum(fired == (not case.should_trigger) for case, fired in zip(exam.goal, before, strict=True))
    if wrong < wins_needed(level):
        reason = f"The present text gets only {wrong} of {len(before)} held-out prompts wrong"
        return Verdict("too_little_evidence", f"{reason}, and a proof needs {wins_needed(level)} to put right.", level)
    begin()
    goal = _pairs(exam.goal, before, router.measure(new, exam.goal))
    if not _mostly_measured(len(goal), exam.goal):
        return Verdict("not_measured", _UNANSWERED, level)
    wins, losses = count_changes(goal)
    score = f"Of {len(goal)} held-out prompts, it fixed {wins} and broke {losses}"
    verdict = Verdict(
        "no_gain", f"{score}; ruling out chance takes {wins_needed(level, losses)} fixed.", level, goal, guard
    )
    if verdict.p_value > level:
        return verdict
    if not _helps_real_failures(router, exam, goal, old, new):
        return replace(verdict, reason=f"{score}, but it does no better on the prompts that really went wrong.")
    return replace(verdict, outcome="passed", reason=f"{score}.")


def _check_guard(router: Router, cases: list[Case], old: bytes, new: bytes) -> tuple[list[Pair] | None, str]:
    """The pairs and any veto. A change counts only if it comes out the same way each time it is asked."""
    pairs = _pairs(cases, router.judge(old, cases), router.judge(new, cases))
    if not _mostly_measured(len(pairs), cases):
        return None, ""
    changed = [pair for pair in pairs if pair.before != pair.after]
    for sample in range(1, 1 + _RECHECKS):
        if not _harm(changed):
            break
        doubted = [pair.case for pair in changed[:BATCH]]
        again = _pairs(doubted, router.judge(old, doubted, sample), router.judge(new, doubted, sample))
        refuted = {pair.case for pair in again if pair not in changed}
        changed = [pair for pair in changed if pair.case not in refuted]
    # What looks like a false trigger may be a miss that nobody had noticed.
    if _harm(changed) and (assumed := [pair.case for pair in changed if pair.case.origin == "ordinary"][:_ASSUMED]):
        needed = {case for case, needs in zip(assumed, router.needs(assumed), strict=True) if needs}
        changed = [pair for pair in changed if pair.case not in needed]
    return [pair if pair in changed else replace(pair, after=pair.before) for pair in pairs], _harm(changed)


def _harm(changed: list[Pair]) -> str:
    taken = [pair for pair in changed if pair.case.sibling]
    wins, losses = count_changes(taken)
    if losses > wins:
        siblings = ", ".join(sorted({pair.case.sibling for pair in taken if pair.before}))
        return f"It takes {counted(losses, 'prompt')} from {siblings}."
    wins, losses = count_changes(changed)
    if losses <= wins:
        return ""
    if changed[0].case.should_trigger:
        return f"It stays silent on {counted(losses, 'prompt')} that the present text catches."
    return f"It adds {counted(losses, 'false trigger')} on held-out prompts."


def _helps_real_failures(router: Router, exam: Exam, goal: list[Pair], old: bytes, new: bytes) -> bool:
    """A gain on synthetic prompts alone is not one that the user would notice."""
    real = [pair for pair in goal if pair.case.is_real_failure]
    if exam.trained_on and all(pair.before for pair in real):
        real += _pairs(exam.trained_on, router.measure(old, exam.trained_on), router.measure(new, exam.trained_on))
    wins, losses = count_changes(real)
    return wins > losses or not any(case.is_real_failure for case in [*exam.goal, *exam.trained_on])


def _pairs(cases: Sequence[Case], before: Fired, after: Fired) -> list[Pair]:
    return [
        Pair(case, old == case.should_trigger, new == case.should_trigger)
        for case, old, new in zip(cases, before, after, strict=True)
        if old is not None and new is not None
    ]


def _mostly_measured(count: int, cases: Sequence[Case]) -> bool:
    return 3 * count >= 2 * len(cases)
