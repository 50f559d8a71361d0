from fastapi import APIRouter

from selftuned.api.calling import CurrentRuntime
from selftuned.catalogue.lookup import SkillChoice
from selftuned.loop.guards import Review, review

router = APIRouter(tags=["guards"])


@router.post("/review")
def post_review(runtime: CurrentRuntime, choice: SkillChoice) -> Review:
    return review(runtime, choice)
