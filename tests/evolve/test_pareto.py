from selftuned.evolve.pareto import Score, choose

PRESENT = Score((2, 3, 3, 20), 40)


def test_a_gain_on_every_type_beats_a_larger_one_that_gives_a_type_up():
    assert choose([Score((0, 9, 9, 20), 100), Score((2, 5, 5, 20), 100)], PRESENT) == 1


def test_length_must_earn_its_place():
    short = Score((2, 7, 7, 20), 100)
    assert choose([Score((2, 8, 7, 20), 900), short], PRESENT) == 1
    assert choose([Score((2, 8, 7, 20), 150), short], PRESENT) == 0
