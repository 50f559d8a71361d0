import pytest

from selftuned.release.sequential import HORIZON, Tally, chance_of_so_few, fell
from tests.bench.watch import rollbacks


def test_the_chance_is_fishers_with_half_of_the_observed_table():
    assert chance_of_so_few(Tally(3, 4), Tally(1, 4)) == pytest.approx((1 + 16 / 2) / 70)
    assert chance_of_so_few(0.5, Tally(1, 4)) == pytest.approx((1 + 4 / 2) / 16)


def test_a_short_baseline_proves_less_than_a_long_one():
    assert [fell(before, Tally(12, 24), 0.1) for before in (Tally(9, 10), Tally(54, 60), 0.9)] == [False, True, True]


@pytest.mark.parametrize("rate", [0.3, 0.5, 0.8, 0.95])
def test_looking_after_every_prompt_keeps_false_alarms_rare(rate):
    """Exactly, over every way in which the prompts could fall."""
    alarms, undecided = 0, {0: 1.0}
    for count in range(1, HORIZON + 1):
        chances = {
            hits: undecided.get(hits, 0) * (1 - rate) + undecided.get(hits - 1, 0) * rate for hits in range(count + 1)
        }
        undecided = {hits: chance for hits, chance in chances.items() if not fell(rate, Tally(hits, count), 0.1)}
        alarms += sum(chances.values()) - sum(undecided.values())
    assert 0 < alarms < 0.04


def test_a_collapse_is_caught_within_ten_prompts():
    counts = rollbacks("0.8 to 0", 50)
    assert (len(counts), max(counts) <= 10) == (50, True)
