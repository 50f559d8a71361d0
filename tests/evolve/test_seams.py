"""An evolution beside other agents, the user's privacy, and `forget`."""

import json
import subprocess

import pytest
from sqlalchemy import select

from selftuned.base.clock import DAY
from selftuned.base.errors import SelftuneError
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.demo.standin import evolving
from selftuned.detect.examine import catch_up
from selftuned.evaluate.cases import Case
from selftuned.evaluate.sets import choose_stage
from selftuned.ingest.forget import ForgetRequest, forget
from selftuned.loop.memory import keep_memory
from selftuned.loop.orchestrate import RunRequest, orchestrate
from selftuned.models.budget import Budget
from selftuned.store.tables.daemon import model_answers
from tests.agents.cline.test_history import said, save, typed
from tests.evolve.scene import BODY, CORRECTION, GOOD, MISSES, VAGUE, StandInAgent, run_evolve, set_scene


def share_with_cline(bench, path):
    (bench.home / ".cline/skills").mkdir(parents=True)
    (bench.home / ".cline/skills/pptx").symlink_to(path.parent)


def test_misses_in_an_agent_that_shows_names_alone_get_that_diagnosis(bench):
    share_with_cline(bench, bench.add_skill("pptx", VAGUE, BODY))
    bench.configure({"models.command": ["false"], "models.backend": "command"})
    bench.add_session([("handle this powerpoint", "pptx")] * 3)
    turns = [typed(MISSES[0]), said("assistant", "Done."), typed(CORRECTION), said("assistant", "Sorry.")]
    save(bench.home, *(turn | {"ts": int(bench.clock() - 4000 + at) * 1000} for at, turn in enumerate(turns)))

    report = run_evolve(bench)

    assert (report.agent, report.outcome, report.llm_calls) == ("claude_code", "not_a_wording_problem", 0)
    assert "names only" in report.reason


def test_an_eval_sets_prompts_go_only_to_the_agent_that_they_were_typed_into(bench):
    share_with_cline(bench, set_scene(bench, MISSES[:1]))
    bench.sync()
    catch_up(bench.work())
    skill = find_skill(bench.runtime, SkillChoice(skill="pptx"))
    cline, claude = (Case(MISSES[0], True, "implicit", "miss", agent=name) for name in ("cline", "claude_code"))

    assert choose_stage(bench.work(), skill, None).agent == "claude_code"
    assert choose_stage(bench.work(), skill, None, [cline]).agent == "cline"
    for agent, given in ((None, [cline, claude]), ("claude", [cline])):
        with pytest.raises(SelftuneError, match="typed into cline"):
            choose_stage(bench.work(), skill, agent, given)


def test_a_rationale_that_names_something_private_is_not_kept(bench):
    agent = StandInAgent().install(bench)
    set_scene(bench, MISSES[:3])
    keep_memory(bench.runtime)
    agent.replies["propose_descriptions"] = lambda _: {"candidates": [{"description": GOOD, "rationale": "For zorp."}]}
    agent.replies["review_descriptions"] = lambda question: {
        "reviews": [
            {"id": it["id"], "unsupported": "", "directive": "", "private": "zorp" * ("zorp" in it["description"])}
            for it in question["candidates"]
        ]
    }

    report = run_evolve(bench)

    assert report.deployed
    assert "zorp" not in json.dumps(report.model_dump()) + (bench.state / "memory/decisions.md").read_text()


def test_forgetting_stops_an_evolution_that_holds_the_prompts(bench):
    agent = StandInAgent().install(bench)
    path = set_scene(bench, MISSES[:3])
    before = path.read_bytes()

    def forget_meanwhile(question):
        forget(bench.runtime, ForgetRequest(project=str(bench.project)))
        return evolving.propose_descriptions(question)

    agent.replies["propose_descriptions"] = forget_meanwhile
    with pytest.raises(SelftuneError, match="forgotten"):
        run_evolve(bench)

    assert (agent.questions[-1]["task"], path.read_bytes()) == ("propose_descriptions", before)
    with bench.runtime.db.read() as connection:
        assert connection.execute(select(model_answers)).all() == []


def test_unattended_it_waits_for_room_rather_than_waste_its_attempt_on_a_small_proof(bench):
    StandInAgent().install(bench)
    set_scene(bench, MISSES[:3])
    bench.configure({"loop.autonomy": True})
    budget = bench.runtime.part(Budget)
    for _ in range(45):
        budget.close_call(budget.open_call(bench.work(unattended=True), "claude_code", "replay"), 1)

    with pytest.raises(SelftuneError, match="no room for 60"):
        run_evolve(bench, unattended=True)
    bench.clock.advance(DAY)
    assert run_evolve(bench, unattended=True).deployed


@pytest.mark.parametrize("owner", ["git", "plugin"])
def test_the_loop_proves_a_change_to_a_skill_that_another_owns_and_then_waits(bench, owner):
    agent = StandInAgent().install(bench)
    bench.configure({"loop.autonomy": True})
    if owner == "git":
        path = bench.add_skill("pptx", VAGUE, BODY, root="project/.claude/skills")
        for command in (["init", "-q"], ["add", "."]):
            subprocess.run(["git", *command], cwd=bench.project, check=True)
    else:
        path = bench.add_skill("pptx", VAGUE, BODY, root=".claude/plugins/cache/shop/kit/1/skills")
        installed = {"version": 2, "plugins": {"kit@shop": [{"scope": "user", "installPath": str(path.parents[2])}]}}
        (bench.home / ".claude/plugins/installed_plugins.json").write_text(json.dumps(installed))
        (bench.home / ".claude/settings.json").write_text('{"enabledPlugins": {"kit@shop": true}}')
    before = path.read_bytes()
    for miss in MISSES[:3]:
        bench.add_session([miss, CORRECTION], hours_ago=1)
    bench.sync()

    (first,) = orchestrate(bench.work(unattended=True), RunRequest()).decisions
    calls = agent.calls
    bench.clock.advance(2 * DAY)
    (second,) = orchestrate(bench.work(unattended=True), RunRequest()).decisions

    assert (first.outcome, path.read_bytes()) == ("waiting_for_approval", before)
    assert (second.action, agent.calls) == ("skip", calls)
    assert first.proposal_id in second.reason
