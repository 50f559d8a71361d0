"""`verify`: is the package ready, and does it measure up?"""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from selftuned.base.views import View
from selftuned.catalogue.lookup import find_skill
from selftuned.catalogue.snapshot import Skill
from selftuned.evaluate.routing import choose_mode
from selftuned.evaluate.unit_tests.running import UnitTestResult, calls_for, run_tests
from selftuned.models.calls import Models
from selftuned.package.contents import Package, read_package
from selftuned.package.evaluator import Evaluation, Evaluator, Rate
from selftuned.package.frontier import Candidate, Frontier
from selftuned.package.plan import SIZES
from selftuned.package.readiness import Check, check_readiness
from selftuned.package.suite import PackageChoice, Sources, build_suite
from selftuned.runtime.claims import Claims
from selftuned.runtime.work import Work

_MOST_NAMED = 5


class VerifyRequest(PackageChoice):
    readiness_only: bool = Field(False, description="Stop before anything is measured, so no model is needed.")
    min_pass_rate: float = Field(0.8, ge=0, le=1, description="For firing when it should, and for staying silent.")
    validation_mode: Literal["auto", "replay", "judge"] = "auto"


class VerifyReport(View):
    skill_name: str
    skill_path: str
    is_draft: bool
    fingerprint: str
    verdict: Literal["passed", "ready", "not_ready", "failed", "not_measured"]
    verified: bool = Field(description="It passed all that was asked.")
    problems: list[str]
    checks: list[Check]
    package_evaluation: Evaluation | None = None
    unit_tests: Rate | None = None
    llm_calls: int = 0


def verify(work: Work, request: VerifyRequest) -> VerifyReport:
    skill = find_skill(work.runtime, request)
    with work.runtime.part(Claims).hold(work, skill.name, skill.real_path):
        return verify_package(work, request, skill, read_package(skill))


def verify_package(work: Work, request: VerifyRequest, skill: Skill, package: Package) -> VerifyReport:
    checks = check_readiness(skill, package)
    problems = [check.message for check in checks if check.status == "fail"]
    report = VerifyReport(
        skill_name=skill.name,
        skill_path=str(skill.path),
        is_draft=not skill.agents,
        fingerprint=package.fingerprint(package.content),
        verdict="not_ready" if problems else "ready",
        verified=not problems,
        problems=problems,
        checks=checks,
    )
    if not problems and not request.readiness_only:
        _measure(work, request, skill, package.content, report)
    return report


def _measure(work: Work, request: VerifyRequest, skill: Skill, content: bytes, report: VerifyReport) -> None:
    """At the size of a default search, so that each recalls the other's answers."""
    models, sources = work.part(Models), Sources.read(work, skill, request)
    mode, can_run = choose_mode(work, sources.stage, request.validation_mode), models.can_replay(sources.stage.agent)
    size = next(size for size in SIZES if size.mode == mode)
    models.reserve(size.calls_to_evaluate() + calls_for(sources.tests, can_run), at_least=1)
    seen = Evaluator(work, sources.stage, build_suite(work, sources, size), content).evaluate(content)
    results = [it for it in run_tests(work, sources.stage, content, sources.tests, can_run) if it.status != "skipped"]
    report.package_evaluation, report.llm_calls = seen, models.calls
    report.unit_tests = Rate.of(it.overall_passed for it in results)
    report.problems = _shortfalls(seen, results, request.min_pass_rate)
    report.verdict = "failed" if report.problems else "passed"
    is_routed = all(it.measured and it.is_mostly_measured for it in (seen.triggers, seen.silences))
    if is_routed:
        version = Candidate(candidate_id=report.fingerprint, content=content, evaluation=seen)
        Frontier(work.runtime, skill.id).note_evaluation(version)
    if not report.problems and not (is_routed and report.unit_tests.measured == report.unit_tests.total):
        failure = models.last_failure
        report.verdict = "not_measured"
        report.problems = [f"{failure.message} {failure.suggestion}" if failure else "Too few prompts got an answer."]
    report.verified = report.verdict == "passed"


def _shortfalls(seen: Evaluation, results: Sequence[UnitTestResult], least: float) -> list[str]:
    rates = {"fires on": ("need it", seen.triggers), "stays silent on": ("do not need it", seen.silences)}
    problems = [
        f"It {verb} {it.passed} of {it.measured} prompts that {kind}, which is under {least:.0%}."
        for verb, (kind, it) in rates.items()
        if it.is_mostly_measured and it.passed < least * it.measured
    ]
    if failed := [it.test_id for it in results if it.status == "failed"]:
        more = ", …" if failed[_MOST_NAMED:] else "."
        problems.append(f"It fails {len(failed)} of {len(results)} unit tests: {', '.join(failed[:_MOST_NAMED])}{more}")
    return problems + (["Tasks come out worse with it than with no skill."] if seen.lift_verdict == "harms" else [])
