"""The pages, in headless Chromium, against a real daemon. They share one, and each test changes a skill of its own."""

import http.server
import re
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from selftuned.catalogue.lookup import SkillChoice, find_skill
from selftuned.release import proposals
from selftuned.skills.editing import with_description
from tests.box import Bench, Box, eventually
from tests.programs import find

HTML = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script></p><h1>loud</h1>'
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PROOF = {"before": 0.4, "after": 0.85, "by_type": {"implicit": {"total": 20, "before": 8, "after": 17}}}
SKILLS = {
    "pptx": "Create PowerPoint slide decks and presentations.",
    "pdf": "Extract tables from PDF files.",
    "xlsx": "Create Excel spreadsheets with formulas.",
    "markup": f"Validate web markup such as {HTML}",
}


@pytest.fixture(scope="module")
def browser():
    program = find("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture(scope="module")
def world(browser, tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("world"))
    for name, description in SKILLS.items():
        bench.add_skill(name, description)
        skill = find_skill(bench.runtime, SkillChoice(skill=name))
        before = skill.path.read_bytes()
        change = {"before": before, "after": with_description(before, f"{description} Use it often.")}
        why = HTML if name == "markup" else "Shorter requests were missed."
        proposals.record(
            bench.runtime, skill, **change, kind="description", origin="evolve", rationale=why, evidence=PROOF
        )
    bench.runtime.close()
    box = Box(bench.home)
    for hours, topic in enumerate(["hiring", "pricing", "churn"], start=1):
        box.add_session([(f"a slide deck on {topic}", "pptx"), (f"pdf tables on {topic}", "pdf")], hours_ago=hours)
        box.add_session([f"create a PowerPoint presentation about {topic}", "fix the test"], hours_ago=hours)
    box.add_session([f"validate this web markup {HTML}", "you should have used the markup skill"], 5, session="html")
    box.text("sync")
    box.text("run")
    yield box
    box.run("daemon", "stop")
    assert "Traceback" not in box.log()


@pytest.fixture
def page(browser, world):
    """Logged in, on the overview. A script error or a breach of the policy fails the test."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.link = world.json("dashboard", "--no-open", "--port", 0)["url"]
        page.goto(page.link)
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        yield page
        assert faults == []


def visit(page, address):
    page.goto(f"{page.url.split('#')[0]}#{address}")


def skill_file(world, name):
    return (world.home / ".claude/skills" / name / "SKILL.md").read_bytes()


def test_one_key_confirms_dismisses_and_undoes(page, world):
    def states():
        listed = world.json("misses", "--all", "--skill", "pptx")["misses"]
        return {miss["prompt"].split()[-1]: miss["state"] for miss in listed}

    visit(page, "/triage?skill=pptx")
    expect(page.locator(".miss")).to_have_count(3)
    page.keyboard.type("yjn")
    expect(page.locator(".miss")).to_have_text([re.compile("pricing")])
    eventually(lambda: states() == {"hiring": "confirmed", "pricing": "suspected"})
    page.keyboard.press("u")
    expect(page.locator("blockquote")).to_contain_text("churn")
    assert states() == {"hiring": "confirmed", "pricing": "suspected", "churn": "suspected"}

    page.get_by_label("Search prompts").press_sequentially("churn", delay=120)  # its letters are shortcuts too
    expect(page.locator(".miss")).to_have_count(1)
    expect(page.get_by_label("Search prompts")).to_be_focused()
    assert states()["churn"] == "suspected"


def test_a_live_update_keeps_the_selected_miss(page, world):
    for hours, topic in enumerate(["payroll", "travel"], start=1):
        world.add_session([f"create an Excel spreadsheet with formulas for {topic}"], hours_ago=hours)
    world.text("sync")
    ids = [miss["prompt_id"] for miss in world.json("misses", "--skill", "xlsx")["misses"]]
    visit(page, "/triage?skill=xlsx")
    expect(page.locator(".miss")).to_have_count(2)
    world.text("label", *ids, "--dismiss")
    expect(page.locator(".miss")).to_have_text([re.compile("payroll")])
    page.keyboard.press("y")
    expect(page.get_by_text("Confirmed: it needed xlsx.")).to_be_visible()
    assert [miss["prompt_id"] for miss in world.json("misses", "--skill", "xlsx")["misses"]] == ids[:1]

    visit(page, "/triage?skill=xlsx&show=confirmed")
    expect(page.get_by_role("button", name="Yes")).to_have_count(0)
    expect(page.locator(".miss")).to_have_text([re.compile("payroll")])
    page.keyboard.press("u")
    expect(page).to_have_url(re.compile("skill=xlsx$"))
    assert world.json("misses", "--skill", "xlsx", "--state", "confirmed")["misses"] == []


def test_approve_then_roll_back(page, world):
    original = skill_file(world, "pdf")
    visit(page, "/skills/pdf")
    expect(page.locator("ins")).to_have_text("Use it often.")
    expect(page.locator(".proof")).to_contain_text("40% → 85%")
    page.get_by_role("button", name="Approve").click()
    page.get_by_role("button", name="Roll back").click()
    page.get_by_role("button", name="Cancel").click()
    assert b"Use it often." in skill_file(world, "pdf")

    page.get_by_role("button", name="Roll back").click()
    page.get_by_role("dialog").get_by_role("button", name="Roll back").click()
    expect(page.locator("article .pill")).to_have_text("Rolled back")
    assert skill_file(world, "pdf") == original
    expect(page.locator(".chart .mark title")).to_have_text([re.compile("Deployed pdf"), re.compile("Rolled back pdf")])


def test_reject_keeps_the_file_and_the_reason(page, world):
    original = skill_file(world, "xlsx")
    visit(page, "/proposals?q=xlsx")
    page.get_by_role("button", name="Reject").click()
    page.get_by_label("Reason").fill("Too pushy.")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    (rejected,) = world.json("proposals", "--all", "--skill", "xlsx")["proposals"]
    assert (rejected["state"], skill_file(world, "xlsx")) == ("rejected", original)
    assert "Too pushy." in rejected["reason"]


def test_a_prompt_appears_by_itself_and_a_hidden_tab_asks_nothing(page, world):
    def set_hidden(hidden):
        page.evaluate(
            """(value) => { Object.defineProperty(document, "hidden", { value, configurable: true });
                            document.dispatchEvent(new Event("visibilitychange")); }""",
            hidden,
        )

    page.keyboard.type("ge")
    expect(page.get_by_role("heading", name="Sessions")).to_be_visible()
    world.hook(hook_event_name="UserPromptSubmit", prompt="typed a moment ago")
    expect(page.get_by_text("typed a moment ago")).to_be_visible()

    set_hidden(True)
    page.wait_for_timeout(500)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    world.hook(hook_event_name="UserPromptSubmit", prompt="typed while away", session_id="away")
    world.text("sessions")
    page.wait_for_timeout(700)
    assert asked == []
    set_hidden(False)
    expect(page.get_by_text("typed while away")).to_be_visible()


def test_a_job_shows_while_it_runs_and_can_be_cancelled(page, world):
    for key, value in {"models.command": '["sleep", "120"]', "models.backend": "command"}.items():
        world.text("config", "set", key, value)
    visit(page, "/skills/pptx")
    page.get_by_role("button", name="Improve").click()
    page.get_by_role("button", name="Start").click()
    page.get_by_role("link", name="Follow").click()
    job = page.locator(".item", has_text="Evolve")
    expect(job).to_contain_text("Running")
    job.get_by_role("button", name="Cancel").click()
    expect(job).to_contain_text("Cancelled")


def test_html_in_prompts_and_skills_stays_text(page):
    for address in ("/sessions/html", "/triage?show=confirmed&skill=markup", "/skills/markup", "/skills", "/proposals"):
        page.evaluate("document.querySelector('main').replaceChildren()")
        visit(page, address)
        expect(page.locator("main")).to_contain_text(HTML)
        expect(page.locator("main img, main script, h1:text('loud')")).to_have_count(0)
    assert page.evaluate("window.hacked") is None
    assert "TrustedHTML" in page.evaluate("() => { try { document.body.innerHTML = 'x' } catch (e) { return `${e}` } }")


def test_every_page_draws_and_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    for name in ("Triage", "Proposals", "Skills", "Sessions", "Workflows", "Rivals", "Listings", "Activity"):
        page.get_by_role("navigation", name="Sections").get_by_role("link", name=name).click()
        expect(page.locator("h1")).to_have_text(name)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, name
    page.locator("a.item").first.click()
    expect(page.get_by_role("heading", name="Decisions")).to_be_visible()
    page.keyboard.type("/ppt")
    page.keyboard.press("Enter")
    expect(page).to_have_title("pptx · selftune")
    visit(page, "/skills/gone")
    expect(page.get_by_text("There is no skill named gone.")).to_be_visible()


def test_only_the_browser_that_followed_the_link_gets_in(browser, page, world):
    assert "ticket" not in page.url
    assert page.context.cookies() == []
    page.goto("about:blank")
    page.goto(page.link)
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    with browser.new_context() as context:
        stranger = context.new_page()
        stranger.goto(page.url)
        expect(stranger.get_by_text("This browser has no key")).to_be_visible()
        stranger.goto(page.link)
        expect(stranger.get_by_text("This link has been used")).to_be_visible()
    world.text("dashboard", "--stop")
    expect(page.get_by_text("The dashboard is closed.")).to_be_visible()


class BlankPage(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("content-type", "text/html")
        self.end_headers()


def test_another_local_site_gets_nothing(page, world):
    api, token = f"{page.url.split('#')[0]}api", page.evaluate("localStorage.token")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
    assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]
    attempt = "([url, options]) => fetch(url, options).then(() => 'answered', () => 'refused')"
    for options in ({"mode": "no-cors"}, {"headers": {"authorization": f"Bearer {token}"}}):
        assert page.evaluate(attempt, [f"{api}/pause", {"method": "POST", **options}]) == "refused"
    assert not world.json("status")["bill"]["paused"]


@pytest.mark.parametrize("address", ["/skills?page=-1", "/sessions/%"])
def test_a_mangled_link_leads_back_to_the_overview(page, address):
    visit(page, address)
    expect(page.get_by_role("link", name="Go to the overview")).to_be_visible()


def test_a_forgotten_prompt_leaves_the_page_even_if_it_is_selected(page, world):
    private = world.add_session(["create an Excel spreadsheet with formulas for my debts"], hours_ago=1)
    world.text("sync")
    world.text("misses")
    visit(page, "/triage?skill=xlsx&q=debts")
    expect(page.locator(".miss")).to_have_text([re.compile("my debts")])
    world.text("forget", "--session", private.stem)
    expect(page.get_by_text("my debts")).to_have_count(0)
