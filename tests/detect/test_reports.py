from selftuned.reports.misses import MissesRequest, list_misses
from selftuned.reports.skill import SkillRequest, describe_skill
from selftuned.reports.skills import SkillsRequest, list_skills
from selftuned.reports.status import StatusRequest, status
from tests.box import eventually
from tests.detect.scene import CODING, SLIDES, TABLES, examine, install, misses


def test_status_says_that_it_is_behind_rather_than_wait(bench):
    install(bench)
    for _ in range(3):
        bench.add_session([SLIDES])
    bench.sync()
    early = status(bench.runtime, StatusRequest())
    assert (early.health, early.behind, early.suspected) == ("unknown", True, 0)

    examine(bench)
    late = status(bench.runtime, StatusRequest())
    assert (late.health, late.behind, late.suspected, late.confirmed) == ("critical", False, 3, 0)
    assert [item.skill for item in late.attention] == ["pptx"]


def test_misses_are_paged_and_searched(bench):
    install(bench)
    for age in range(3):
        bench.add_session([f"{SLIDES} at {age}0%"], hours_ago=age)
    everything = misses(bench)
    pages = [list_misses(bench.runtime, MissesRequest(limit=2, offset=offset)) for offset in (0, 2)]

    assert [miss for page in pages for miss in page.misses] == everything
    assert [page.more for page in pages] == [True, False]
    assert misses(bench, search="10% powerpoint") == [everything[1]]
    assert misses(bench, search="%%") == misses(bench, skill="pdf") == misses(bench, agent="codex") == []


def test_a_search_says_when_it_left_older_misses_out(bench, monkeypatch):
    install(bench)
    for age in range(4):
        bench.add_session([f"{SLIDES} at {age}0%"], hours_ago=age)
    everything = misses(bench)
    assert list_misses(bench.runtime, MissesRequest(search="30%")).searched_since is None

    monkeypatch.setattr("selftuned.reports.misses.SEARCHED", 2)
    recent, whole = (list_misses(bench.runtime, MissesRequest(search="30%", all=it)) for it in (False, True))

    assert (recent.misses, recent.searched_since) == ([], everything[2].at)
    assert (whole.misses, whole.searched_since) == (everything[3:], None)


def test_a_skills_page(bench):
    install(bench)
    for day in range(6):
        bench.add_session([(f"make slides on topic {day}", "pptx")], hours_ago=24 * (20 - day))
        bench.add_session([f"{SLIDES} on topic {day}"], hours_ago=24 * (10 - day))
    bench.add_session([("use the pptx skill for a deck", "pdf"), "you should have used pptx"])
    examine(bench)

    page = describe_skill(bench.runtime, SkillRequest(skill="pptx"))

    assert (page.skill.triggers, page.skill.suspected, page.skill.confirmed, page.trend) == (6, 6, 1, "down")
    assert (page.by_type["implicit"].interval, page.by_type["explicit"].trigger_rate) == ((0.2538, 0.7462), 0)
    assert page.by_type["contextual"].trigger_rate is None
    assert [(it.cause, it.misses) for it in page.causes] == [("wording", 6), ("sibling", 1)]
    assert [(it.skill, it.took, it.lost) for it in page.rivals] == [("pdf", 1, 0)]
    assert sum(theme.misses for theme in page.themes) == sum(it.chances for it in page.periods) - 6 == 7
    (listed,) = [it for it in list_skills(bench.runtime, SkillsRequest()).skills if it.name == "pptx"]
    assert (listed.rates[0], listed.rates[4], listed.rates[8]) == (None, 1, 0)
    assert 0 < page.listings[0].characters < page.listings[0].budget


def test_a_terminal_session(box):
    install(box)
    assert box.text("status").startswith("unknown: 3 skills")
    box.add_session([CODING, f"{SLIDES} \x1b[2J", (TABLES, "pdf")], hours_ago=1)
    box.text("sync")

    (miss,) = box.json("misses", "--all")["misses"]
    assert (miss["skill"], miss["state"], miss["evidence"], miss["cause"]) == (
        "pptx",
        "suspected",
        "matcher",
        "wording",
    )
    assert "\x1b" not in box.text("misses")
    assert "0 confirmed, 1 suspected" in box.text("last")
    assert "confirmed miss" in box.text("label", miss["prompt_id"], "--confirm")
    assert "·········█" in box.text("skills")
    assert "wording" in box.text("skills", "pptx")
    assert "pptx  " in box.text("why", "make a PowerPoint slide deck")
    assert box.error("misses", "--confirm")["code"] == "NOT_MEASURED"

    # A correction counts as soon as its hook reports it, with no transcript and no command.
    for prompt in ("roll it out to production", "why didn't you use the deploy skill?"):
        box.hook(hook_event_name="UserPromptSubmit", prompt=prompt)
    with box.http() as client:
        eventually(lambda: client.get("/misses", params={"skill": "deploy", "show": "confirmed"}).json()["misses"])
