"""Decides, at no cost, whether a new description could help at all."""

from collections import Counter

from selftuned.base.text import counted
from selftuned.detect.diagnosis import cause_from_files, remedy
from selftuned.evaluate.sets import failures, is_fixable
from selftuned.evaluate.stage import Stage
from selftuned.evolve.report import Outcome
from selftuned.runtime.context import Runtime

Obstacle = tuple[Outcome, str, str]  # with the reason and the remedy


def unread(stage: Stage) -> Obstacle | None:
    """The agent's model does not get to see the description. A draft, which no agent finds yet, may be evolved."""
    cause = cause_from_files(stage.shown)
    if cause in ("wording", "cut") or not stage.skill.agents:
        return None
    reason = f"{stage.agent} does not show its model the description of {stage.name} ({cause.replace('_', ' ')})."
    cwd = stage.snapshot.home_of(stage.skill, stage.agent)
    return "not_a_wording_problem", reason, remedy(stage.snapshot, stage.skill, cause, stage.agent, cwd)


def nothing_to_fix(runtime: Runtime, stage: Stage, judged: bool) -> Obstacle | None:
    """Until the judge has looked, a mere lead is reason enough to go on."""
    rows = failures(runtime, stage.skill)
    fixable = [row for row in rows if row.agent == stage.agent and is_fixable(row)]
    if any(row.fired or row.state == "confirmed" or not judged for row in fixable):
        return None
    others = [row for row in rows if row.state != "possible" and not is_fixable(row)]
    if causes := Counter(row.cause for row in others if row.cause):
        ((cause, count),) = causes.most_common(1)
        latest = next(row for row in others if row.cause == cause)
        reason = f"It was silent on {counted(count, 'prompt')} for another reason ({cause.replace('_', ' ')})."
        return "not_a_wording_problem", reason, remedy(stage.snapshot, stage.skill, cause, latest.agent, latest.cwd)
    reason = f"{stage.name} has no confirmed miss or false trigger in {stage.agent} that is still to be fixed."
    advice = "To work without history, run `selftune eval generate --synthetic` and give its file to --eval-set."
    return "too_little_evidence", reason, advice
