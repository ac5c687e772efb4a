"""What a reviewer does and sees, in the words on the page."""

from playwright.sync_api import expect

from tests.harness.processes import wait_until


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def rows(page):
    return page.locator("a.alert")


def wait_until_live(page):
    expect(page.get_by_role("status", name="Connection")).to_have_text("Live")


def fill_decision(page, decision, reviewer, note=""):
    page.get_by_role("radio", name=decision).check()
    page.get_by_label("Note", exact=True).fill(note)
    page.get_by_label("Your name").fill(reviewer)


def decide(page, decision, reviewer, note=""):
    fill_decision(page, decision, reviewer, note)
    button(page, "Record decision").click()
    expect(button(page, "Reopen")).to_be_enabled()


def save_rule(page, effect=""):
    """In the open dialog, once it has shown the rule's effect."""
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Your name").fill("Ada")
    expect(dialog.get_by_role("status")).to_contain_text(f"This would {effect}".strip())
    button(dialog, "Save the rule").click()
    expect(dialog).to_have_count(0)


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_text(encoding="utf-8-sig")


def overflows_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def hold(page, pattern):
    """Holds back the page's next request to such an address. Gives a function that waits for it and gives its route."""
    held = []
    page.route(pattern, lambda route: route.continue_() if held else held.append(route))

    def route():
        wait_until(lambda: page.wait_for_timeout(10) or held, f"a request to {pattern}")
        return held[0]

    return route


def sign_in(page, token):
    page.get_by_label("Review token").fill(token)
    button(page, "Sign in").click()
