"""Has the judge settle the matcher's shortlist and the unchecked triggers, together and blind to which is which."""

from collections import defaultdict

from sqlalchemy import text, update

from selftuned.agents.failures import ModelError
from selftuned.base.clock import DAY
from selftuned.base.views import View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.snapshot import Skill
from selftuned.detect.backlog import note_teaching
from selftuned.detect.evidence import EVIDENCE, Evidence, read_evidence
from selftuned.detect.examine import Examiner, catch_up
from selftuned.detect.judge import BATCH, judge_cases
from selftuned.models.calls import Models
from selftuned.runtime.work import Work
from selftuned.store.queries import among
from selftuned.store.tables.detection import AWAITS_JUDGE, findings

MAX_CALLS = 20
_WINDOW = 90 * DAY
_MOST_WAITING = 5000


class Confirmation(View):
    confirmed: int = 0
    dismissed: int = 0
    true_triggers: int = 0
    false_triggers: int = 0
    not_measured: int = 0
    waiting: int = 0  # beyond this run's calls, or typed into an agent that no model may answer for
    calls: int = 0
    problem: str | None = None


def confirm(
    work: Work, skill: Skill | None = None, max_calls: int = MAX_CALLS, since: float | None = None, fewest: int = 1
) -> Confirmation:
    """The newest go first. With under `fewest` waiting it spends nothing, so that a loop can let a batch fill.

    It keeps within what the job has left. Reserving calls, and stating the estimate, is the caller's part.
    """
    runtime, models = work.runtime, work.part(Models)
    catch_up(work)
    skills = {skill.id: skill} if skill else runtime.part(Catalogue).latest.skills
    recent = findings.c.at >= (runtime.now() - _WINDOW if since is None else since)
    query = EVIDENCE.where(text(AWAITS_JUDGE), recent, among(findings.c.skill_id, skills))
    waiting = read_evidence(runtime, query.limit(_MOST_WAITING))
    report, calls_before = Confirmation(waiting=len(waiting)), models.calls
    reachable = {agent for agent in {row.agent for row in waiting} if agent in runtime.agents and models.can_ask(agent)}
    if waiting and not reachable:
        report.problem = "No model is within reach for these prompts."
    askable = [row for row in waiting if row.agent in reachable]
    if len(askable) < max(fewest, 1):
        return report
    try:
        for agent, rows in _fit(askable, min(max_calls, models.calls_left())).items():
            _store(work, rows, judge_cases(work, agent, [(skills[it.skill_id], it.text) for it in rows]), report)
    except ModelError as error:
        if report.waiting == len(waiting):
            raise
        report.problem = f"{error.message} {error.suggestion}"
    if report.not_measured and models.last_failure and not report.problem:
        report.problem = f"{models.last_failure.message} {models.last_failure.suggestion}"
    report.calls = models.calls - calls_before
    return report


def _fit(rows: list[Evidence], calls: int) -> dict[str, list[Evidence]]:
    """By agent, as many of the first rows as the calls can hold."""
    chosen: dict[str, list[Evidence]] = defaultdict(list)
    cases: dict[str, set[tuple[int, str]]] = defaultdict(set)
    for row in rows:
        case, taken = (row.skill_id, row.text), cases[row.agent]
        if case not in taken and len(taken) % BATCH == 0:
            if calls < 1:
                continue
            calls -= 1
        taken.add(case)
        chosen[row.agent].append(row)
    return chosen


def _store(work: Work, rows: list[Evidence], verdicts: list[bool | None], report: Confirmation) -> None:
    with work.runtime.db.write() as connection:
        for row, needed in zip(rows, verdicts, strict=True):
            report.waiting -= 1
            if needed is None:
                report.not_measured += 1
                continue
            this = (findings.c.prompt_id == row.prompt_id) & (findings.c.skill_id == row.skill_id)
            connection.execute(update(findings).where(this).values(judge=needed))
            report.true_triggers += row.fired and needed
            report.false_triggers += row.fired and not needed
            report.confirmed += not row.fired and needed
            report.dismissed += not row.fired and not needed
        if any(needed is not None for needed in verdicts):
            note_teaching(connection)
    work.runtime.part(Examiner).wake()
