"""Grades turns, pays only for what is new, and stores the scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import insert, select

from selftuned.catalogue.snapshot import Skill
from selftuned.detect.examine import catch_up
from selftuned.evaluate.grading.checks import TIERS, Check, Tier, Verdict, free_verdicts, open_checks, tier_score
from selftuned.evaluate.grading.judging import BATCH, judge_turns
from selftuned.evaluate.grading.turns import Turn, read_turns
from selftuned.models.calls import Models
from selftuned.runtime.work import Work
from selftuned.store.queries import among
from selftuned.store.tables.grades import grades
from selftuned.store.tables.timeline import prompts

RECENT = 20


@dataclass
class Grade:
    turn: Turn
    verdicts: list[Verdict]
    unanswered: list[Check]
    stored: list[Verdict] | None = field(repr=False)

    def score(self, tier: Tier) -> float | None:
        """Free checks alone cannot pass a tier that is still waiting for the model."""
        return None if any(check.tier == tier for check in self.unanswered) else tier_score(self.verdicts, tier)

    @property
    def kept(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.tier in TIERS]


def grade_recent(work: Work, skill: Skill, limit: int = RECENT) -> int:
    """Bring the grades of its latest uses up to date, as far as the budget goes. Returns how many it stored."""
    catch_up(work)
    return grade_turns(work, skill, read_turns(work.runtime, skill.id, limit))[1]


def grade_turns(
    work: Work, skill: Skill, turns: Sequence[Turn], expectations: Sequence[str] = ()
) -> tuple[list[Grade], int]:
    """Each turn's grade, and how many were stored. `expectations` are the user's own checks, and move no tier."""
    models = work.part(Models)
    reachable = {agent: models.can_ask(agent) for agent in {turn.agent for turn in turns}}
    mine = (grades.c.skill_id == skill.id) & among(grades.c.prompt_id, [turn.prompt_id for turn in turns])
    with work.runtime.db.read() as connection:
        rows = connection.execute(select(*grades.c["prompt_id", "stamp", "verdicts"]).where(mine))
        stored = {(row.prompt_id, row.stamp): [Verdict(**it) for it in row.verdicts] for row in rows}
    found = [
        _begin(turn, skill, stored.get((turn.prompt_id, turn.stamp)), expectations, reachable[turn.agent])
        for turn in turns
    ]
    due = [grade for grade in found if grade.unanswered or grade.kept != grade.stored]
    batches = []
    for agent in sorted(reachable):
        theirs = [grade for grade in due if grade.turn.agent == agent]
        batches += [theirs[start : start + BATCH] for start in range(0, len(theirs), BATCH)]
    paid = [batch for batch in batches if any(grade.unanswered for grade in batch)]
    free = [batch for batch in batches if not any(grade.unanswered for grade in batch)]
    counts = [_complete(work, skill, batch) for batch in free]
    affordable = paid[: max(0, models.calls_left())]
    answered = models.each(f"Grading {skill.name}", lambda batch: _complete(work, skill, batch), affordable)
    return found, sum(counts) + sum(filter(None, answered))


def _begin(turn: Turn, skill: Skill, stored: list[Verdict] | None, expectations: Sequence[str], ask: bool) -> Grade:
    verdicts = free_verdicts(turn, skill.name)
    if not ask:  # a complaint can only fail, so by itself it would put every skill's quality at zero
        return Grade(turn, [verdict for verdict in verdicts if verdict.tier != "quality"], [], stored)
    checks = open_checks(turn, verdicts)
    earlier = {verdict.text: verdict for verdict in stored or [] if verdict.source == "llm"}
    verdicts += [earlier[check.text] for check in checks if check.text in earlier]
    unanswered = [check for check in checks if check.text not in earlier]
    return Grade(turn, verdicts, unanswered + [Check("expectation", text) for text in expectations], stored)


def _complete(work: Work, skill: Skill, batch: list[Grade]) -> int:
    """A batch is stored whole or not at all: the turns that need no model are mostly the failures."""
    if asked := [(grade.turn, grade.unanswered) for grade in batch if grade.unanswered]:
        answers = judge_turns(work.part(Models), skill, asked)
        for grade in batch:
            grade.verdicts += answers.get(grade.turn.prompt_id, [])
            answered = {Check(verdict.tier, verdict.text) for verdict in grade.verdicts}
            grade.unanswered = [check for check in grade.unanswered if check not in answered]
    rows = {
        grade.turn.prompt_id: {"skill_id": skill.id, "prompt_id": grade.turn.prompt_id, "at": grade.turn.at}
        | {"stamp": grade.turn.stamp, "verdicts": [verdict.model_dump() for verdict in grade.kept]}
        | {tier: grade.score(tier) for tier in TIERS}
        for grade in batch
        if grade.kept != grade.stored
    }
    with work.runtime.db.write() as connection:
        remembered = connection.scalars(select(prompts.c.id).where(among(prompts.c.id, rows))).all()
        for prompt_id in remembered:  # the user may have had some forgotten meanwhile
            connection.execute(insert(grades).prefix_with("OR REPLACE"), rows[prompt_id])
    return len(remembered)
