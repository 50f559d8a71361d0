import random
import subprocess
import sys
import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from selftuned.detect.matcher.matcher import Matcher
from selftuned.detect.matcher.ridge import Ridge
from selftuned.detect.matcher.themes import OTHER, THEME_LIMIT, themes
from selftuned.detect.matcher.types import SHORTLIST, SUSPECT, SkillProfile

SLIDES = SkillProfile(7, "slides", "Create and edit PowerPoint presentations, slide decks and speaker notes.")
INVOICES = SkillProfile(3, "invoices", "Prepare invoices for clients, with tax, and chase late payments.")
ORDINARY = [
    "why is this test flaky?",
    "rename the variable to user_count",
    "add a retry around the HTTP call",
    "continue",
    "yes, do that",
    "explain what this regex does",
    "the build fails with a linker error",
    "commit and push",
]
DECK, BILL = "turn this outline into a slide deck", "send the client an invoice for March"


def suspects(matcher, prompts):
    return [best.skill_id if best.score >= SUSPECT else None for best, *_ in matcher.rank(prompts)]


def test_the_types_load_without_numpy():
    code = "import sys, selftuned.detect.matcher.types; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("background", [[], [*ORDINARY, DECK, BILL]], ids=["no background", "ten prompts"])
def test_day_one(background):
    prompts = [DECK, BILL, *ORDINARY]
    assert suspects(Matcher([SLIDES, INVOICES], background), prompts) == [7, 3] + [None] * 8
    assert suspects(Matcher([SLIDES], background), prompts) == [7] + [None] * 9


def test_no_skills_and_no_prompts():
    assert Matcher([], ORDINARY).rank([DECK]) == [[]]
    assert Matcher([SLIDES], ORDINARY).rank([]) == []


@pytest.mark.parametrize("text", ["", " \n", "🎉🎉", "\x00\ud800", "x" * 1_000_000], ids=range(5))
def test_text_without_meaning_matches_nothing(text):
    matcher = Matcher([SLIDES, SkillProfile(1, "", text, text, [text], [text])], [text, *ORDINARY])
    assert suspects(matcher, [DECK]) == [7]
    assert suspects(Matcher([SLIDES], [text]), [text]) == [None]
    assert themes([text, text])[0].members == [0, 1]


def test_a_request_after_a_long_paste_is_read():
    paste = "-" * 50_000
    assert suspects(Matcher([SLIDES, INVOICES], ORDINARY), [f"{paste}\n{DECK}", f"{BILL}\n{paste}"]) == [7, 3]


@pytest.mark.parametrize(
    ("description", "miss", "ordinary"),
    [
        (
            "制作和编辑演示文稿与幻灯片。",
            "帮我把这个大纲做成幻灯片",
            ["这个测试为什么失败了", "帮我重构这个函数", "继续"],
        ),
        (
            "プレゼン資料やスライドを作成します。",
            "この内容でスライドを作成してください",
            ["このテストが失敗する理由を教えてください", "関数の名前を変更します", "はい"],
        ),
        (
            "Crée et modifie des présentations et des diapositives.",
            unicodedata.normalize("NFD", "FAIS UNE PRÉSENTATION de dix diapositives"),
            ["pourquoi ce test échoue ?", "renomme la variable et ajoute des logs", "oui, vas-y"],
        ),
        ("Создаёт презентации и слайды.", "сделай слайды для презентации", ["почему тест падает", "исправь ошибку"]),
    ],
    ids=["Chinese", "Japanese", "French", "Russian"],
)
def test_other_languages(description, miss, ordinary):
    matcher = Matcher([replace(SLIDES, description=description), INVOICES], [miss, *ordinary])
    assert suspects(matcher, [miss, *ordinary]) == [7] + [None] * len(ordinary)


def test_repeated_misses_do_not_become_ordinary():
    topics = [f"{a} {b}" for a in ("the spring", "our partner", "the mobile") for b in ("launch", "budget", "survey")]
    asks = ["prepare a slide deck covering", "I want a presentation for", "slides please:", "a PowerPoint explaining"]
    chores = ["fix the failing import in", "find the commit that broke", "write unit tests for", "profile the job for"]
    misses, ordinary = ([f"{start} {topic}" for start in starts for topic in topics] for starts in (asks, chores))
    matcher = Matcher([replace(SLIDES, needed=misses[::10]), INVOICES], [*misses * 20, *ordinary, *ORDINARY])
    assert suspects(matcher, misses) == [7] * len(misses)
    assert suspects(matcher, ordinary) == [None] * len(ordinary)


def test_misses_are_found_where_all_work_shares_a_few_topics():
    owners = ["the spring", "our partner", "the mobile", "the European", "last year's", "the annual", "Acme's"]
    topics = [f"{a} {b}" for a in owners for b in ("product launch", "hiring plan", "churn study", "security audit")]
    asks = {7: ["make a slide deck about", "I need slides on"], 3: ["send an invoice for", "chase the payment for"]}
    chores = ["fix the bug in", "speed up the query for", "write tests for", "explain the code behind", "refactor"]
    chores += ["add logging to", "review the diff for", "document", "find dead code in", "rename things in"]
    fired, missed = ({at: [f"{a} {b}" for a in asks[at] for b in topics[half::2]] for at in asks} for half in (0, 1))
    ordinary = [f"{chore} {topic}" for chore in chores for topic in topics]
    matcher = Matcher([replace(it, needed=fired[it.id]) for it in (SLIDES, INVOICES)], missed[7] + missed[3] + ordinary)
    assert suspects(matcher, missed[7] + missed[3]) == [7] * 28 + [3] * 28
    assert set(suspects(matcher, ordinary)) == {None}


@pytest.mark.parametrize("habit", ["fix issue #{}", "look at commit {:07x}f00", "rerun test {0} of build {0}1"])
def test_a_numbered_habit_counts_as_one_prompt(habit):
    few, many = ([*ORDINARY, DECK, BILL, *map(habit.format, range(count))] for count in (1, 1500))
    assert Matcher([SLIDES, INVOICES], many).rank(few) == Matcher([SLIDES, INVOICES], few).rank(few)


def test_the_fit_stays_sane_where_likeness_is_not_transitive():
    """Every text of one half is a little like every text of the other: just enough to make the kernel singular."""
    halves = np.arange(300) % 2
    similarity = np.maximum(np.eye(300), 0.026 * (halves[:, None] != halves)).astype(np.float32)
    ridge, targets = Ridge(similarity, np.ones(300, np.float32)), np.eye(300, 1, dtype=np.float32)
    assert np.abs(ridge.fit(targets)).max() < 0.1


@pytest.mark.parametrize("chores", [0, 10, 150])
def test_misses_of_a_vague_skill_are_shortlisted_however_usual_they_are(chores):
    topics = [f"{a} {b}" for a in ("the spring", "our partner", "the mobile") for b in ("launch", "survey", "outage")]
    asks = ["bill the client for", "chase the late payment for", "work out the tax we charge on"]
    misses = [f"{ask} {topic}" for ask in asks for topic in topics]
    body = "# ledger\n\n```sh\nmake test\n```\n\n1. Bill a client, with the tax to charge.\n2. Chase any late payment."
    vague = SkillProfile(3, "ledger", "Office things.", body, [f"use the ledger skill for {it}" for it in topics[:3]])
    ordinary = [f"{chore} in {topic}" for topic in topics for chore in ORDINARY][:chores]
    matcher = Matcher([SLIDES, vague], [*misses, *ordinary])
    assert all(best.skill_id == 3 and best.score >= SHORTLIST for best, *_ in matcher.rank(misses))
    assert suspects(matcher, ordinary) == [None] * len(ordinary)
    dismissed = Matcher([SLIDES, replace(vague, not_needed=misses[:1])], [*misses, *ordinary])
    assert dismissed.rank(misses[:1])[0][0].score < SHORTLIST


def test_triggers_and_the_body_teach_what_the_description_omits():
    prompt = "get the dunning letter out to the debtor"
    plain, *taught = (
        Matcher([SLIDES, skill], ORDINARY).rank([prompt], [frozenset({3})])[0][0].score
        for skill in (
            INVOICES,
            replace(INVOICES, needed=["write a dunning letter for this debtor"]),
            replace(INVOICES, body="Each debtor gets a dunning letter after thirty days."),
        )
    )
    assert plain < SUSPECT <= taught[0]
    assert taught[1] > 2 * plain


def test_a_trigger_that_names_the_skill_does_not_teach_its_topic():
    skill = replace(SLIDES, needed=["use the slides skill for the warehouse inventory audit"])
    prompt = "debug the warehouse inventory audit"
    assert Matcher([skill], ORDINARY).rank([prompt]) == Matcher([SLIDES], ORDINARY).rank([prompt])


@pytest.mark.parametrize(
    ("body", "copies"),
    [("```\n{}\n```", 1), ("## When not to use\n\n- {}", 1), ("Do not use it to {}.", 1), ("{}.", 3)],
    ids=["code", "a section of exclusions", "an exclusion", "boilerplate"],
)
def test_what_in_a_body_does_not_attract(body, copies):
    prompt = "rotate the expired database credentials"
    skills = [SkillProfile(at, f"office-{at}", "Office things.", body.format(prompt)) for at in range(copies)]
    bodiless = [replace(skill, body="") for skill in skills]
    assert Matcher(skills, ORDINARY).rank([prompt]) == Matcher(bodiless, ORDINARY).rank([prompt])
    assert suspects(Matcher(skills, ORDINARY), [prompt]) == [None]
    assert suspects(Matcher([replace(skills[0], body=prompt)], ORDINARY), [prompt]) == [0]


def test_a_dismissal_covers_similar_prompts_for_that_skill_only():
    wrong, similar = "fix the crash in the slide deck parser", "fix another crash in our slide deck parser"
    assert suspects(Matcher([SLIDES, INVOICES], ORDINARY), [similar]) == [7]
    matcher = Matcher([replace(SLIDES, not_needed=[wrong, BILL]), INVOICES], ORDINARY)
    assert suspects(matcher, [wrong, similar, DECK, BILL]) == [None, None, 7, 3]


def test_what_a_description_rules_out_does_not_attract():
    skill = replace(SLIDES, description=f"{SLIDES.description} Do not use for spreadsheets or pivot tables.")
    assert Matcher([skill], ORDINARY).rank(["add pivot tables to the spreadsheets"])[0][0].score < SUSPECT


def test_only_available_skills_are_ranked():
    matcher = Matcher([SLIDES, INVOICES], ORDINARY)
    everything, other, nothing = matcher.rank([DECK] * 3, [None, frozenset({3, 99}), frozenset()])
    assert [match.skill_id for match in everything] == [7, 3]
    assert [(match.skill_id, match.score < SHORTLIST) for match in other] == [(3, True)]
    assert nothing == []
    assert matcher.rank([DECK], top=1) == [everything[:1]]
    with pytest.raises(ValueError, match="one entry per prompt"):
        matcher.rank([DECK], [])


def test_copies_of_a_skill_do_not_split_its_score():
    [[alone]] = Matcher([SLIDES], ORDINARY).rank([DECK])
    copies = Matcher([replace(SLIDES, id=at) for at in range(4)], ORDINARY)
    assert copies.rank([DECK], [frozenset({1, 2})]) == [[replace(alone, skill_id=1), replace(alone, skill_id=2)]]


def test_a_score_does_not_depend_on_the_batch_or_the_build():
    rng, words = random.Random(0), " ".join([*ORDINARY, DECK, BILL]).split()
    prompts = [" ".join(rng.choices(words, k=6)) for _ in range(300)]
    together = Matcher([SLIDES, INVOICES], prompts).rank(prompts)
    again = Matcher([SLIDES, INVOICES], prompts)
    assert again.rank(prompts) == together
    assert all(0 <= second.score <= first.score <= 1 for first, second in together)
    for at in (0, 255, 256, 299):
        assert again.rank([prompts[at]])[0][0].score == pytest.approx(together[at][0].score, abs=1e-3)


def test_leaving_a_row_out_equals_fitting_without_it():
    rng = np.random.default_rng(0)
    rows, targets = rng.random((301, 40), np.float32) / 4, rng.random((301, 2), np.float32)
    similarity, doubt = rows @ rows.T, np.ones(301, np.float32)
    whole, rest = Ridge(similarity, doubt), Ridge(similarity[1:, 1:], doubt[1:])
    left_out, _ = whole.fit(targets), rest.fit(targets[1:])
    refitted = rest.predict(similarity[:1, 1:], np.array([-1]))
    assert left_out[:1] == pytest.approx(refitted, abs=1e-3)
    assert whole.predict(similarity[:1], np.array([0])) == pytest.approx(refitted, abs=1e-3)


def test_themes_group_by_request_largest_first():
    prompts = [
        "merge these two PDF reports",
        "fill in the tax form",
        "merge the scanned reports into one PDF",
        "fill in this visa form for me",
        "merge all the reports in this folder",
    ]
    found = themes(prompts)
    assert [theme.members for theme in found] == [[0, 2, 4], [1, 3]]
    assert all(theme.label in [prompts[at] for at in theme.members] for theme in found)
    assert themes([]) == []


def test_themes_are_few_and_hold_every_prompt_once():
    prompts = [*ORDINARY, DECK, BILL, "translate 你好"] * 60
    found = themes(prompts)
    assert len(found) == THEME_LIMIT + 1
    assert found[-1].label == OTHER
    assert sorted(at for theme in found for at in theme.members) == list(range(len(prompts)))
