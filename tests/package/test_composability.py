import pytest

from selftuned.package.workflows.composability import ComposabilityRequest, composability
from tests.transcripts import Turn, add_work

SLIDES, SHIP = "make a slide deck", "deploy the service"


@pytest.fixture
def pairs(bench):
    bench.add_skill("pptx", "Make slide decks and presentations.")
    bench.add_skill("deploy", "Deploy a service to production.")
    bench.add_skill("pdf", "Extract tables from PDF files.")

    def look(*sessions, **options):
        for turns in sessions:
            add_work(bench, turns)
        bench.sync()
        return composability(bench.work(), ComposabilityRequest(**options)).pairs

    return look


def test_a_skill_that_takes_anothers_prompt(pairs):
    (pair,) = pairs([Turn(f"{SLIDES} from this", "pdf"), Turn("why didn't you use the pptx skill?")])
    assert (pair.skill_a, pair.skill_b, pair.competes, pair.conflict_detected) == ("pdf", "pptx", True, False)
    assert [(it.prompt, it.note) for it in pair.evidence] == [(f"{SLIDES} from this", "pdf fired, and pptx was needed")]
    assert pairs(skill="deploy") == []


def test_two_skills_for_one_job(pairs, bench):
    bench.add_skill("keynote", "Make slide decks and presentations for talks.")
    topics = ("sales", "risk", "cost", "churn")
    (pair,) = pairs(
        *([Turn(f"{ask} on {topic}", name)] for topic in topics for ask, name in ((SLIDES, "pptx"), (SHIP, "deploy")))
    )
    assert (pair.skill_a, pair.skill_b, pair.competes, pair.contested_prompts) == ("keynote", "pptx", True, 4)


def test_more_errors_beside_another_skill(pairs):
    together = [Turn(SLIDES, "pptx"), Turn(f"{SHIP} now", "deploy", errors=3)]
    (pair,) = pairs(*[together] * 6, *[[Turn(SHIP, "deploy")]] * 6)
    assert (pair.conflict_detected, pair.co_occurrence_count) == (True, 6)
    assert (pair.avg_errors_together, pair.avg_errors_alone) == (3, 0)
    assert {(it.prompt, it.note) for it in pair.evidence} == {(f"{SHIP} now", "deploy: 3 errors")}


def test_a_longer_session_is_no_conflict(pairs):
    slides, ship = Turn(SLIDES, "pptx", errors=1), Turn(SHIP, "deploy", errors=3)
    (pair,) = pairs(*[[slides, ship], [slides], [ship]] * 6)
    assert (pair.conflict_detected, pair.competes) == (False, False)
