from playwright.sync_api import expect, sync_playwright

from tests.dashboard.test_browser import FLAGS, HTML
from tests.programs import find
from tests.team.hubs import payload


def test_the_page_asks_for_a_token_shows_members_text_as_text_and_locks_on_revocation(hub):
    token, program = hub.add("ann"), find("chromium")
    hub.put(token, payload(name=f"pptx {HTML}", text=HTML, triggers=3, causes={"cut": 1}, outcome="stable"))
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page, errors = playwright.chromium.launch(executable_path=program, args=FLAGS).new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Policy" in message.text and errors.append(message.text))
        page.goto(hub.url)
        for typed, answer in (("wrong", "does not know this token"), (f" {token} ", "3 of 4 chances")):
            page.get_by_label("Token").fill(typed)
            page.keyboard.press("Enter")
            expect(page.get_by_text(answer)).to_be_visible()
        page.get_by_role("link", name="pptx").click()
        expect(page.locator(".version")).to_contain_text("Proved out")
        expect(page.locator(".version .quoted")).to_have_text(HTML)
        expect(page.locator(".causes")).to_contain_text("Description cut short")
        assert page.evaluate("window.hacked") is None
        hub.revoke("ann")
        page.get_by_role("link", name="Members").click()
        expect(page.get_by_label("Token")).to_be_visible()
    assert errors == []
