"""Divides cases into training and held-out ones, for good: whatever a proposer may have seen is never held out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import insert, select

from selftuned.evaluate.cases import Case, EvalSet
from selftuned.runtime.context import Runtime
from selftuned.store.queries import among
from selftuned.store.tables.evaluation import eval_sides

NEAR_DUPLICATE = 0.6  # the share of three-letter runs that two prompts have in common; it needs no word breaks
_COMPARED_CHARACTERS = 600


def split(runtime: Runtime, skill_id: int, cases: Sequence[Case]) -> EvalSet:
    """Of near duplicates, the earliest in `cases` stands for all."""
    of_skill = select(eval_sides.c.digest, eval_sides.c.held_out).where(eval_sides.c.skill_id == skill_id)
    with runtime.db.read() as connection:
        rows = connection.execute(of_skill.where(among(eval_sides.c.digest, [case.key for case in cases])))
        known = {row.digest: row.held_out for row in rows}
    eval_set, sides = assign_sides(cases, known)
    if new := [{"skill_id": skill_id, "digest": key, "held_out": sides[key]} for key in sides.keys() - known.keys()]:
        with runtime.db.write() as connection:
            connection.execute(insert(eval_sides).prefix_with("OR IGNORE"), new)
    return eval_set


def assign_sides(cases: Sequence[Case], known: dict[str, bool]) -> tuple[EvalSet, dict[str, bool]]:
    """Of each origin, one case trains and the next two are held out, so even three real misses serve both ends."""
    groups = _near_duplicates(cases)
    counts: Counter[tuple[str, bool, bool]] = Counter()
    sides: dict[str, bool] = {}
    for group in sorted(groups, key=lambda group: not any(case.key in known for case in group)):
        first = group[0]
        kind = (first.origin, first.should_trigger)
        earlier = [known[case.key] for case in group if case.key in known]
        if earlier:
            held_out = all(earlier)
        elif first.held_out is not None:
            held_out = first.held_out
        else:
            held_out = counts[*kind, True] < 2 * counts[*kind, False]
        counts[*kind, held_out] += 1
        sides |= {case.key: held_out for case in group}
    return EvalSet(tuple(replace(group[0], held_out=sides[group[0].key]) for group in groups)), sides


def _near_duplicates(cases: Sequence[Case]) -> list[list[Case]]:
    """A prompt's runs are the bits of one integer, which makes comparing every pair quick."""
    bits: dict[str, int] = {}
    groups: list[tuple[int, list[Case]]] = []
    for case in cases:
        text = " ".join(case.text.casefold().split())[:_COMPARED_CHARACTERS]
        found = {text[start : start + 3] for start in range(max(1, len(text) - 2))}
        runs = sum(1 << bits.setdefault(run, len(bits)) for run in found)
        twins = next((members for other, members in groups if _alike(runs, other)), None)
        if twins is None:
            groups.append((runs, [case]))
        else:
            twins.append(case)
    return [members for _, members in groups]


def _alike(one: int, other: int) -> bool:
    return (one & other).bit_count() >= NEAR_DUPLICATE * (one | other).bit_count()
