import os
import shutil
import subprocess
import sys

import pytest
from sqlalchemy import select

from selftuned.base.errors import SelftuneError
from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.catalogue.rota import TURNS
from selftuned.setup.checks.skill_files import check_skill_files
from selftuned.store.tables.timeline import uses
from tests.transcripts import Turn, add_work


def skills(bench, cwd=""):
    return list(bench.runtime.part(Catalogue).refresh(str(cwd)).skills.values())


def used_skills(bench):
    with bench.runtime.db.read() as connection:
        return set(connection.scalars(select(uses.c.skill_id)))


def test_one_file_shared_by_agents_is_one_skill(bench):
    shared = bench.add_skill("pptx", "Slides.", root=".agents/skills")
    (bench.home / ".pi/agent").mkdir(parents=True)
    (bench.home / ".claude/skills").mkdir(parents=True)
    (bench.home / ".claude/skills/pptx").symlink_to(shared.parent)
    (skill,) = skills(bench)
    assert {"claude_code", "pi"} <= set(skill.agents)


def test_two_files_with_one_name_are_two_skills(bench):
    mine = bench.add_skill("pptx", "Mine.")
    theirs = bench.add_skill("pptx", "The project's.", root="project/.claude/skills")
    assert len(skills(bench, bench.project)) == 2
    assert find_skill(bench.runtime, SkillChoice(skill="pptx")).path == mine
    assert find_skill(bench.runtime, SkillChoice(skill_path=str(theirs.parent))).path == theirs
    with pytest.raises(SelftuneError, match="Several"):
        find_skill(bench.runtime, SkillChoice(skill="pptx", cwd=str(bench.project)))


def test_a_mistyped_name_suggests_the_right_one(bench):
    bench.add_skill("pptx", "Slides.")
    with pytest.raises(SelftuneError) as refusal:
        find_skill(bench.runtime, SkillChoice(skill="ppt"))
    assert refusal.value.suggestion == "Did you mean pptx?"


def test_a_skill_keeps_its_history_while_it_is_gone(bench):
    bench.add_session([("make slides", "pptx")])
    bench.sync()
    path = bench.add_skill("pptx", "Slides.")
    assert {skill.id for skill in skills(bench)} == used_skills(bench)
    shutil.rmtree(path.parent)
    assert skills(bench) == []
    bench.add_skill("pptx", "Slides again.")
    assert {skill.id for skill in skills(bench)} == used_skills(bench)


def test_a_draft_is_known_once_its_path_is_given(bench):
    draft = bench.add_skill("draft", "Not installed.", root="drafts")
    assert find_skill(bench.runtime, SkillChoice(skill_path="drafts/draft", cwd=str(bench.home))).agents == ()
    bench.restart()
    assert find_skill(bench.runtime, SkillChoice(skill="draft")).path == draft


def test_a_removed_skills_use_is_not_given_to_its_namesake(bench):
    bench.add_skill("pptx", "Mine.")
    theirs = bench.add_skill("pptx", "The project's.", root="project/.claude/skills")
    (before,) = [skill for skill in skills(bench, bench.project) if skill.path == theirs]
    add_work(bench, [Turn("make slides", "pptx", root="project/.claude/skills")])
    shutil.rmtree(theirs.parent)
    bench.sync()
    assert used_skills(bench) == {before.id}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_folder_whose_name_is_not_utf8_hides_no_other_skill(bench):
    bench.add_skill("pptx", "Slides.")
    bench.add_skill(os.fsdecode(b"caf\xe9"), text="---\ndescription: Coffee.\n---\n")
    assert [skill.name for skill in skills(bench)] == ["pptx"]
    assert "caf\ufffd/SKILL.md is left out" in next(check_skill_files(bench.runtime)).message


@pytest.mark.parametrize("occasion", ["caller", "session", "name", "path", "made", "turn"])
def test_a_first_skill_is_found_in_one_of_many_quiet_projects(bench, occasion):
    folders = [bench.home / f"p{number:02}" for number in range(3 * TURNS)]
    for folder in folders:
        folder.mkdir()
        bench.add_session(["hello"], cwd=folder)
    bench.sync()
    assert skills(bench) == []
    path = bench.add_skill("pptx", "Slides.", root=f"{folders[-1].name}/.claude/skills")
    if occasion == "session":
        bench.add_session(["hello again"], cwd=folders[-1])
        bench.sync()
    found = {
        "caller": lambda: skills(bench, folders[-1]),
        "session": lambda: skills(bench),
        "name": lambda: [find_skill(bench.runtime, SkillChoice(skill="pptx"))],
        "path": lambda: [find_skill(bench.runtime, SkillChoice(skill_path=str(path)))],
        "made": lambda: [bench.runtime.part(Catalogue).welcome(path, "")],
        "turn": lambda: [skills(bench) for _ in range(3)][-1],
    }[occasion]()
    assert [(skill.path, skill.scope) for skill in found] == [(path, "project")]


@pytest.mark.parametrize("is_same", [True, False])
def test_a_draft_that_is_moved_into_place_keeps_its_history(bench, is_same):
    draft = bench.add_skill("minutes", "Minutes.", root="drafts")
    before = find_skill(bench.runtime, SkillChoice(skill_path=str(draft)))
    shutil.rmtree(draft.parent)
    assert skills(bench) == []
    bench.add_skill("minutes", "Minutes." if is_same else "Counts minutes and seconds.")
    (after,) = skills(bench)
    assert (after.id == before.id, after.scope) == (is_same, "user")


def test_a_name_means_the_callers_worktree_or_else_the_main_checkout(bench):
    main, branch = bench.add_skill("pptx", "Slides.", root="project/.claude/skills"), bench.home / "branch"
    (bench.home / ".claude").mkdir()
    for words in (["init"], ["add", "."], ["commit", "-m", "Add"], ["worktree", "add", branch]):
        git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *words]
        subprocess.run(git, cwd=bench.project, env=bench.env, check=True, capture_output=True)
    places = [branch, bench.project, bench.home]
    found = [find_skill(bench.runtime, SkillChoice(skill="pptx", cwd=str(cwd))).path for cwd in places]
    assert found == [branch / ".claude/skills/pptx/SKILL.md", main, main]
