"""`selftune why`: which skills a prompt matches, and whether each agent would show them to its model."""

from typing import Literal

from pydantic import Field

from selftuned.base.secrets import mask_secrets
from selftuned.base.views import Request, View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.detect.examine import is_behind
from selftuned.detect.matcher.types import SHORTLIST, SUSPECT
from selftuned.detect.offers import Offers
from selftuned.detect.ranking import Ranker
from selftuned.detect.remarks import read_correction
from selftuned.detect.taxonomy import PromptType, classify
from selftuned.detect.turns import Role, role_of
from selftuned.reports.skills import Visibility, visibility
from selftuned.runtime.context import Runtime

_SHOWN = 5


class WhyRequest(Request):
    prompt: str = Field(min_length=1, max_length=1_000_000)
    cwd: str = Field("", description="The folder that the session would be in.")


class Candidate(View):
    skill: str
    path: str
    score: float
    strength: Literal["strong", "weak", "none"] = Field(description="Silence on a strong match is a suspected miss.")
    type: PromptType
    agents: list[Visibility]


class Explanation(View):
    role: Role = Field(description="Only a request can be a miss.")
    matches: list[Candidate]
    behind: bool


def why(runtime: Runtime, request: WhyRequest) -> Explanation:
    snapshot, prompt = runtime.part(Catalogue).refresh(request.cwd), mask_secrets(request.prompt)
    behind = is_behind(runtime, snapshot)
    ranker = runtime.part(Ranker)
    ranked = ranker.rank(snapshot, [prompt], [None], ranker.learn(snapshot), _SHOWN)[0] if snapshot.skills else []
    matches: list[Candidate] = []
    for match in ranked:
        if (skill := snapshot.skills.get(match.skill_id)) and (match.score >= SHORTLIST or not matches):
            matches.append(
                Candidate(
                    skill=skill.name,
                    path=str(skill.path),
                    score=match.score,
                    strength="strong" if match.score >= SUSPECT else "weak" if match.score >= SHORTLIST else "none",
                    type=classify(prompt, skill.name, needed=match.score >= SUSPECT),
                    agents=[visibility(snapshot, skill, agent, request.cwd) for agent in snapshot.agents],
                )
            )
    role = role_of(prompt, read_correction(prompt, Offers(snapshot).names("", "")), typed=False)
    return Explanation(role=role, matches=matches, behind=behind)
