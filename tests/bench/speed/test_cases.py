from tests.bench.speed.surface import commands_without_case


def test_every_command_has_a_case_in_the_benchmark():
    assert commands_without_case() == []
