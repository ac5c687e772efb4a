"""Looking over the whole catalogue: uses of a tune, filters, reports, exports and the audit of the references."""

import csv
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from streams.contract.cells import as_constant
from tests import music
from tests.harness.monitors import Monitor, melstream
from tests.harness.processes import wait_until
from tests.web.api import Api, fresh_seed, work_path


def test_checking_a_file_lists_every_stored_work_with_its_tune(api, tmp_path):
    seed = fresh_seed()
    for copy in range(21):
        api.put(f"use-{copy}", music.song(seed, semitones=copy % 7), owner=f"owner {copy}")
    api.put("unrelated", music.song(fresh_seed()))
    api.call("DELETE", work_path("use-20"))
    (tmp_path / "mine.mid").write_bytes(music.song(seed))

    checked = api.call("POST", "/v1/check", music.song(seed), owner="owner 0").json()

    assert checked["total_uses"] == 20
    assert [use["work"] for use in checked["uses"]] == [f"use-{copy}" for copy in range(20)]
    assert [use["verdict"] for use in checked["uses"][:2]] == ["clear", "flagged"]
    assert api.call("POST", "/v1/check", music.song(fresh_seed())).json()["uses"] == []
    assert "with this tune: 20" in melstream("check", tmp_path / "mine.mid", "--url", api.url).stdout


def test_works_are_filtered_by_owner_and_verdict(api):
    seed, ada, bob = fresh_seed(), "Ada Filter", "Bob Filter"
    api.put("hers", music.song(seed), owner=ada)
    api.put("his", music.song(fresh_seed()), owner=bob)
    api.put("his-copy", music.song(seed), owner=bob)
    api.put("his-junk", b"words", owner=bob, title="Shopping list")

    def listed(**filters):
        return [(work["id"], work["verdict"]) for work in api.get("/v1/works", **filters)["works"]]

    assert listed(owner=bob) == [("his-copy", "flagged"), ("his", "clear")]
    assert listed(owner="Bob") == []
    assert listed(verdict="clear") == [("his", "clear"), ("hers", "clear")]
    assert listed(owner=bob, verdict="rejected") == listed(text="shopping", verdict="rejected")
    assert listed(owner=bob, verdict="rejected") == [("his-junk", "rejected")]
    printed = melstream("works", "--owner", bob, "--verdict", "flagged", "--json", "--url", api.url).stdout
    assert json.loads(printed)["id"] == "his-copy"


def test_report_counts_exactly_what_happened_in_its_period(api):
    api.decide(api.flagged_pair(owner="Too Early"), "confirmed")
    start = datetime.now(UTC)
    for owner, decision in [("Twice", "confirmed"), ("Twice", "confirmed"), ("Once", "confirmed"), ("No", "licensed")]:
        last = api.decide(api.flagged_pair(owner=owner), decision).json()
    api.put("report-junk", b"words")
    end = datetime.now(UTC)
    api.decide(api.flagged_pair(owner="Too Late"), "confirmed")

    report = api.get("/v1/report", start=start.isoformat(), end=end.isoformat())

    assert (report["uploads"], report["alerts_opened"]) == (9, 4)
    assert report["verdicts"] == {"flagged": 4, "clear": 4, "too_short": 0, "rejected": 1}
    assert {name: count for name, count in report["decisions"].items() if count} == {"confirmed": 3, "licensed": 1}
    assert [tuple(each.values()) for each in report["top_owners"]] == [("Twice", 2), ("Once", 1)]
    waited = datetime.fromisoformat(last["history"][-1]["at"]) - datetime.fromisoformat(last["opened_at"])
    assert 0 < report["median_seconds_to_decide"] <= report["p90_seconds_to_decide"] >= waited.total_seconds() - 1e-6
    days = {"start": f"{start - timedelta(days=1):%F}", "end": f"{datetime.now(UTC):%F}"}
    assert api.get("/v1/report", **days)["uploads"] == api.get("/v1/report")["uploads"] >= 13
    assert api.get("/v1/report", end="2001-01-01")["median_seconds_to_decide"] is None
    printed = melstream("report", "--from", start.isoformat(), "--to", end.isoformat(), "--url", api.url).stdout
    assert "Uploads: 9 (4 flagged" in printed


@pytest.mark.parametrize(
    "period", [{"start": "May"}, {"end": "2024-13-01"}, {"start": "2024-05-02", "end": "2024-05-01"}]
)
def test_report_refuses_a_period_that_is_unclear(api, period):
    assert api.call("GET", "/v1/report", **period).refusal == (400, "invalid")


def test_ids_stay_text_in_a_spreadsheet_and_unchanged_for_a_program(api):
    seed = fresh_seed()
    api.put("1-2", music.song(seed), title="=1+1")
    api.put("00012345678905", music.song(seed), owner="Plain Name 2")

    def row(**query):
        body = api.call("GET", "/v1/alerts.csv", work="1-2", **query).body
        (found,) = csv.DictReader(io.StringIO(body.decode("utf-8-sig")))
        return [found[name] for name in ("upload", "source", "upload_owner", "source_title")]

    assert row() == ["00012345678905", "1-2", "Plain Name 2", "'=1+1"]
    assert row(spreadsheet="true") == ['="00012345678905"', '="1-2"', "Plain Name 2", "'=1+1"]


def test_only_text_that_a_spreadsheet_would_convert_is_wrapped():
    assert all(map(as_constant, ["1e5", "MARCH1", "3 May", "TRUE", "12:30 pm", "50%", "+49 30 1234", "1,000", "(7)"]))
    assert not any(map(as_constant, ["", "May", "song-1", '1"&A1&"', "=1", "1;2", "9" * 256]))


def test_export_holds_everything_in_open_formats(api, tmp_path):
    data = music.song(fresh_seed())
    api.put("../exported", data, owner="Ada Export", title="Leaving")
    alert = api.get(f"/v1/alerts/{api.put('exported-copy', data).json()['matches'][0]['alert']}")
    api.decide(alert, "confirmed", note="Clearly", reviewer="Rae")
    api.put("exported-junk", b"words")
    api.call("PUT", "/v1/licences", first="../exported", second="someday")

    melstream("export", tmp_path / "all.zip", "--url", api.url)

    with zipfile.ZipFile(tmp_path / "all.zip") as archive:

        def lines(name):
            return list(map(json.loads, archive.read(f"{name}.jsonl").splitlines()))

        (work,) = [each for each in lines("works") if each["id"] == "../exported"]
        assert (work["title"], archive.read(work["file"]), work["file"][-4:]) == ("Leaving", data, ".mid")
        verdicts = {each["id"]: each["verdict"] for each in lines("verdicts")}
        assert (verdicts["exported-copy"], verdicts["exported-junk"]) == ("flagged", "rejected")
        assert len(lines("alerts")) == api.get("/v1/alerts")["total"]
        assert [each["decision"] for each in lines("decisions") if each["alert"] == alert["id"]] == ["confirmed"]
        assert any(each["terms"].get("to_work") == "someday" for each in lines("rules"))
        assert [each["subject"] for each in lines("events")].count(alert["id"]) == 2


def test_audit_queues_each_later_reference_against_the_earlier_and_keeps_decisions(tmp_path):
    folder = tmp_path / "references"
    folder.mkdir()
    for name, data in {"a-cover": music.song(1, semitones=2), "b-first": music.song(1), "other": music.song(2)}.items():
        (folder / f"{name}.mid").write_bytes(data)
    (tmp_path / "sheet.csv").write_text("file,owner,released\na-cover.mid,Bob,2020\nb-first.mid,Ada,1990\n")

    with Monitor(tmp_path) as monitor:
        api = Api(monitor)
        melstream("import", folder, "--metadata", tmp_path / "sheet.csv", "--data", monitor.data)
        assert api.get("/v1/alerts")["total"] == 0

        assert api.call("POST", "/v1/audit").json()["references"] == 3
        wait_until(lambda: not api.get("/v1/audit")["waiting"])
        (alert,) = api.get("/v1/alerts")["alerts"]
        assert (alert["upload"]["id"], alert["source"]["id"]) == ("a-cover.mid", "b-first.mid")
        assert monitor.work("a-cover.mid")["verdict"] == "flagged"

        api.decide(alert, "licensed")
        assert "3 references" in melstream("audit", "--references", "--url", api.url).stdout
        assert [each["status"] for each in api.get("/v1/alerts")["alerts"]] == ["dismissed"]
        assert monitor.work("a-cover.mid")["verdict"] == "clear"
