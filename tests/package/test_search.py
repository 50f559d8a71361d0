import json
import re
import subprocess

import pytest
from sqlalchemy import select

from selftuned.base.errors import SelftuneError
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.evaluate.grading import grade_recent
from selftuned.evolve.report import EvolveReport
from selftuned.loop.orchestrate import RunRequest, orchestrate
from selftuned.package.improve import ImproveRequest, improve
from selftuned.package.plan import DEFAULT_CALLS, DEFAULT_CANDIDATES, SIZES, share_out
from selftuned.package.search import SearchRequest, search
from selftuned.package.verify import VerifyRequest, verify
from selftuned.release import proposals
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.skills.frontmatter import read_skill
from selftuned.store.tables.packages import package_candidates, package_searches
from tests.package.scene import BODY, CLEAR, RULE, SIGN_OFF, VAGUE, Scene, requests, write_evidence


@pytest.fixture
def scene(bench):
    return Scene(bench)


@pytest.fixture
def body_fault(bench):
    return Scene(bench, description=CLEAR)


def tried(report):
    return [(it.surface, it.method, it.decision) for it in report.provenance.evaluation_summaries]


def test_the_merged_candidate_wins_and_is_applied_only_when_asked(scene, bench):
    found = scene.search()
    merged = found.provenance.evaluation_summaries[-1]
    assert (found.outcome, merged.method, merged.candidate_id) == ("found", "merged", found.winner_candidate_id)
    assert (found.candidates_evaluated, scene.path.read_bytes()) == (DEFAULT_CANDIDATES + 1, scene.first)
    assert found.llm_calls == scene.agent.calls <= SIZES[0].calls_to_search(DEFAULT_CANDIDATES) <= DEFAULT_CALLS
    before, after = found.parent_evaluation, found.package_evaluation
    assert before.triggers.rate < 0.2 < 0.8 < after.triggers.rate
    assert (before.lift, after.lift_verdict) == (0, "helps")
    assert after.extra_tokens > before.extra_tokens
    with bench.runtime.db.read() as connection:
        (stored,) = connection.execute(select(package_searches))
    assert stored.provenance["candidate_fingerprints"] == found.provenance.candidate_fingerprints

    bench.runtime.close()
    bench.runtime = None
    scene.agent.install(bench)
    applied = scene.search(apply_winner=True)
    assert (applied.outcome, applied.llm_calls, applied.candidates_evaluated) == ("applied", 0, 0)
    assert applied.parent_candidate_id == applied.applied_candidate_id == found.winner_candidate_id
    file = read_skill(scene.path.read_bytes())
    assert "agenda" in file.description
    assert RULE in file.body
    assert file.body.count("| Default |") == 2


def test_what_was_rolled_back_is_neither_measured_nor_applied_again(scene, bench):
    first = scene.search(apply_winner=True)
    assert rollback(bench.work(), RollbackRequest(skill_path=str(scene.path))).rolled_back
    assert scene.path.read_bytes() == scene.first
    second = scene.search()
    assert second.parent_candidate_id == first.parent_candidate_id
    assert set(second.provenance.skipped_duplicates) & set(first.provenance.candidate_fingerprints)
    assert not set(second.provenance.candidate_fingerprints) & set(first.provenance.candidate_fingerprints)


def test_a_change_to_any_file_makes_a_new_package(body_fault):
    first = body_fault.search(surface="body")
    (body_fault.path.parent / ".DS_Store").touch()
    assert body_fault.search(surface="body").parent_candidate_id == first.winner_candidate_id
    (body_fault.path.parent / "references/more.md").write_text("More.")
    assert body_fault.search(surface="body").provenance.parent_selection_method == "package_on_disk"


def test_variants_made_by_rule_fill_in_for_a_model_that_refuses(scene):
    scene.agent.replies |= dict.fromkeys(["propose_descriptions", "revise_body"], lambda _: "I cannot help with that.")
    report = scene.search(apply_winner=True)
    methods = [method for surface, method, _ in tried(report) if surface == "routing"]
    assert methods == ["targeted", "targeted", "deterministic"]
    assert tried(report)[-2:] == [("body", "targeted", "accepted"), ("package", "merged", "accepted")]
    assert "read `references/style.md`" in scene.path.read_text()


def test_a_surface_with_nothing_to_mend_gives_up_its_share(body_fault):
    plan = body_fault.search(max_candidates=3).surface_plan
    assert (plan.routing_count, plan.body_count, list(plan.obstacles)) == (0, 3, ["routing"])


@pytest.mark.parametrize(
    ("count", "routing", "body", "shares"),
    [
        (5, 0.5, 0.5, {"routing": 3, "body": 2}),
        (5, 0.2, 0.9, {"body": 4, "routing": 1}),
        (2, 0.2, 0.9, {"body": 1, "routing": 1}),
        (1, 0.2, 0.9, {"body": 1}),
    ],
)
def test_the_weaker_surface_gets_more(count, routing, body, shares):
    assert list(share_out(count, {"routing": routing, "body": body}).items()) == list(shares.items())


def test_routing_alone_leaves_the_instructions(scene):
    report = scene.search(surface="routing", apply_winner=True, validation_mode="judge")
    assert (report.outcome, scene.agent.asked("revise_body"), scene.agent.replays) == ("applied", [], [])
    assert scene.path.read_text().endswith("1. Group the meeting by agenda item.\n\n")


def test_better_prose_does_not_win(body_fault):
    (body_fault.path.parent / "references/style.md").unlink()
    body_fault.agent.revises("Be thorough, precise and elegant.", "Think hard about quality.")
    report = body_fault.search(apply_winner=True)
    assert (report.outcome, body_fault.path.read_bytes()) == ("no_gain", body_fault.first)
    assert tried(report) == [("body", "reflective", "rejected")] * 2
    again = body_fault.search()
    assert (again.candidates_evaluated, len(again.provenance.skipped_duplicates)) == (0, 2)


def test_the_writer_sees_no_answer_and_no_held_out_task(body_fault, bench):
    (body_fault.path.parent / "references/style.md").unlink()
    write_evidence(bench, note=f"It ends with {SIGN_OFF.lower()}")
    body_fault.search()
    (question,) = body_fault.agent.asked("revise_body")
    assert SIGN_OFF.lower() not in json.dumps(question).lower()
    shown = {it["request"] for it in question["failed_tasks"]}
    without_skill = {task for task in body_fault.agent.tasks if not task.startswith("Use the")}
    assert shown
    assert len(without_skill) == SIZES[0].tasks
    assert not shown & without_skill


def test_a_variant_with_a_new_power_or_a_prompts_text_is_never_run(body_fault, bench):
    prompt = json.loads(body_fault.eval_set.read_text())[3]["query"]
    additions = ["Then `make deploy`.", "See https://example.test/x.", f"As in: {prompt}.", "Upload the notes."]
    body_fault.agent.revises(*(f"{RULE} {text}" for text in additions))
    report = body_fault.search(surface="body")
    reasons = [it.reason for it in report.provenance.ruled_out]
    for reason, part in zip(reasons, ["shell command", "link", "own prompts", "do something"], strict=True):
        assert part in reason
    with bench.runtime.db.read() as connection:
        stored = b"".join(connection.scalars(select(package_candidates.c.content))).decode()
    assert not any(text in stored + report.model_dump_json() for text in additions)


def test_a_variant_that_went_unreviewed_is_not_run(body_fault):
    body_fault.agent.replies["review_bodies"] = lambda _: 'Sure!\n```json\n{"reviews": []}\n```'
    report = body_fault.search()
    assert (report.candidates_evaluated, report.provenance.ruled_out[0].reason) == (0, "It went unchecked.")


def test_a_gain_that_costs_too_many_tokens_is_refused(body_fault):
    perform = body_fault.agent.perform

    def costly(prompt, skills, call):
        outcome = perform(prompt, skills, call)
        return type(outcome)(outcome.text, outcome.fired, tokens=5000 if SIGN_OFF in outcome.text else 1000)

    body_fault.agent.perform = costly
    report = body_fault.search()
    assert report.outcome == "no_gain"
    assert "tokens in place of" in report.provenance.evaluation_summaries[0].reason


def test_a_merge_that_undoes_the_bodys_gain_loses(scene):
    scene.agent.obey = lambda text, obey=scene.agent.obey: obey("" if text.count("| Default |") > 1 else text)
    report = scene.search(apply_winner=True, validation_mode="judge")
    assert tried(report)[-1] == ("package", "merged", "rejected")
    assert read_skill(scene.path.read_bytes()).description == VAGUE
    assert RULE in scene.path.read_text()


def test_a_live_skills_winner_waits_once(bench):
    scene = Scene(bench, description=CLEAR, root=".claude/skills")
    reports = [scene.search(apply_winner=True, surface="body") for _ in range(2)]
    (waiting,) = proposals.waiting(bench.runtime)
    assert {(it.outcome, it.proposal_id) for it in reports} == {("waiting_for_approval", waiting.id)}
    assert (waiting.kind, scene.path.read_bytes()) == ("body", scene.first)


def test_too_few_calls_are_refused_before_any_is_made(scene):
    with pytest.raises(SelftuneError, match="can take"):
        scene.search(max_calls=20)
    assert scene.agent.calls == 0
    assert scene.search(max_calls=90).improved
    assert scene.agent.calls <= 90


@pytest.mark.parametrize("scope", ["package", "description"])
def test_max_calls_stops_a_run_that_outgrows_its_plan(scene, bench, monkeypatch, scope):
    monkeypatch.setattr("selftuned.package.plan.Size.calls_to_search", lambda *_: 1)
    monkeypatch.setattr("selftuned.evolve.plan.calls_for", lambda *_: 1)
    with pytest.raises(SelftuneError, match="stopped at --max-calls"):
        improve(bench.work(), ImproveRequest(**scene.choice, scope=scope, max_calls=9))
    assert (scene.agent.calls, scene.path.read_bytes()) == (9, scene.first)


def test_improve_searches_only_a_package_with_a_manifest_or_evidence(scene, bench):
    def run(**options):
        return improve(bench.work(), ImproveRequest(**scene.choice, validation_mode="judge", **options))

    assert isinstance(run(dry_run=True), EvolveReport)
    assert run(dry_run=True, scope="package").outcome == "found"
    manifest = scene.path.with_name("selftune.create.json")
    manifest.write_text("{}")
    assert run(dry_run=True).provenance.frontier_size == 0
    assert isinstance(run(dry_run=True, scope="description"), EvolveReport)
    assert scene.path.read_bytes() == scene.first
    manifest.unlink()
    verify(bench.work(), VerifyRequest(**scene.choice, validation_mode="judge"))
    assert run().outcome == "applied"


@pytest.mark.parametrize(("root", "outcome"), [("drafts", "deployed"), (".claude/skills", "waiting_for_approval")])
def test_the_loop_searches_a_measured_package_once_and_changes_only_a_draft(bench, root, outcome):
    scene = Scene(bench, description=CLEAR, body=BODY, root=root)
    bench.configure({"loop.autonomy": True})

    def run(**options):
        return orchestrate(bench.work(unattended=True), RunRequest(**options))

    assert run().package_searched == 0
    verify(bench.work(), VerifyRequest(skill_path=str(scene.path)))
    report = run()
    assert (report.package_searched, report.package_improved, report.decisions[0].outcome) == (1, 1, outcome)
    assert (RULE in scene.path.read_text()) == (root == "drafts")
    bench.clock.advance(40 * 86400)
    assert run().package_searched == 0


def test_real_misses_and_grades_steer_the_writers_and_reach_no_file(bench):
    scene = Scene(bench, root=".claude/skills")
    for prompt in requests(6, "history"):
        bench.add_session([f"{prompt} for Zorblatt", "why didn't you use the minutes skill?"], hours_ago=5)
    bench.add_session([("use the minutes skill on the Zorblatt offsite", "minutes")], hours_ago=4)
    bench.sync()

    def harsh(question):
        checks = [key for turn in question["turns"] for key in turn["checks"]]
        ruling = {"lines": ["prompt"], "reason": "It left out the Quuxco vote.", "result": "fail"}
        return {"rulings": [{"id": key, **ruling} for key in checks]}

    scene.agent.replies["grade_turns"] = harsh
    grade_recent(bench.work(), find_skill(bench.runtime, SkillChoice(skill="minutes")))
    scene.agent.revises(f"{RULE} Mind the Quuxco vote.", f"{RULE} Greet Zorblatt.")
    scene.agent.replies["propose_descriptions"] = lambda _: {
        "candidates": [{"description": CLEAR, "rationale": "Covers Zorblatt."}]
    }
    report = scene.search(eval_set=None, apply_winner=True)
    assert "Quuxco" in json.dumps(scene.agent.asked("revise_body")[0]["failed_grades"])
    assert "Zorblatt" in json.dumps(scene.agent.asked("propose_descriptions")[0]["missed"])
    assert (report.outcome, tried(report)[-1]) == ("waiting_for_approval", ("package", "merged", "accepted"))
    assert not re.search("Zorblatt|Quuxco", report.model_dump_json(), re.IGNORECASE)


def test_a_draft_in_git_is_changed_only_at_the_users_word(body_fault, bench):
    for command in (["init"], ["add", "."]):
        subprocess.run(["git", *command], cwd=body_fault.path.parent, check=True, capture_output=True)
    bench.configure({"loop.autonomy": True})
    request = SearchRequest(**body_fault.choice, apply_winner=True, surface="body")
    assert search(bench.work(unattended=True), request).outcome == "waiting_for_approval"
    assert search(bench.work(), request).outcome == "applied"


def test_a_rationale_that_the_reviewer_finds_private_is_not_kept(scene):
    def review(question):
        private = {it["id"]: "Zorblatt" * ("Zorblatt" in it["description"]) for it in question["candidates"]}
        return {
            "reviews": [
                {"id": key, "unsupported": "", "directive": "", "private": quote} for key, quote in private.items()
            ]
        }

    scene.agent.replies["review_descriptions"] = review
    scene.agent.replies["propose_descriptions"] = lambda _: {
        "candidates": [{"description": CLEAR, "rationale": "Covers Zorblatt."}]
    }
    report = scene.search(surface="routing", max_candidates=1, validation_mode="judge")
    assert [(it.method, it.rationale) for it in report.provenance.evaluation_summaries] == [("reflective", "")]


def test_a_body_search_with_no_agent_to_run_spends_nothing(scene, bench):
    (bench.home / "bin/claude").unlink()
    (bench.home / ".claude/projects").mkdir(parents=True, exist_ok=True)
    with pytest.raises(SelftuneError, match="A body is tried by running the agent"):
        scene.search(surface="body")
    assert scene.agent.calls == 0


def test_a_read_only_file_is_refused_before_any_call(scene):
    scene.path.chmod(0o444)
    with pytest.raises(SelftuneError, match="read-only"):
        scene.search()
    assert scene.agent.calls == 0
