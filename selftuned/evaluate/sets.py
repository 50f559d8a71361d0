"""Builds a skill's eval set from the history of one agent, since a prompt goes only to the agent it was typed into."""

import re
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import func, select

from selftuned.base.clock import DAY
from selftuned.base.errors import SelftuneError
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.snapshot import Skill
from selftuned.detect import evidence
from selftuned.detect.diagnosis import REWRITABLE
from selftuned.detect.evidence import Asked, Evidence
from selftuned.detect.judge import BATCH, judge_need
from selftuned.detect.taxonomy import classify
from selftuned.evaluate.cases import MAX_PROMPT_CHARACTERS, POSITIVE_ORIGINS, Case, EvalSet, Origin
from selftuned.evaluate.split import split
from selftuned.evaluate.stage import Stage
from selftuned.evaluate.synthetic import MOST_CALLS, invent_cases
from selftuned.models.calls import Models
from selftuned.runtime.context import Runtime
from selftuned.runtime.work import Work
from selftuned.store.queries import among
from selftuned.store.tables.detection import findings
from selftuned.store.tables.releases import proposals

CONFIRM_CALLS = 2
BUILD_CALLS = 1 + MOST_CALLS
WINDOW = 180 * DAY
_ENOUGH_NEGATIVES = 30
_NEAR_MISSES = 60
_ORDINARY = 300
_SIBLING_PROMPTS_LOOKED_AT = 1000


def choose_stage(work: Work, skill: Skill, agent: str | None, given: Sequence[Case] = ()) -> Stage:
    """Unless one is named, or the `given` cases were typed into one: the agent with the most misses to be fixed."""
    runtime, models = work.runtime, work.part(Models)
    snapshot = runtime.part(Catalogue).latest
    typed_into = sorted({case.agent for case in given if case.agent})
    if agent or typed_into:
        name = runtime.agent(agent or typed_into[0]).name
        if other := next((it for it in typed_into if it != name), None):
            message = f"The eval set holds prompts that were typed into {other}, and they would go to {name}."
            remedy = f"Run `selftune eval generate --agent {name}`, or allow it by removing those entries' `agent`."
            raise SelftuneError("INVALID_EVAL_SET", message, remedy)
        return Stage(snapshot, skill, name)
    rows = failures(runtime, skill)
    fixable, others = Counter(row.agent for row in rows if is_fixable(row)), Counter(row.agent for row in rows)
    sure = Counter(row.agent for row in rows if is_fixable(row) and row.basis != "matcher")
    likely = Counter(row.agent for row in rows if is_fixable(row) and row.state == "suspected")
    others.update(row.agent for row in evidence.needs(runtime, skill, runtime.now() - WINDOW) if row.fired)

    def rank(stage: Stage) -> tuple[int, ...]:
        name = stage.agent
        is_read = stage.shown is None or bool(stage.shown.text)
        misses = sure[name], likely[name], fixable[name], others[name]
        return is_read and fixable[name] > 0, models.can_ask(name), *misses, models.can_replay(name)

    stages = [Stage(snapshot, skill, name) for name in skill.agents or snapshot.agents]
    if not stages:
        raise SelftuneError(
            "AGENT_NOT_FOUND", "No coding agent was found.", "Name the one to measure for with --agent."
        )
    return max(stages, key=rank)


def failures(runtime: Runtime, skill: Skill) -> list[Evidence]:
    """Misses, however unsure, and false triggers. Those that a proven change has since answered are left out."""
    proven = proposals.c.skill_id == skill.id, proposals.c.state == "deployed", proposals.c.origin != "user"
    with runtime.db.read() as connection:
        deployed_at = connection.scalar(select(func.max(proposals.c.deployed_at)).where(*proven))
    since = max(deployed_at or 0, runtime.now() - WINDOW)
    unloaded = evidence.EVIDENCE.where(findings.c.skill_id == skill.id, findings.c.at >= since, findings.c.loaded == "")
    rows = evidence.false_triggers(runtime, skill, since)
    for states in (["confirmed"], ["suspected", "possible"]):
        rows += evidence.read_evidence(runtime, unloaded.where(findings.c.state.in_(states)).limit(evidence.LIMIT))
    return rows


def is_fixable(row: Evidence) -> bool:
    return row.fired or row.cause in REWRITABLE


def real_cases(runtime: Runtime, stage: Stage) -> list[Case]:
    """Oldest first within each origin, so that new history displaces as little as it can."""
    skill, since = stage.skill, runtime.now() - WINDOW
    cases: list[Case] = []
    seen: set[int] = set()

    def add(rows: Sequence[Asked], origin: Origin, most: int = evidence.LIMIT) -> None:
        needed = origin in POSITIVE_ORIGINS
        fresh = [row for row in rows if row.agent == stage.agent and row.prompt_id not in seen][:most]
        for row in sorted(fresh, key=lambda row: (row.at, row.prompt_id)):
            seen.add(row.prompt_id)
            text = row.text[:MAX_PROMPT_CHARACTERS]
            owner = stage.rivals[row.skill_id].view.name if isinstance(row, Evidence) and origin == "sibling" else ""
            cases.append(Case(text, needed, classify(text, stage.name, needed), origin, None, row.at, owner, row.agent))

    open_failures = [row for row in failures(runtime, skill) if is_fixable(row)]
    add([row for row in open_failures if row.state == "confirmed"], "miss")
    add([row for row in open_failures if row.fired], "false_trigger")
    needs = evidence.needs(runtime, skill, since, assisted=True)
    add([row for row in needs if row.fired], "trigger")
    add([row for row in needs if not row.loaded and row.state == "confirmed"], "earlier_miss")
    seen |= {row.prompt_id for row in [*needs, *open_failures]}  # what may have needed it is no negative
    add(_siblings_prompts(runtime, stage, since), "sibling", BATCH // 2)
    close = [*evidence.false_triggers(runtime, skill, since), *evidence.near_misses(runtime, skill, since)]
    add([row for row in close if row.state == "dismissed"], "near_miss", _NEAR_MISSES)
    add(evidence.ordinary(runtime, skill, since, limit=_ORDINARY), "ordinary", _ORDINARY)
    return cases


def build_set(work: Work, stage: Stage, cases: Sequence[Case], pairs: int) -> EvalSet:
    """Split the cases, and add synthetic ones if too few are held out to fill that many pairs or to guard."""
    # An unnoticed miss looks like any other prompt. These first ones may be shown to the proposer as negatives.
    assumed = [case for case in cases if case.origin in ("sibling", "ordinary")][:BATCH]
    verdicts = judge_need(work, stage.agent, stage.skill, [case.text for case in assumed])
    cleared = {case for case, needed in zip(assumed, verdicts, strict=True) if needed is False}
    cases = [case for case in cases if case in cleared or case not in assumed]
    eval_set = split(work.runtime, stage.skill.id, cases)
    if eval_set.is_thin(True, pairs) or eval_set.is_thin(False, _ENOUGH_NEGATIVES):
        return split(work.runtime, stage.skill.id, [*cases, *invent_cases(work, stage)])
    return eval_set


def _siblings_prompts(runtime: Runtime, stage: Stage, since: float) -> list[Evidence]:
    """Prompts that rightly fired another skill, those with most of this skill's words first."""
    fired = (findings.c.loaded == "description") & (findings.c.state == "confirmed") & (findings.c.at >= since)
    query = evidence.EVIDENCE.where(fired, among(findings.c.skill_id + 0, stage.rivals))
    rows = evidence.read_evidence(runtime, query.limit(_SIBLING_PROMPTS_LOOKED_AT))
    own = _long_words(f"{stage.skill.purpose} {stage.skill.body}")
    return sorted(rows, key=lambda row: -len(own & (words := _long_words(row.text))) / (len(words) + 1))


def _long_words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text[:MAX_PROMPT_CHARACTERS].casefold()))
