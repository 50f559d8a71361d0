from fastapi import APIRouter, Response

from selftuned.api.calling import RunJob, job_route
from selftuned.evaluate.grading.baseline import BaselineReport, BaselineRequest, grade_baseline
from selftuned.evaluate.grading.commands import AutoGradeRequest, GradeRequest, grade, grade_auto
from selftuned.evaluate.grading.report import SkillGrades
from selftuned.evaluate.unit_tests.command import (
    GeneratedSuite,
    GenerateSuiteRequest,
    RunSuiteRequest,
    SuiteReport,
    generate_suite,
    run_suite,
)

router = APIRouter(tags=["grading"])


@router.post("/grade", **job_route(SkillGrades))
def post_grade(run: RunJob, request: GradeRequest) -> Response:
    return run(grade, request)


@router.post("/grade/auto", **job_route(SkillGrades))
def post_grade_auto(run: RunJob, request: AutoGradeRequest) -> Response:
    return run(grade_auto, request)


@router.post("/grade/baseline", **job_route(BaselineReport))
def post_grade_baseline(run: RunJob, request: BaselineRequest) -> Response:
    return run(grade_baseline, request)


@router.post("/eval/unit-test", **job_route(SuiteReport))
def post_unit_test(run: RunJob, request: RunSuiteRequest) -> Response:
    return run(run_suite, request)


@router.post("/eval/unit-test/generate", **job_route(GeneratedSuite))
def post_generate_unit_tests(run: RunJob, request: GenerateSuiteRequest) -> Response:
    return run(generate_suite, request)
