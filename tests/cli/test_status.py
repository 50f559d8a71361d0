from selftuned.base.clock import DAY
from selftuned.release.deploy import DeployRequest, deploy
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.release.watch import WatchRequest, watch
from selftuned.reports.status import StatusRequest, status
from tests.release.story import BAD, GOOD, User


def kinds(bench):
    return [it.kind for it in status(bench.runtime, StatusRequest()).attention if it.kind != "misses"]


def test_a_harmful_deploy_shows_until_it_is_rolled_back_and_the_rollback_for_a_week(bench):
    bench.add_skill("pptx", GOOD)
    user = User(bench)
    user.asks(10, fired=True, hours_ago=1)
    deploy(bench.work(), DeployRequest(skill="pptx", description=BAD))
    assert [it.skill for it in status(bench.runtime, StatusRequest()).watching] == ["pptx"]
    user.asks(12, fired=False)
    watch(bench.work(), WatchRequest(skill="pptx", sync_first=True))
    assert kinds(bench) == ["regressed"]
    rollback(bench.work(), RollbackRequest(skill="pptx"))
    assert (kinds(bench), status(bench.runtime, StatusRequest()).watching) == (["rolled_back"], [])
    bench.clock.advance(8 * DAY)
    assert kinds(bench) == []


def test_a_pause_shows_only_if_the_loop_is_on(bench):
    bench.configure({"loop.paused": True})
    assert "paused" not in kinds(bench)
    bench.configure({"loop.autonomy": True})
    assert "paused" in kinds(bench)
