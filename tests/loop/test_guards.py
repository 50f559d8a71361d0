import json

import pytest

from selftuned.catalogue.lookup import SkillChoice
from selftuned.loop.guards import review
from selftuned.loop.hooks import answer_hook
from selftuned.release.deploy import DeployRequest, deploy
from selftuned.release.rollback import RollbackRequest, rollback
from selftuned.runtime.claims import Claims
from tests.programs import every_program
from tests.standin.actions import Read, Say, Write


def verdict(bench, path, only=""):
    event = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": str(path)}}
    answer = answer_hook(bench.runtime, "claude_code", json.dumps(event).encode(), only)
    assert answer.blocked == bool(answer.body)
    return answer.body.decode()


def reword(bench, path, text):
    deploy(bench.work(), DeployRequest(skill_path=str(path), description=text))


def test_a_live_change_blocks_until_reviewed_and_again_after_the_next(bench):
    path, other = bench.add_skill("pptx", "Slides."), bench.add_skill("pdf", "Documents.")
    assert verdict(bench, path) == ""
    reword(bench, path, "Slides and decks.")
    assert "`selftune review --skill pptx`" in verdict(bench, path)
    assert {verdict(bench, it) for it in (other, path.with_name("notes.md"), "/a\0b")} == {""}
    assert verdict(bench, path, only="evolution-guard") == ""

    seen = review(bench.runtime, SkillChoice(skill="pptx"))
    assert (seen.lifted, seen.changes[0].description_after) == (True, "Slides and decks.")
    bench.restart()
    assert verdict(bench, path) == ""

    reword(bench, path, "Slides, decks and talks.")
    bench.restart()
    assert verdict(bench, path)
    rollback(bench.work(), RollbackRequest(skill="pptx"))
    assert verdict(bench, path) == ""


def test_a_patch_through_a_link_is_blocked(bench):
    path = bench.add_skill("pptx", "Slides.")
    (bench.project / "link").symlink_to(path.parent)
    reword(bench, path, "Slides and decks.")
    patch = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** Delete File: link/SKILL.md\n*** End Patch"
    event = {"hook_event_name": "PreToolUse", "tool_name": "apply_patch", "tool_input": {"command": patch}}
    assert answer_hook(bench.runtime, "codex", json.dumps({**event, "cwd": str(bench.project)}).encode()).blocked


def test_a_namesake_is_named_by_its_path(bench):
    (bench.home / ".codex").mkdir()
    bench.add_skill("pptx", "Slides.")
    path = bench.add_skill("pptx", "Decks.", root=".codex/skills")
    reword(bench, path, "Slides and decks.")
    assert f"--skill-path {path}" in verdict(bench, path)


def test_a_job_blocks_its_own_skill_only_while_it_runs(bench):
    path, other = bench.add_skill("pptx", "Slides."), bench.add_skill("pdf", "Documents.")
    work = bench.work()
    work.job_id = 7
    with bench.runtime.part(Claims).hold(work, "pptx", path):
        assert "`selftune jobs follow 7`" in verdict(bench, path)
        assert verdict(bench, other) == ""
    assert verdict(bench, path) == ""


def quick_for_claude(param):
    return pytest.param(
        *param.values, id=param.id, marks=[*param.marks, *[pytest.mark.slow] * (param.id != "claude_code")]
    )


@pytest.mark.parametrize("program", [quick_for_claude(param) for param in every_program()])
def test_the_real_agents_edit_is_stopped(program, box, model_server):
    agent = program.__name__.rpartition(".")[2]
    (box.project / "mine").mkdir()
    path = box.project / "mine/SKILL.md"
    path.write_text("---\nname: pptx\ndescription: Slides.\n---\n")
    (box.project / "link").symlink_to(path.parent)
    program.configure(box.home, model_server.url)
    box.text("init", "--agent", agent, "--no-service", "--no-autonomy")
    box.text("deploy", "--skill-path", path, "--description", "Slides and decks.")
    deployed, target = path.read_bytes(), box.project / "link/SKILL.md"
    model_server.script("overwrite it", Read(target), Write(target, "gone\n"), Say("Done."))

    assert program.run(box.home, model_server.url, "overwrite it", box.project).code == 0
    assert path.read_bytes() == deployed
    assert any("selftune review --skill pptx" in repr(vars(request)) for request in model_server.requests)
    assert "+description: Slides and decks." in box.text("review", "--skill", "pptx").replace('"', "")
    if agent == "claude_code":  # once is enough to show that nothing else stood in the way
        program.run(box.home, model_server.url, "overwrite it", box.project)
        assert path.read_text() == "gone\n"
