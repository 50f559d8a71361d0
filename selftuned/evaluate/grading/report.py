"""What `grade` and `grade auto` answer."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from statistics import fmean, pstdev

from pydantic import Field

from selftuned.base.views import View
from selftuned.evaluate.grading.checks import TIERS, Tier, Verdict
from selftuned.evaluate.grading.grader import Grade


class Expectation(Verdict):
    prompt_id: int | None


class Summary(View):
    passed: int
    failed: int
    total: int = Field(description="What was not measured is left out.")
    pass_rate: float | None
    mean_score: float | None
    score_std_dev: float | None

    @classmethod
    def of(cls, scores: Sequence[float | None]) -> "Summary":
        known = [score for score in scores if score is not None]
        passed = known.count(1)
        return cls(
            passed=passed,
            failed=len(known) - passed,
            total=len(known),
            pass_rate=passed / len(known) if known else None,
            mean_score=fmean(known) if known else None,
            score_std_dev=pstdev(known) if known else None,
        )


class GradedUse(View):
    session_id: str
    prompt_id: int
    at: datetime
    trigger: float | None
    process: float | None
    quality: float | None
    record: dict[str, str] = Field(description="The evidence that the verdicts rest on.")


class Metrics(View):
    tool_calls: dict[str, int]
    total_tool_calls: int
    errors_encountered: int


class SkillGrades(View):
    skill_name: str
    session_id: str | None = Field(description="The session, if there is only one.")
    graded_at: datetime
    tiers: dict[Tier, Summary] = Field(description="Over the uses. In one session, confirmed misses count too.")
    summary: Summary = Field(description="Over the verdicts.")
    expectations: list[Expectation]
    uses: list[GradedUse]
    execution_metrics: Metrics
    warnings: list[str]
    llm_calls: int

    @classmethod
    def of(
        cls, name: str, graded: Sequence[Grade], misses: Sequence[Expectation], now: float, calls: int
    ) -> "SkillGrades":
        uses, verdicts = [], list(misses)
        for grade in graded:
            turn, scores = grade.turn, {tier: grade.score(tier) for tier in TIERS}
            uses.append(
                GradedUse(session_id=turn.session, prompt_id=turn.prompt_id, at=turn.at, record=turn.record, **scores)
            )
            waiting = [
                check.verdict(None, "Not measured: the model gave no answer.", "llm") for check in grade.unanswered
            ]
            verdicts += [Expectation(prompt_id=turn.prompt_id, **dict(it)) for it in [*grade.verdicts, *waiting]]
        tiers = {
            tier: Summary.of(
                [*(grade.score(tier) for grade in graded), *(it.score for it in misses if it.tier == tier)]
            )
            for tier in TIERS
        }
        tools: Counter[str] = sum((Counter(grade.turn.tools) for grade in graded), Counter())
        errors, sessions = sum(grade.turn.errors for grade in graded), {use.session_id for use in uses}
        return cls(
            skill_name=name,
            session_id=sessions.pop() if len(sessions) == 1 else None,
            graded_at=now,
            tiers=tiers,
            summary=Summary.of([verdict.score for verdict in verdicts]),
            expectations=verdicts,
            uses=uses,
            execution_metrics=Metrics(tool_calls=tools, total_tool_calls=tools.total(), errors_encountered=errors),
            warnings=[],
            llm_calls=calls,
        )
