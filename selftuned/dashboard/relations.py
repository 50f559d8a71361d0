"""How skills get on with each other: the chains that they form, and the pairs that compete or clash."""

from selftuned.dashboard.asking import Page, PageRequest, page_of
from selftuned.package.workflows.composability import Pair, compare_skills
from selftuned.package.workflows.discovery import Discovery, Workflow, WorkflowsRequest
from selftuned.runtime.context import Runtime

SESSIONS_READ = 1000  # the latest ones, so that these pages do not slow as history grows


class WorkflowPage(Page[Workflow]):
    """Each row lists only its latest session."""

    sessions: int


class RivalPage(Page[Pair]):
    sessions: int


def page_workflows(runtime: Runtime, request: PageRequest) -> WorkflowPage:
    discovery = Discovery(runtime, WorkflowsRequest(window=SESSIONS_READ))
    page = page_of([chain for chain in discovery.ranked if request.matches(" ".join(chain))], request)
    rows = [it.model_copy(update={"session_ids": it.session_ids[-1:]}) for it in discovery.describe(page["rows"])]
    return WorkflowPage(**page | {"rows": rows}, sessions=discovery.sessions)


def page_rivals(runtime: Runtime, request: PageRequest) -> RivalPage:
    report = compare_skills(runtime, SESSIONS_READ)
    rivals = [pair for pair in report.pairs if pair.competes or pair.conflict_detected]
    found = [pair for pair in rivals if request.matches(f"{pair.skill_a} {pair.skill_b}")]
    return RivalPage(**page_of(found, request), sessions=report.total_sessions_analyzed)
