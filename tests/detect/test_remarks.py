import random
import re

import pytest

from selftuned.detect.remarks import Correction, is_follow_up, read_correction
from selftuned.detect.taxonomy import classify

NAMES = {"pptx": 1, "deploy": 2, "db-migrate": 3, "pdf": 4}


@pytest.mark.parametrize(
    ("prompt", "kind", "skill"),
    [
        ("why didn't you use the pptx skill?", "missed", 1),
        ("Why didn’t you use PPTX?", "missed", 1),
        ("hm, you should have used `db-migrate`", "missed", 3),
        ("you should've used the db migrate skill for this", "missed", 3),
        ("you forgot to use /deploy", "missed", 2),
        ("you ignored my deploy skill", "missed", 2),
        ("why didn't the pptx skill trigger", "missed", 1),
        ("why didn't you use the skill pptx?", "missed", 1),
        ("no, use the pdf skill", "missed", 4),
        ("use the pptx skill instead", "missed", 1),
        ("try again with the pptx skill", "missed", 1),
        ("为什么不用pptx技能", "missed", 1),
        ("なぜpptxスキルを使わないの", "missed", 1),
        ("why don't you use my skills?", "missed", None),
        ("you should have used a skill for that", "missed", None),
        ("don't use the deploy skill", "unwanted", 2),
        ("You shouldn't have used the pdf skill here.", "unwanted", 4),
        ("why did you load that skill?", "unwanted", None),
        ("use the pptx skill", "asked", 1),
        ("make a deck without using the pptx skill", "barred", 1),
        ("now write the release notes for the last two versions, and don't use the pdf skill", "barred", 4),
    ],
)
def test_corrections(prompt, kind, skill):
    assert read_correction(prompt, NAMES) == Correction(kind, skill)


@pytest.mark.parametrize(
    "prompt",
    [
        "forgot to use sudo",
        "build the report without pdf",
        "why didn't you use the sudo skill?",
        "why didn't you use pdf output in the exporter?",
        "why didn't you run deploy?",
        "I should have used pdf for this",
        "why don't you use the pptx skill to make a deck on hiring",
        "use the pptx skill for the hiring plan",
        'add a test for the phrase "why didn\'t you use the pptx skill"',
        "the log says:\n```\nyou should have used pptx\n```",
    ],
)
def test_other_prompts_are_no_corrections(prompt):
    assert read_correction(prompt, NAMES) is None


def test_any_jumble_of_its_words_is_read_without_failing():
    words = re.split(" ", "why didn't you use the skill skills pptx / ` , . don't should have no instead \n \" 技能")
    chance = random.Random(1)
    for _ in range(2000):
        found = read_correction(" ".join(chance.choices(words, k=chance.randint(1, 12))), NAMES)
        assert found is None or found.skill_id in (None, 1)


def test_follow_ups():
    assert all(map(is_follow_up, ["continue", "Yes, do that.", "looks good, thanks!", "2", "继续", "👍"]))
    assert not any(map(is_follow_up, ["deploy", "yes, and make slides", "做幻灯片"]))


@pytest.mark.parametrize(
    ("prompt", "name", "needed", "expected"),
    [
        ("use the pptx skill", "pptx", True, "explicit"),
        ("/office:pptx on hiring", "office:pptx", True, "explicit"),
        ("run db-migrate first", "db-migrate", True, "explicit"),
        ("用pptx技能做幻灯片", "pptx", True, "explicit"),
        ("make me a slide deck", "pptx", True, "implicit"),
        ("merge the pdf files in /pdf/in", "pdf", True, "implicit"),
        ("I need slides for the Q3 board meeting", "pptx", True, "contextual"),
        ("what format should I use for a presentation?", "pptx", False, "negative"),
    ],
)
def test_taxonomy(prompt, name, needed, expected):
    assert classify(prompt, name, needed) == expected
