"""One decision for an upload's tune, and many cases in one step."""

from playwright.sync_api import expect

from melstream.tunes import joined, transposed
from tests import music
from tests.dashboard.actions import button, decide, rows


def decide_in_dialog(page, decision):
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("radio", name=decision).check()
    dialog.get_by_label("Your name").fill("Ada")
    button(dialog, "Record decision").click()
    expect(dialog).to_have_count(0)


def medley(platform):
    """An upload with two sources of one tune and one of another."""
    reel, waltz = platform.tune(80), platform.tune(60)
    platform.publish("reel", reel, owner=platform.tag)
    platform.publish("reel2", transposed(reel, 2), owner=platform.tag)
    platform.publish("waltz", waltz)
    return platform.publish("medley", joined(reel, waltz))


def test_one_decision_settles_a_tune_and_leads_on_to_the_medleys_other_source(visit, platform):
    medley(platform)
    page = visit(f"queue?text={platform.tag}")
    rows(page).filter(has_text="-reel").first.click()
    expect(page.get_by_role("checkbox", name="And 1 other alert on the same music")).to_be_checked()

    decide(page, "Coincidence", "Ada")

    page.get_by_role("main").get_by_role("link", name="Queue", exact=True).click()
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).to_contain_text("waltz")


def test_selected_cases_are_decided_at_once_and_one_undo_takes_it_back(visit, platform):
    medley(platform)
    page = visit(f"queue?text={platform.tag}")

    page.get_by_role("checkbox", name="-reel2").check()
    expect(page.get_by_text("2 selected")).to_be_visible()
    button(page, "Decide selected…").click()
    decide_in_dialog(page, "Licensed")

    expect(rows(page)).to_have_count(1)
    expect(page.get_by_role("status", name="Your last step")).to_contain_text("Decided 2 cases: Licensed.")
    page.reload()
    button(page, "Undo").click()
    expect(rows(page)).to_have_count(3)


def test_all_of_one_kind_are_decided_except_one_that_came_meanwhile(visit, platform, monitor):
    def echo(name):
        tune = platform.tune(200)
        return platform.flag(name, source=tune, upload=music.lifted(tune, platform.tune(200), count=40))

    stolen, seen = platform.flag("stolen"), echo("seen")
    page = visit(f"queue?text={platform.tag}&min_score=1")
    page.get_by_label("Order").select_option("By kind")
    expect(rows(page)).to_contain_text(["Same sequence", "Passage"])
    page.get_by_label("Kind of match").select_option("Passage")

    button(page, "Decide all 1 that fit…").click()
    unseen = echo("unseen")
    decide_in_dialog(page, "Coincidence")

    expect(page.get_by_role("status", name="Your last step")).to_contain_text("Left 1 case")
    assert [monitor.work(each.upload)["verdict"] for each in (stolen, seen, unseen)] == ["flagged", "clear", "flagged"]


def test_the_queue_is_filtered_by_date(visit, platform):
    platform.flag()
    page = visit(f"queue?text={platform.tag}&from=2020-01-01")
    expect(rows(page)).to_have_count(1)

    page.get_by_label("to", exact=True).fill("2020-12-31")

    expect(page.get_by_text("No case fits these filters")).to_be_visible()
