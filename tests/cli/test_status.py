import pytest

from selftuned.base.clock import DAY
from selftuned.base.errors import SelftuneError
from selftuned.catalogue.lookup import SkillChoice
from selftuned.detect.examine import catch_up
from selftuned.release.deploy import DeployRequest, deploy
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.release.watch import WatchRequest, watch
from selftuned.reports.badge import make_badge
from selftuned.reports.skill import SkillRequest, describe_skill
from selftuned.reports.skills import SkillsRequest, list_skills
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


def health(bench):
    """As every report gives it, and whether misses need attention."""
    bench.sync()
    catch_up(bench.work())
    now, page = status(bench.runtime, StatusRequest()), describe_skill(bench.runtime, SkillRequest(skill="pptx"))
    (listed,) = list_skills(bench.runtime, SkillsRequest()).skills
    assert (
        now.health == listed.status == page.skill.status == make_badge(bench.runtime, SkillChoice(skill="pptx")).status
    )
    assert bool(page.causes) == any(it.kind == "misses" for it in now.attention)
    return now.health, listed.chances, page.earlier_chances, bool(page.causes)


def test_health_is_that_of_the_live_description(bench):
    bench.add_skill("pptx", GOOD)
    user = User(bench)
    user.asks(6, fired=False, hours_ago=1)
    assert health(bench) == ("critical", 6, 0, True)
    deploy(bench.work(), DeployRequest(skill="pptx", description=f"{GOOD} Also for talks."))
    assert health(bench) == ("unknown", 0, 6, False)
    user.asks(4, fired=True)
    assert health(bench) == ("healthy", 4, 6, False)
    bench.clock.advance(60)
    deploy(bench.work(), DeployRequest(skill="pptx", description=BAD))
    user.asks(5, fired=False)
    assert health(bench) == ("critical", 5, 10, True)
    bench.clock.advance(60)
    rollback(bench.work(), RollbackRequest(skill="pptx"))
    assert health(bench) == ("healthy", 4, 11, False)
    assert sum(it.chances for it in describe_skill(bench.runtime, SkillRequest(skill="pptx")).periods) == 15


def test_an_older_file_that_is_put_back_counts_from_then(bench):
    bench.add_skill("pptx", GOOD)
    user = User(bench)
    deploy(bench.work(), DeployRequest(skill="pptx", description=BAD))
    user.asks(4, fired=False)
    assert health(bench)[0] == "critical"
    bench.clock.advance(60)
    bench.add_skill("pptx", GOOD)
    assert health(bench) == ("unknown", 0, 4, False)


def test_a_rollback_that_a_read_only_file_refused_shows(bench):
    path, user = bench.add_skill("pptx", GOOD), User(bench)
    user.asks(10, fired=True, hours_ago=1)
    deploy(bench.work(), DeployRequest(skill="pptx", description=BAD))
    user.asks(12, fired=False)
    path.chmod(0o444)
    with pytest.raises(SelftuneError, match="read-only"):
        watch(bench.work(unattended=True), WatchRequest(skill="pptx", sync_first=True, auto_rollback=True))
    first = status(bench.runtime, StatusRequest()).attention[0]
    assert (first.kind, "read-only" in first.message) == ("regressed", True)
    assert first.command == f"chmod u+w {path} && selftune rollback --skill pptx"
