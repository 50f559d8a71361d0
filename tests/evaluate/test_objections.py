import pytest

from selftuned.catalogue.catalogue import Catalogue
from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.evaluate.cases import Case, EvalSet
from selftuned.evaluate.objections import object_to
from selftuned.evaluate.stage import Stage
from selftuned.skills.editing import with_description

HISTORY = [
    "make slides for the Globex board from docs/q3-plan.md and mail dana@globex.test about PROJ-4711",
    "export it for Keynote, as a .pptx",
    "请帮我把这份季度销售报告做成演示文稿给客户看",
]


def objection(bench, description):
    skill = find_skill(bench.runtime, SkillChoice(skill="pptx"))
    stage, old = Stage(bench.runtime.part(Catalogue).latest, skill, "claude_code"), skill.path.read_bytes()
    cases = [Case(text, True, "implicit", "miss") for text in HISTORY]
    cases.append(Case("open this in Keynote", True, "implicit", "synthetic"))
    return object_to(stage, EvalSet(tuple(cases)), old, with_description(old, description))


@pytest.mark.parametrize(
    "leak",
    [
        "globex's",
        "docs/q3-plan.md",
        "q3-plan.md",
        "dana@globex.test",
        "PROJ-4711",
        "make slides for the globex board",
        "帮我把这份季度销售报告做成演示文稿",
        "ghp_" + "a1" * 20,
    ],
)
def test_nothing_from_the_history_gets_into_a_skill(bench, leak):
    bench.add_skill("pptx", "Slides.")
    assert "own prompts" in objection(bench, f"Makes slides, such as {leak} ones.")


def test_everyday_and_public_words_are_no_leak(bench):
    bench.add_skill("pptx", "Slides.")
    assert objection(bench, "Use to make slides for a board, a .pptx or Keynote. 演示文稿") == ""


def test_a_description_may_not_push_a_neighbour_out_of_the_listing(bench):
    bench.env["SLASH_COMMAND_TOOL_CHAR_BUDGET"] = "6700"
    bench.restart()
    bench.add_skill("pptx", "Slides.")
    bench.add_skill("xlsx", "Sheets. " * 30)
    assert objection(bench, "Slides and decks.") == ""
    assert "cut or drop xlsx" in objection(bench, "Slides and decks. " * 20)
