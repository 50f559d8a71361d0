"""A page's work is counted, in SQLite's steps and in Python's calls, so no clock is involved."""

import cProfile
import pstats

from sqlalchemy import Engine, event

from selftuned.catalogue.rota import TURNS
from selftuned.dashboard import activity, listings, overview, sessions, skills, timeline, triage
from selftuned.dashboard.asking import PageRequest
from selftuned.detect.confirm import confirm
from tests.detect.scene import CODING, SLIDES, examine, install, skill

PAGES = {
    "frame": overview.frame,
    "overview": overview.overview,
    "timeline": lambda runtime: timeline.rate_timeline(runtime, timeline.TimelineRequest()),
    "triage": lambda runtime: triage.page_misses(runtime, triage.TriageRequest()),
    "skills": lambda runtime: skills.page_skills(runtime, skills.SkillPageRequest()),
    "skill": lambda runtime: skills.tell_skill(runtime, skills.SkillStoryRequest(skill="pptx")),
    "sessions": lambda runtime: sessions.page_sessions(runtime, PageRequest()),
    "listings": lambda runtime: listings.page_listings(runtime, listings.ListingsRequest()),
    "activity": lambda runtime: activity.activity(runtime, PageRequest()),
}


def add_projects(bench, numbers, hours_ago):
    for number in numbers:
        (folder := bench.home / f"project-{number}").mkdir()
        bench.add_session([(SLIDES, "pptx" if number % 2 else None), CODING], hours_ago + number / 10, cwd=folder)
    examine(bench)


def work_of(page, runtime):
    steps, profile = [], cProfile.Profile()

    def count_steps(connection, cursor, *_):
        cursor.connection.set_progress_handler(lambda: steps.append(1), 1)

    page(runtime)
    event.listen(Engine, "before_cursor_execute", count_steps)
    try:
        profile.runcall(page, runtime)
    finally:
        event.remove(Engine, "before_cursor_execute", count_steps)
    return len(steps), pstats.Stats(profile).total_calls


def test_no_page_does_more_work_at_ten_times_the_history(bench):
    install(bench)
    add_projects(bench, range(2 * TURNS), hours_ago=1)
    before = {name: work_of(page, bench.runtime) for name, page in PAGES.items()}
    add_projects(bench, range(2 * TURNS, 20 * TURNS), hours_ago=24 * 100)
    after = {name: work_of(page, bench.runtime) for name, page in PAGES.items()}

    assert all(steps for steps, _ in before.values())
    growth = {name: max(new / old for new, old in zip(after[name], before[name], strict=True)) for name in PAGES}
    assert {name: times for name, times in growth.items() if times > 1.05} == {}


def test_finding_one_agents_prompts_for_the_judge_does_not_walk_its_history(bench):
    def look(_):
        return confirm(bench.work(), skill(bench, "pptx"), max_calls=0, agent="claude_code")

    install(bench)
    add_projects(bench, range(2 * TURNS), hours_ago=1)
    before, _ = work_of(look, bench.runtime)
    add_projects(bench, range(2 * TURNS, 20 * TURNS), hours_ago=24 * 100)

    assert look(None).waiting == 2 * TURNS
    assert work_of(look, bench.runtime)[0] <= 1.05 * before
