from fastapi import APIRouter, Response

from selftuned.api.calling import RunJob, job_route
from selftuned.evaluate.generate import Generated, GenerateRequest, generate_eval_set
from selftuned.evolve.evolve import EvolveRequest, evolve
from selftuned.evolve.report import EvolveReport

router = APIRouter(tags=["evolve"])


@router.post("/evolve", **job_route(EvolveReport))
def post_evolve(run: RunJob, request: EvolveRequest) -> Response:
    return run(evolve, request)


@router.post("/eval/generate", **job_route(Generated))
def post_eval_generate(run: RunJob, request: GenerateRequest) -> Response:
    return run(generate_eval_set, request)
