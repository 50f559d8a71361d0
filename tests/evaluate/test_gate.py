import pytest

from selftuned.base.clock import DAY
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.evaluate.gate import decide, most_calls
from selftuned.evaluate.significance import CHANCE, Attempts, level_after, sign_test, wins_needed
from tests.bench.gate import OLD, PAIRS, Text, World, exam, pass_rate

TWENTY = {"real": 20, "synthetic": 28}


def test_the_sign_test_matches_the_binomial_table():
    assert [sign_test(0, 0), sign_test(5, 0), sign_test(7, 1)] == [1, 1 / 32, 9 / 256]
    assert [wins_needed(level_after(0), losses) for losses in range(3)] == [5, 7, 9]


def test_no_number_of_attempts_adds_up_past_the_allowance():
    assert sum(map(level_after, range(10_000))) < CHANCE


def test_the_gate_tells_a_gain_from_a_placebo_and_from_a_greedy_text():
    assert pass_rate(100, Text(), **TWENTY) <= 0.05
    assert pass_rate(100, Text(recall=0.8), **TWENTY) >= 0.75
    assert pass_rate(100, Text(recall=0.8), misses=3, synthetic=28) >= 0.6
    assert pass_rate(100, Text(recall=0.8, false_triggers=0.25), **TWENTY) <= 0.1


def test_noise_alone_casts_almost_no_veto_and_no_attempt_passes_its_estimate():
    worlds = [World(seed, new=Text(recall=0.8)) for seed in range(100)]
    verdicts = [decide(world, exam(world, misses=1, synthetic=40), OLD, b"new", level_after(0)) for world in worlds]
    assert sum(verdict.outcome == "vetoed" for verdict in verdicts) <= 2
    assert max(world.calls for world in worlds) <= most_calls(PAIRS, "replay")


@pytest.mark.parametrize(
    ("sizes", "missing"),
    [({"real": 4}, "that should fire it, and there are 4"), (TWENTY | {"negatives": 3}, "not fire")],
)
def test_too_few_prompts_cost_nothing_and_say_what_is_missing(sizes, missing):
    world = World(0, new=Text(recall=1))
    verdict = decide(world, exam(world, **sizes), OLD, b"new", level_after(0))
    assert (verdict.outcome, world.calls) == ("too_little_evidence", 0)
    assert missing in verdict.reason


def test_failed_attempts_are_remembered_across_restarts_until_they_expire(bench):
    bench.add_skill("pptx", "Slides.")
    skill_id = find_skill(bench.runtime, SkillChoice(skill="pptx")).id
    for digest in ("a", "b", "a", "won"):
        Attempts(bench.runtime, skill_id).begin(digest)
    Attempts(bench.runtime, skill_id).passed("won")
    bench.restart()
    attempts = Attempts(bench.runtime, skill_id)
    assert [attempts.level(digest) for digest in "abc"] == [level_after(failures) for failures in range(3)]
    bench.clock.advance(91 * DAY)
    assert attempts.level("c") == level_after(0)
