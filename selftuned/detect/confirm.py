"""Has the judge settle the matcher's shortlist and the unchecked triggers, together and blind to which is which."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sqlalchemy import Select, and_, or_, text, update

from selftuned.agents.failures import ModelError
from selftuned.base.clock import DAY, HOUR
from selftuned.base.views import View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.snapshot import Skill
from selftuned.detect.backlog import note_teaching
from selftuned.detect.evidence import EVIDENCE, Evidence, read_evidence
from selftuned.detect.examine import Examiner, catch_up
from selftuned.detect.judge import BATCH, Case, judge_batch
from selftuned.detect.matcher.types import PLAUSIBLE
from selftuned.models.calls import FAILURES_IN_A_ROW, Models
from selftuned.runtime.work import Work
from selftuned.store.queries import among
from selftuned.store.tables.detection import AWAITS_JUDGE, findings
from selftuned.store.tables.timeline import prompts

MAX_CALLS = 20
MOST_TRIES = 4  # for one prompt, the last of them alone
_WINDOW = 90 * DAY
_MOST_WAITING = 5000
_AT_ONCE = FAILURES_IN_A_ROW - 1
_PATIENCE = 12 * HOUR
# A correction names the skill and not the prompt. The verdict says only whether the matcher may learn from this one.
_GUESSED = and_(
    findings.c.basis == "correction", findings.c.loaded == "", findings.c.judge.is_(None), findings.c.score < PLAUSIBLE
)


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
    work: Work,
    skill: Skill | None = None,
    max_calls: int = MAX_CALLS,
    since: float | None = None,
    fewest: int = 1,
    agent: str | None = None,
) -> Confirmation:
    """The newest go first. With under `fewest` waiting, all of them fresh, it spends nothing, so that a batch can fill.

    It keeps within what the job has left. Reserving calls, and stating the estimate, is the caller's part.
    """
    runtime, models = work.runtime, work.part(Models)
    catch_up(work)
    skills = {skill.id: skill} if skill else runtime.part(Catalogue).latest.skills
    recent = findings.c.at >= (runtime.now() - _WINDOW if since is None else since)
    query = EVIDENCE.where(or_(text(f"({AWAITS_JUDGE})"), _GUESSED), recent, among(findings.c.skill_id, skills))
    if agent:  # the concatenation keeps SQLite from starting at every prompt that the agent ever had
        query = query.where(prompts.c.agent.concat("") == agent)
    waiting = read_evidence(runtime, query.where(findings.c.unanswered < MOST_TRIES).limit(_MOST_WAITING))
    hearing = _Hearing(work, skills, len(waiting), min(max_calls, models.calls_left()))
    hearing.agents = {it for it in {row.agent for row in waiting} if it in runtime.agents and models.can_ask(it)}
    if waiting and not hearing.agents:
        hearing.report.problem = "No model is within reach for these prompts."
    askable = [row for row in waiting if row.agent in hearing.agents]
    if len(askable) >= fewest or any(row.at < runtime.now() - _PATIENCE for row in askable):
        hearing.hold(query)
    return hearing.report


@dataclass
class _Batch:
    agent: str
    tries: int  # so far
    rows: dict[Case, list[Evidence]] = field(default_factory=dict)


class _Hearing:
    """One prompt can make a model refuse its whole batch. So what got no verdict goes again, apart and in quarters."""

    def __init__(self, work: Work, skills: Mapping[int, Skill], waiting: int, calls: int) -> None:
        self._work, self._skills, self._models = work, skills, work.part(Models)
        self._calls_before, self._most_calls = self._models.calls, calls
        self._answering: set[str] = set()
        self._unmeasured: set[tuple[int, int]] = set()
        self._refusal: ModelError | None = None
        self.agents: set[str] = set()  # whose model is still worth asking
        self.report = Confirmation(waiting=waiting)

    def hold(self, query: Select[Any]) -> None:
        report, waiting = self.report, self.report.waiting
        for tries in range(MOST_TRIES):
            due = query.where(findings.c.unanswered == tries).limit(_MOST_WAITING)
            batches = self._batches(read_evidence(self._work.runtime, due), tries)
            for agent in dict.fromkeys(batch.agent for batch in batches):
                its_own = [batch for batch in batches if batch.agent == agent]
                for start in range(0, len(its_own), _AT_ONCE):
                    self._hear(agent, its_own[start : start + _AT_ONCE][: self._calls_left()])
        if self._refusal and report.waiting == waiting:
            raise self._refusal
        report.not_measured = len(self._unmeasured)
        report.waiting = max(0, report.waiting - report.not_measured)
        report.calls = self._models.calls - self._calls_before
        if problem := self._refusal or (self._models.last_failure if report.not_measured else None):
            report.problem = f"{problem.message} {problem.suggestion}"

    def _batches(self, rows: list[Evidence], tries: int) -> list[_Batch]:
        batches: list[_Batch] = []
        latest: dict[str, _Batch] = {}
        for row in (row for row in rows if row.agent in self.agents):
            case, batch = (self._skills[row.skill_id], row.text), latest.get(row.agent)
            if batch is None or (case not in batch.rows and len(batch.rows) >= max(1, BATCH // 4**tries)):
                batch = latest[row.agent] = _Batch(row.agent, tries)
                batches.append(batch)
            batch.rows.setdefault(case, []).append(row)
        return batches[: self._calls_left()]

    def _hear(self, agent: str, batches: list[_Batch]) -> None:
        """Trouble with one agent's model keeps no other's prompts waiting."""

        def ask(batch: _Batch) -> dict[Case, bool | None]:
            return judge_batch(self._work, agent, batch.rows, batch.tries)

        if not batches or agent not in self.agents:
            return
        self._models.start_afresh()
        try:
            answers = self._models.each("Asking the judge", ask, batches)
            if any(answer is not None for answer in answers) or self._is_answering(agent):
                self._answering.add(agent)
            else:
                self.agents.discard(agent)
        except ModelError as error:
            self._refusal = error
            self.agents.discard(agent)
            return
        for batch, verdicts in zip(batches, answers, strict=True):
            self._store(batch, verdicts or {})

    def _is_answering(self, agent: str) -> bool:
        """A harmless case tells a model that is down from prompts that it will not take."""
        if agent in self._answering or not self._calls_left():
            return agent in self._answering
        control = [(replace(next(iter(self._skills.values())), body=""), "Hello.")]
        afresh = partial(judge_batch, self._work, agent, sample=int(self._work.runtime.now()))
        return any(self._models.each("Asking the judge", afresh, [control]))

    def _store(self, batch: _Batch, verdicts: dict[Case, bool | None]) -> None:
        with self._work.runtime.db.write() as connection:
            for case, row in ((case, row) for case, rows in batch.rows.items() for row in rows):
                this = update(findings).where(
                    findings.c.prompt_id == row.prompt_id, findings.c.skill_id == row.skill_id
                )
                if case not in verdicts:
                    self._unmeasured.add((row.prompt_id, row.skill_id))
                    connection.execute(this.values(unanswered=batch.tries + (batch.agent in self._answering)))
                    continue
                # Where the prompt alone does not say, the agent knew better: it saw the conversation.
                needed = row.fired if (said := verdicts[case]) is None else said
                connection.execute(this.values(judge=needed))
                self._count(row, needed)
            if verdicts:
                note_teaching(connection)
        self._work.runtime.part(Examiner).wake()

    def _count(self, row: Evidence, needed: bool) -> None:
        report = self.report
        self._unmeasured.discard((row.prompt_id, row.skill_id))
        report.waiting -= 1
        if row.basis != "correction":
            report.true_triggers += row.fired and needed
            report.false_triggers += row.fired and not needed
            report.confirmed += not row.fired and needed
            report.dismissed += not row.fired and not needed

    def _calls_left(self) -> int:
        return max(0, self._most_calls - (self._models.calls - self._calls_before))
