import dataclasses
import json

import pytest
from sqlalchemy import insert, select, update

from selftuned.agents.registry import build_agents
from selftuned.base.clock import DAY, HOUR, to_iso
from selftuned.loop.memory import keep_memory
from selftuned.loop.watching import Watcher
from selftuned.release.deploy import deploy_proposal
from selftuned.release.watch import WatchRequest, watch, watched
from selftuned.runtime.jobs import Jobs
from selftuned.store.tables.detection import findings
from selftuned.store.tables.grades import grades
from tests.release.story import BAD, GOOD, User


class Scene(User):
    def __init__(self, slides):
        super().__init__(slides.bench)
        self.slides, self.bench = slides, slides.bench

    def deploy(self, text):
        self.bench.clock.advance(60)
        done = self.slides.deploy(text)
        self.bench.clock.advance(60)
        return done

    def watch(self, **options):
        return watch(self.bench.work(), WatchRequest(skill="pptx", sync_first=True, **options))

    def daemon_looks(self):
        self.bench.sync()
        self.bench.runtime.part(Watcher).look(self.bench.work(unattended=True))
        return len(self.bench.runtime.part(Jobs).recent(100))

    def use_judge(self, server, **more):
        self.bench.configure({"models.url": f"{server.url}/v1", "models.backend": "openai", **more})

    def list_skill(self, session, description, other="Reads PDF files."):
        lines = "\n".join(
            f"- {name}: {text}".removesuffix(": ") for name, text in (("pptx", description), ("pdf", other))
        )
        content = {"type": "skill_listing", "content": lines, "names": ["pptx", "pdf"], "isInitial": True}
        record = {"type": "attachment", "attachment": content, "sessionId": session, "uuid": f"listing-{session}"}
        with self.bench.add_session([], session=session).open("a") as file:
            print(json.dumps(record | {"timestamp": to_iso(self.bench.clock() - 1)}), file=file)


@pytest.fixture
def scene(slides):
    return Scene(slides)


@pytest.mark.parametrize("judged", [False, True])
def test_the_daemon_rolls_back_the_bad_deploy_and_keeps_the_good_one(scene, bench, slides, model_server, judged):
    keep_memory(bench.runtime)
    bench.configure({"loop.autonomy": True})
    if judged:
        scene.use_judge(model_server)
    scene.asks(12, fired=False)
    scene.deploy(GOOD)
    good = slides.path.read_bytes()
    assert scene.daemon_looks() == 0
    scene.asks(8, fired=True)
    assert scene.daemon_looks() == scene.daemon_looks() == 1
    assert "pptx: stable" in (bench.state / "memory/context.md").read_text()
    scene.deploy(BAD)
    for _ in range(10):
        scene.asks(1, fired=False)
        scene.daemon_looks()
        if slides.path.read_bytes() == good:
            break
    assert slides.path.read_bytes() == good
    assert len(model_server.requests) == 2 * judged
    assert scene.watch(auto_rollback=True).verdict == "stable"
    assert "— rollback\n- **Skill:** pptx" in (bench.state / "memory/decisions.md").read_text()


def test_nothing_happens_unattended_without_autonomy_or_after_thirty_days(scene, bench):
    scene.asks(10, fired=True)
    scene.deploy(BAD)
    scene.asks(10, fired=False)
    assert scene.daemon_looks() == 0
    report = scene.watch(window=4)
    assert (report.verdict, report.rolled_back, report.recommended_command) == (
        "regressed",
        False,
        "selftune rollback --skill pptx",
    )
    assert (report.snapshot.skill_checks, report.snapshot.pass_rate, report.snapshot.baseline_pass_rate) == (4, 0, 1)
    assert len(watched(bench.runtime)) == 1
    bench.clock.advance(31 * DAY)
    bench.configure({"loop.autonomy": True})
    assert scene.daemon_looks() == 0


def test_what_says_nothing_of_the_new_text_gives_no_verdict(scene, bench):
    scene.asks(20, fired=True)
    scene.deploy(GOOD)
    scene.works(30)
    bench.add_session(["Make a slide deck about the merger"] * 12)
    for number in range(10):
        bench.add_session([(f"<command-name>/pptx</command-name><command-args>deck {number}</command-args>", "pptx")])
        unfinished = bench.add_session([(f"Make a slide deck for client {number}", "pptx")])
        unfinished.write_text("".join(unfinished.read_text().splitlines(keepends=True)[:-1]))
    report = scene.watch(auto_rollback=True)
    assert (report.verdict, report.measures[0].after, report.measures[0].after_count) == ("not_enough_data", 0, 1)


def test_the_recorded_listing_says_which_text_a_prompt_met(scene, slides):
    old = slides.skill().description
    scene.asks(10, fired=True)
    scene.deploy(f"{old} Also handouts and speaker notes.")
    scene.list_skill("stale", old)
    scene.asks(10, fired=False, session="stale")
    assert scene.watch().measures[0].after_count == 0
    scene.list_skill("fresh", f"{old} Also hand…")
    scene.asks(10, fired=False, session="fresh")
    assert scene.watch().verdict == "regressed"


def test_a_longer_description_that_the_listing_drops_is_harm(scene):
    scene.asks(10, fired=True)
    scene.deploy(GOOD * 5)
    scene.list_skill("names", "", other="")
    scene.asks(10, fired=False, session="names")
    assert scene.watch().measures[0].after_count == 0
    scene.list_skill("crowded", "")
    scene.asks(10, fired=False, session="crowded")
    assert scene.watch(auto_rollback=True).rolled_back


def test_a_session_that_never_reloads_skills_keeps_the_old_text(scene, bench):
    def adapt(host):
        return {name: dataclasses.replace(it, reloads_skills=False) for name, it in build_agents(host).items()}

    bench.restart(adapt=adapt)
    scene.asks(10, fired=True)
    bench.add_session(["Fix the build"], session="running")
    scene.deploy(BAD)
    scene.asks(10, fired=False, session="running")
    assert scene.watch().verdict == "not_enough_data"


def test_a_judged_baseline_is_not_compared_with_unjudged_prompts(scene, bench):
    scene.asks(10, fired=True)
    scene.asks(20, fired=False)
    scene.deploy(GOOD)
    scene.watch()
    with bench.runtime.db.write() as connection:
        connection.execute(update(findings).values(judge=findings.c.loaded != ""))
    scene.asks(10, fired=True)
    scene.asks(20, fired=False)
    report = scene.watch()
    assert report.instrument == "matcher"
    assert report.measures[0].before == report.measures[0].after < 1


def test_an_unattended_rollback_waits_for_a_judge_that_is_over_its_limit(scene, bench, slides, model_server):
    scene.use_judge(model_server, **{"loop.autonomy": True})
    model_server.fail("usage_limit", times=1)
    scene.asks(10, fired=True)
    scene.deploy(BAD)
    scene.asks(10, fired=False)
    assert scene.daemon_looks() == scene.daemon_looks() == 1
    assert slides.path.read_bytes() != slides.first
    bench.clock.advance(12 * HOUR)
    scene.daemon_looks()
    assert slides.path.read_bytes() == slides.first


def test_a_broken_judge_leaves_the_matcher_to_decide(scene, model_server):
    scene.use_judge(model_server)
    model_server.fail(401)
    scene.asks(10, fired=True)
    scene.deploy(BAD)
    scene.asks(10, fired=False)
    report = scene.watch(auto_rollback=True)
    assert (report.rolled_back, report.instrument, bool(report.problem)) == (True, "matcher", True)


def test_a_prompt_that_the_judge_refuses_is_left_out(scene, bench, model_server):
    scene.use_judge(model_server)
    model_server.fail(500, when="forbidden")
    scene.asks(4, fired=True)
    scene.deploy(GOOD)
    scene.asks(3, fired=True)
    bench.add_session(["Make a slide deck about something forbidden"])
    scene.watch()
    report = scene.watch()
    assert (report.instrument, report.measures[0].after_count) == ("judge", 3)


def test_a_description_that_fires_on_everything_regresses(scene, model_server):
    scene.use_judge(model_server)
    scene.asks(10, fired=True)
    scene.works(40)
    scene.deploy("Use for every request.")
    scene.asks(10, fired=True)
    scene.works(10)
    scene.works(10, fired=True)
    report = scene.watch()
    assert [measure.name for measure in report.measures if measure.regressed] == ["false trigger rate"]


def test_a_body_that_lowers_the_grades_regresses(scene, bench, slides):
    scene.asks(12, fired=True)
    bench.clock.advance(60)
    deployed_at = deploy_proposal(bench.work(), slides.propose(b"Save", b"Lose").id, approved=True).deployed_at
    scene.asks(12, fired=True)
    assert (scene.watch().verdict, len(watched(bench.runtime))) == ("stable", 1)
    with bench.runtime.db.write() as connection:
        for row in connection.execute(select(*findings.c["skill_id", "prompt_id", "at"])).all():
            score = 0.9 if row.at < deployed_at.timestamp() else 0.3
            connection.execute(insert(grades).values(**row._asdict(), quality=score))
    assert scene.watch(grade_watch=False).verdict == "stable"
    report = scene.watch(auto_rollback=True)
    assert report.grade_regression["delta"] == pytest.approx(0.6)
    assert slides.path.read_bytes() == slides.first


def test_the_baseline_and_threshold_can_be_given(scene):
    scene.deploy(GOOD)
    scene.asks(10, fired=True)
    scene.asks(10, fired=False)
    assert scene.watch().verdict == "not_enough_data"
    assert scene.watch(baseline=0.95).verdict == "regressed"
    assert scene.watch(baseline=0.95, threshold=0.7).verdict == "stable"
