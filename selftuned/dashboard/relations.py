"""How skills get on with each other: the chains that they form, and the pairs that compete or clash."""

import threading

from selftuned.catalogue.catalogue import Catalogue
from selftuned.dashboard.asking import Page, PageRequest, page_of
from selftuned.detect.examine import Examiner
from selftuned.package.workflows.composability import ComposabilityReport, Pair, compare_skills
from selftuned.package.workflows.discovery import Discovery, Workflow, WorkflowsRequest
from selftuned.runtime.context import Runtime

SESSIONS_READ = 1000  # the latest ones, so that these pages do not slow as history grows
_FRESH_SECONDS = 60


class WorkflowPage(Page[Workflow]):
    """Each row lists only its latest session."""

    sessions: int


class RivalPage(Page[Pair]):
    sessions: int


class _Comparison:
    """Comparing skills trains a matcher, which is too much to repeat for each live update or typed letter."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Lock()
        self._report: ComposabilityReport | None = None
        self._outdated = False
        runtime.part(Examiner).examined.listeners.append(self._outdate)
        runtime.history_forgotten.listeners.append(self._forget)

    def latest(self) -> ComposabilityReport:
        with self._lock:
            if self._report is None or (self._outdated and not self._is_fresh(self._report)):
                self._outdated = False
                self._runtime.part(Catalogue).refresh()
                self._report = compare_skills(self._runtime, SESSIONS_READ)
            return self._report

    def _is_fresh(self, report: ComposabilityReport) -> bool:
        return bool(report.pairs) and self._runtime.now() - report.generated_at.timestamp() < _FRESH_SECONDS

    def _outdate(self) -> None:
        self._outdated = True

    def _forget(self) -> None:
        with self._lock:
            self._report = None


def page_workflows(runtime: Runtime, request: PageRequest) -> WorkflowPage:
    discovery = Discovery(runtime, WorkflowsRequest(window=SESSIONS_READ))
    page = page_of([chain for chain in discovery.ranked if request.matches(" ".join(chain))], request)
    rows = [it.model_copy(update={"session_ids": it.session_ids[-1:]}) for it in discovery.describe(page["rows"])]
    return WorkflowPage(**page | {"rows": rows}, sessions=discovery.sessions)


def page_rivals(runtime: Runtime, request: PageRequest) -> RivalPage:
    report = runtime.part(_Comparison).latest()
    rivals = [pair for pair in report.pairs if pair.competes or pair.conflict_detected]
    found = [pair for pair in rivals if request.matches(f"{pair.skill_a} {pair.skill_b}")]
    return RivalPage(**page_of(found, request), sessions=report.total_sessions_analyzed)
