"""`improve`: chooses between evolving the description and searching the package."""

import contextlib
from typing import Literal

from pydantic import Field

from selftuned.base.errors import SelftuneError
from selftuned.catalogue.lookup import find_skill
from selftuned.catalogue.snapshot import Skill
from selftuned.evaluate.significance import Attempts, wins_needed
from selftuned.evolve.evolve import EvolveRequest, evolve
from selftuned.evolve.report import EvolveReport
from selftuned.ingest.sync import SyncRequest, sync
from selftuned.package.contents import MANIFEST, read_package
from selftuned.package.frontier import Frontier
from selftuned.package.search import SearchRequest, search
from selftuned.package.search_report import SearchReport
from selftuned.package.suite import PackageChoice
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work

_SURFACES = {"routing": "routing", "body": "body"}


class ImproveRequest(PackageChoice):
    scope: Literal["auto", "description", "routing", "body", "package"] = "auto"
    dry_run: bool = False
    review_required: bool = Field(False, description="Leave a proven change waiting in `proposals`.")
    sync_first: bool = False
    candidates: int | None = Field(None, ge=1, le=8)
    validation_mode: Literal["auto", "replay", "judge"] = "auto"
    max_calls: int | None = Field(None, ge=1)


def improve(work: Work, request: ImproveRequest) -> EvolveReport | SearchReport:
    if request.sync_first:
        sync(work, SyncRequest())
    skill = find_skill(work.runtime, request)
    is_package = Frontier(work.runtime, skill.id).size() > 0 or (skill.real_path.parent / MANIFEST).is_file()
    options = request.model_dump(exclude={"scope", "sync_first"}, exclude_none=True)
    if request.scope == "description" or (request.scope == "auto" and not is_package):
        if request.tests:
            message = "--tests has no part in evolving a description."
            raise SelftuneError("INVALID_FLAG", message, "Add --scope package, or leave it out.")
        return evolve(work, EvolveRequest(**options))
    if "candidates" in options:
        options["max_candidates"] = options.pop("candidates")
    options |= {"surface": _SURFACES.get(request.scope, "both"), "apply_winner": True}
    return search(work, SearchRequest(**options))


def awaits_search(runtime: Runtime, skill: Skill) -> bool:
    """Whether the package, as it is now, was measured to have room for a provable gain, and has had no search."""
    frontier = Frontier(runtime, skill.id)
    with contextlib.suppress(SelftuneError):
        if frontier.size():
            package = read_package(skill)
            version = frontier.get(package.fingerprint(package.content))
            if version and (seen := version.evaluation) and not frontier.was_searched(version.candidate_id):
                wrong = max(it.failed for it in (seen.triggers, seen.silences, seen.outcomes))
                return wrong >= wins_needed(Attempts(runtime, skill.id).level())
    return False
