import dataclasses

import pytest

from selftuned.base.clock import DAY, HOUR
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.detect import signals
from selftuned.detect.examine import catch_up
from selftuned.loop.orchestrate import RunRequest, orchestrate
from selftuned.loop.runs import RunsRequest, list_runs, show_run
from selftuned.loop.selection import rank_skills
from selftuned.models.budget import Budget
from selftuned.package.verify import VerifyRequest, verify
from selftuned.release import proposals
from selftuned.release.deploy import DeployRequest, deploy
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.release.watch import watched
from selftuned.runtime.jobs import Jobs
from tests.loop import topics
from tests.standin import Say


def test_a_run_deploys_gives_each_skill_a_reason_and_then_rests(loop, bench):
    for name, misses in (("pptx", 5), ("xlsx", 2), ("pantry", 0)):
        loop.add(name, misses)
    first = loop.run()
    assert first["pptx"]["deployed"]
    assert "2 of the 3" in first["xlsx"]["reason"]
    assert first["pantry"]["reason"] == "No recent prompt needed it."
    assert [loop.report[key] for key in ("totalSkills", "evolved", "deployed", "skipped")] == [3, 1, 1, 2]
    assert show_run(bench.runtime, loop.report["runId"]).model_dump(mode="json") == loop.report

    assert loop.run()["pptx"]["action"] == "watch"
    assert loop.report["llmCalls"] == 0
    assert "is being watched" in loop.run(recent_window=0)["pptx"]["reason"]
    account = list_runs(bench.runtime, RunsRequest())
    assert [run.summary for run in account.runs] == ["Improved pptx."]
    assert [change.action for change in account.changes] == ["deployed"]


def test_a_dry_run_changes_nothing_and_makes_the_real_one_free(loop, bench):
    path = loop.add("pptx", 4)
    loop.correct("pptx", seed=1)
    before = path.read_bytes()
    assert loop.run(dry_run=True)["pptx"]["outcome"] == "would_deploy"
    assert path.read_bytes() == before
    assert signals.pending(bench.runtime)
    assert list_runs(bench.runtime, RunsRequest(all=True)).runs == []
    assert loop.run()["pptx"]["deployed"]
    assert loop.report["llmCalls"] == 0
    assert not signals.pending(bench.runtime)


def test_a_dry_run_reports_harm_and_a_real_one_rolls_it_back(loop, bench):
    path = bench.add_skill("pptx", topics.clear("pptx"), topics.body("pptx"))
    good = path.read_bytes()
    for prompt in topics.prompts("pptx", 10):
        bench.add_session([(prompt, "pptx")], hours_ago=1)
    bench.sync()
    deploy(bench.work(), DeployRequest(skill="pptx", description="Odds and ends."))
    loop.miss("pptx", 10, seed=1)
    assert loop.run(dry_run=True)["pptx"]["outcome"] == "regressed"
    assert path.read_bytes() != good
    assert [proposal.watch for proposal in watched(bench.runtime)] == [None]
    assert loop.run()["pptx"]["rolledBack"]
    assert path.read_bytes() == good


def test_review_leaves_the_change_waiting_and_max_skills_takes_the_worst(loop):
    path = loop.add("pptx", 6)
    loop.add("xlsx", 4)
    before = path.read_bytes()
    first = loop.run(review_required=True, max_skills=1)
    assert (first["pptx"]["outcome"], path.read_bytes()) == ("waiting_for_approval", before)
    assert "waits its turn" in first["xlsx"]["reason"]
    assert "proposals approve" in loop.run(skill="pptx")["pptx"]["reason"]
    assert loop.report["evaluated"] == 1


def test_one_skills_failure_stops_no_other_and_backs_off(loop, bench):
    loop.add("pptx", 6)
    loop.add("xlsx", 4)
    loop.run(max_skills=0)
    loop.server.fail(500, when="Work on slides")
    first = loop.run(unattended=True)
    assert (first["pptx"]["outcome"], first["xlsx"]["outcome"]) == ("not_measured", "deployed")
    loop.server.recover()
    assert "last try failed" in loop.run(unattended=True)["pptx"]["reason"]
    bench.clock.advance(4 * HOUR)
    assert loop.run(unattended=True)["pptx"]["deployed"]


def test_a_correction_passes_the_evidence_gate_but_not_the_proof_and_no_retry_lacks_news(loop, bench):
    path = loop.add("pptx")
    before = path.read_bytes()
    loop.server.script(
        "propose_descriptions", Say('{"candidates": [{"description": "Aids with slides.", "rationale": ""}]}')
    )
    loop.correct("pptx")
    assert loop.run()["pptx"]["outcome"] == "no_gain"
    loop.miss("pptx", 3, seed=1)
    assert "proved no gain" in loop.run()["pptx"]["reason"]
    bench.clock.advance(DAY)
    assert loop.run()["pptx"]["outcome"] == "no_gain"
    bench.clock.advance(10 * DAY)
    assert "Too little is new" in loop.run()["pptx"]["reason"]
    assert path.read_bytes() == before


def test_a_rollback_holds_even_a_corrected_skill_for_a_month(loop, bench):
    loop.add("pptx", 4)
    assert loop.run()["pptx"]["deployed"]
    rollback(bench.work(), RollbackRequest(skill="pptx"))
    bench.clock.advance(29 * DAY)
    loop.correct("pptx", seed=1)
    assert "rolled back" in loop.run()["pptx"]["reason"]
    bench.clock.advance(DAY)
    assert loop.run()["pptx"]["action"] == "evolve"


def test_corrections_add_150_up_to_450_and_never_reach_a_bundled_skill(loop, bench):
    loop.add("pptx")
    for seed in range(5):
        loop.correct("pptx", seed)
    bench.sync()
    catch_up(bench.work())
    (skill,) = bench.runtime.part(Catalogue).latest.skills.values()
    standing, bundled = rank_skills(bench.runtime, [dataclasses.replace(skill, scope="bundled"), skill], 5, True)
    priorities = [dataclasses.replace(standing, signals=standing.signals[:count]).priority for count in range(6)]
    assert [priority - priorities[0] for priority in priorities] == [0, 150, 300, 450, 450, 450]
    assert (standing.skip, "never changes" in bundled.skip) == ("", True)


def test_two_runs_take_turns(loop, bench):
    loop.add("pptx", 4)
    both = [bench.runtime.part(Jobs).start(orchestrate, RunRequest()) for _ in range(2)]
    assert sorted(running.wait().result["evolved"] for running in both) == [0, 1]


@pytest.mark.parametrize("obstacle", ["budget", "usage_limit"])
def test_a_skill_that_must_wait_keeps_its_place(loop, bench, obstacle):
    loop.add("pptx")
    loop.correct("pptx")
    if obstacle == "budget":
        bench.configure({"budget.daily_calls": 10})
    else:
        loop.server.fail("usage_limit", times=1)
    assert loop.run(unattended=True)["pptx"]["outcome"] == "put_off"
    assert bench.runtime.part(Budget).spending().calls <= 1
    bench.configure({"budget.daily_calls": None})
    bench.clock.advance(3 * HOUR)
    assert loop.run(unattended=True)["pptx"]["deployed"]


def test_a_lasting_problem_is_in_every_report_and_once_in_the_account(loop, bench):
    loop.add("pptx", 4)
    bench.configure({"models.backend": None})
    for _ in range(3):
        loop.run(unattended=True)
        assert "No model is within reach" in loop.report["problems"][0]
    assert len(list_runs(bench.runtime, RunsRequest()).runs) == 1


@pytest.mark.parametrize("winner_waits", [False, True])
def test_a_measured_skill_still_has_its_description_deployed(loop, bench, winner_waits):
    path = loop.add("pptx", 5)
    bench.sync()
    assert verify(bench.work(), VerifyRequest(skill="pptx")).package_evaluation.triggers.failed
    if winner_waits:
        skill, old = find_skill(bench.runtime, SkillChoice(skill="pptx")), path.read_bytes()
        change = {"before": old, "after": old + b"\nCheck it.\n", "kind": "body", "origin": "search"}
        proposals.record(bench.runtime, skill, **change, rationale="", evidence={})
    assert loop.run()["pptx"]["deployed"]
    assert len(proposals.waiting(bench.runtime)) == winner_waits
