"""An evolution beside other agents, the user's privacy, and `forget`."""

import json

import pytest
from sqlalchemy import select

from selftuned.base.errors import SelftuneError
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.demo.standin import evolving
from selftuned.detect.examine import catch_up
from selftuned.evaluate.cases import Case
from selftuned.evaluate.sets import choose_stage
from selftuned.ingest.forget import ForgetRequest, forget
from selftuned.loop.memory import keep_memory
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
