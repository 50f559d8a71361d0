"""How a skill did in its latest sessions under its present text. It informs; the verdict does not rest on it."""

from datetime import datetime

from selftuned.base.views import View
from selftuned.release.samples import Samples

_TYPES = ("explicit", "implicit", "contextual", "negative")


class Passes(View):
    passed: int = 0
    total: int = 0


class WatchSnapshot(View):
    timestamp: datetime
    skill_name: str
    window_sessions: int
    skill_checks: int
    pass_rate: float | None
    false_negative_rate: float | None
    by_invocation_type: dict[str, Passes]
    regression_detected: bool
    baseline_pass_rate: float | None


def snapshot_of(
    samples: Samples, name: str, window: int, baseline: float | None, regressed: bool, now: float
) -> WatchSnapshot:
    relevant = (case.session_id for case in reversed(samples.latest) if case.fired or samples.needed(case))
    sessions = set(list(dict.fromkeys(relevant))[:window])
    by_type = {kind: Passes() for kind in _TYPES}
    for case in samples.latest:
        if case.session_id in sessions:
            passes = by_type[case.type if samples.needed(case) else "negative"]
            passes.passed += case.fired == samples.needed(case)
            passes.total += 1
    positives = [passes for kind, passes in by_type.items() if kind != "negative"]
    checks, fired = sum(it.total for it in positives), sum(it.passed for it in positives)
    return WatchSnapshot(
        timestamp=now,
        skill_name=name,
        window_sessions=len(sessions),
        skill_checks=checks,
        pass_rate=fired / checks if checks else None,
        false_negative_rate=(checks - fired) / checks if checks else None,
        by_invocation_type=by_type,
        regression_detected=regressed,
        baseline_pass_rate=baseline,
    )
