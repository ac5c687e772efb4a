"""When a work is withdrawn or replaced, no page goes on showing it or offering what can no longer be done."""

import pytest
from playwright.sync_api import expect

from melstream.tunes import transposed
from tests.dashboard.actions import button, region, wait_until_live


def dismiss(monitor, case):
    revision = monitor.get(f"/v1/alerts/{case.id}").json()["revision"]
    assert monitor.post(f"/v1/alerts/{case.id}/decision", {"revision": revision, "decision": "licensed"}).status == 200


def withdraw(monitor, work):
    assert monitor.request("DELETE", f"/v1/works/{work}").status == 204


@pytest.mark.parametrize("change", ["withdrawn", "replaced"])
def test_a_dismissed_case_drops_its_music_and_offers_when_the_source_goes(visit, windows, platform, monitor, change):
    windows.expect_failed_requests("404")
    case = platform.flag()
    dismiss(monitor, case)
    page, upload = visit(f"cases/{case.id}"), visit(f"works/{case.upload}")
    expect(region(page, "Piano rolls")).to_be_visible()
    expect(region(upload, "Closest earlier works")).to_contain_text(case.source)

    withdraw(monitor, case.source) if change == "withdrawn" else platform.publish("copy-source", platform.tune())

    expect(page.get_by_role("heading", name=f"Earlier work {change}")).to_be_visible()
    for gone in (region(page, "Piano rolls"), button(page, "Reopen"), page.get_by_role("link", name="public domain")):
        expect(gone).to_have_count(0)
    expect(page.get_by_role("link", name=case.source)).to_have_count(0 if change == "withdrawn" else 2)
    expect(upload.get_by_role("row").filter(has_text=case.source).filter(has_text="100%")).to_have_count(0)


def test_a_case_that_is_held_as_evidence_keeps_its_music_but_cannot_be_reopened_without_its_source(
    visit, platform, monitor
):
    case = platform.flag()
    revision = monitor.get(f"/v1/alerts/{case.id}").json()["revision"]
    monitor.post(f"/v1/alerts/{case.id}/decision", {"revision": revision, "decision": "confirmed"})
    monitor.post("/v1/rules", {"terms": {"kind": "hold", "alert": case.id}})
    page = visit(f"cases/{case.id}")
    expect(button(page, "Reopen")).to_be_visible()

    withdraw(monitor, case.source)

    expect(button(page, "Reopen")).to_have_count(0)
    expect(region(page, "Piano rolls")).to_be_visible()


def test_open_pages_give_up_the_notes_of_a_withdrawn_work(visit, windows, platform, monitor):
    windows.expect_failed_requests("404")
    first, second = (platform.publish(name, platform.tune(60))["id"] for name in ("first", "second"))
    pages = [visit(f"works/{first}"), visit(f"compare?a={first}&b={second}")]
    for page in pages:
        expect(page.locator(".roll").first).to_be_visible()

    withdraw(monitor, first)

    for page in pages:
        expect(page.locator(".roll")).to_have_count(0)


def test_a_family_follows_its_works_as_they_come_go_and_change(visit, windows, platform, monitor):
    windows.expect_failed_requests("404")
    tune = platform.tune(80)
    first = platform.flag("second", source=tune)
    dismiss(monitor, first)
    platform.publish("third", transposed(tune, 1))
    fourth = platform.publish("fourth", transposed(tune, 2))
    (case,) = [match["alert"] for match in fourth["matches"] if match["work"].endswith("third")]
    page = visit(f"families/{case}")
    wait_until_live(page)
    expect(page.get_by_role("article", name=first.source)).to_contain_text("4 works")

    platform.publish("second-source", platform.tune(80))
    expect(page.get_by_role("article", name=first.upload, exact=True)).to_contain_text("3 works")
    withdraw(monitor, first.upload)
    expect(page.get_by_role("article", name=f"{platform.tag}-third")).to_contain_text("2 works")
