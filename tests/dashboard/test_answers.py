from hypothesis import given, settings
from hypothesis import strategies as st

from selftuned.dashboard.asking import PAGE_SIZE
from selftuned.dashboard.sessions import SessionRequest, tell_session
from selftuned.dashboard.skills import SkillPageRequest, SkillStoryRequest, page_skills, tell_skill
from selftuned.dashboard.timeline import TimelineRequest, rate_timeline
from selftuned.dashboard.versions import mark_rewording
from selftuned.detect.examine import catch_up

texts = st.text("ab ,.\n幻灯é", max_size=60)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(texts, texts)
def test_a_marked_rewording_holds_both_texts_exactly(before, after):
    pieces = mark_rewording(before, after)
    old, new = ("".join(it.text for it in pieces if it.change != other) for other in ("added", "removed"))
    assert (old, new) == (("", "") if before == after else (before, after))


def test_skills_are_paged_and_searched_with_names_first(bench):
    for number in range(PAGE_SIZE + 2):
        bench.add_skill(f"skill-{number:02}", "Works with zebras." if number == 3 else "Something else.")
    bench.add_skill("zebra", "Stripes.")
    last = page_skills(bench.runtime, SkillPageRequest(page=9))
    assert (last.page, last.more, [row.name for row in last.rows]) == (2, False, ["skill-25", "skill-26", "zebra"])
    assert [row.name for row in page_skills(bench.runtime, SkillPageRequest(q="ZEBRA")).rows] == ["zebra", "skill-03"]


def test_skills_with_one_name_each_have_a_page(bench):
    bench.add_skill("deploy", "The user's.")
    bench.add_skill("deploy", "The project's.", root="project/.claude/skills")
    bench.add_session(["hello there"])
    bench.sync()
    rows = page_skills(bench.runtime, SkillPageRequest()).rows
    stories = [tell_skill(bench.runtime, SkillStoryRequest(skill=row.key)) for row in rows]
    assert sorted(story.report.skill.description for story in stories) == ["The project's.", "The user's."]
    assert list(stories[0].namesakes.values()) == [rows[1].key]


def test_a_link_to_a_prompt_opens_the_page_that_holds_it(bench):
    bench.add_session([f"step {number}" for number in range(PAGE_SIZE + 1)], session="long")
    bench.sync()
    last = tell_session(bench.runtime, SessionRequest(id="long", page=2)).rows[0]
    assert tell_session(bench.runtime, SessionRequest(id="long", prompt=last.id)).rows == [last]
    assert tell_session(bench.runtime, SessionRequest(id="long", prompt=last.id, page=1)).page == 1


def test_the_timeline_has_a_point_for_each_period_with_evidence(bench):
    bench.add_skill("pptx", "Create PowerPoint slide decks.")
    assert rate_timeline(bench.runtime, TimelineRequest(skill="pptx")).drawing is None
    for days in (2, 20, 20, 40):
        bench.add_session([("make slides", "pptx")], hours_ago=days * 24)
    bench.sync()
    catch_up(bench.work())
    timeline = rate_timeline(bench.runtime, TimelineRequest(skill="pptx"))
    assert [note.split(": ")[1] for note in timeline.caption.split(". ")] == ["100%, 2 of 2", "100%, 1 of 1"]
    assert timeline.drawing.model_dump_json().count('"tag":"circle"') == 2
