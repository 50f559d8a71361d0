import pytest

from selftuned.agents.failures import ModelError
from selftuned.loop.pause import pause, resume
from selftuned.models.budget import UNKNOWN_RESET, Budget
from selftuned.runtime.work import Work
from tests.models.test_calls import ask_all, use_command


def spending(bench):
    return bench.runtime.part(Budget).spending()


@pytest.mark.parametrize("cap", [60_000, 130_000, 300_000])
def test_parallel_calls_never_pass_the_token_cap(bench, cap):
    use_command(bench, 'sleep 0.02; echo \'{"title": "ok"}\'', daily_tokens=cap)
    bench.configure({"models.parallel": 16})
    with pytest.raises(ModelError, match="too few tokens"):
        ask_all(bench.work(unattended=True), [f"{number} " + "word " * 32_000 for number in range(16)])
    assert cap - 81_000 < spending(bench).tokens <= cap  # each call is about 40,000


def test_the_watch_keeps_its_share(bench):
    use_command(bench, daily_calls=20)
    loop = Work(bench.runtime, 1, unattended=True)
    with bench.runtime.part(Budget).sparing_the_watch(loop), pytest.raises(ModelError, match="budget"):
        ask_all(loop, [str(number) for number in range(30)])
    assert spending(bench).calls == 17
    assert all(ask_all(bench.work(unattended=True), "abc"))


def test_a_usage_limit_holds_across_a_restart_until_it_resets(bench, model_server):
    bench.configure({"models.url": f"{model_server.url}/v1", "models.backend": "openai", "loop.autonomy": True})
    model_server.fail("usage_limit", times=1)
    for _ in range(2):
        with pytest.raises(ModelError, match="usage limit"):
            ask_all(bench.work(unattended=True), "abcd")
        bench.restart()
    assert len(model_server.requests) == 1
    bench.clock.advance(UNKNOWN_RESET + 1)
    assert spending(bench).usage_limit_until is None
    ask_all(bench.work(unattended=True), "a")
    assert len(model_server.requests) == 2


def test_a_pause_stops_only_unattended_calls(bench):
    use_command(bench)
    pause(bench.runtime)
    bench.restart()
    with pytest.raises(ModelError, match="turned off"):
        ask_all(bench.work(unattended=True), "a")
    assert all(ask_all(bench.work(), "b"))
    resume(bench.runtime)
    assert all(ask_all(bench.work(unattended=True), "c"))
