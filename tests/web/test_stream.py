import socket

from streams.client import Client
from tests import music
from tests.harness.monitors import Monitor
from tests.web.api import Api, fresh_seed, next_alert


def test_subscriber_sees_an_alert_opened_updated_and_resolved(api):
    api.flagged_pair()
    with api.stream() as events:
        alert = api.flagged_pair(title="two\nlines\u2028")
        confirmed = api.decide(alert, "confirmed").json()
        api.call("DELETE", f"/v1/works/{alert['upload']['id']}")
        received = [next_alert(events)[1] for _ in range(3)]

    assert [event["type"].rpartition(".")[2] for event in received] == ["opened", "updated", "resolved"]
    assert {event["subject"] for event in received} == {alert["id"]}
    assert len({event["id"] for event in received}) == 3
    assert [event["data"] for event in received[:2]] == [alert, confirmed]


def test_stream_resumes_after_last_event_id_and_replays_from_any_position(api):
    start = api.get("/v1/alerts")["position"]
    first, second = api.flagged_pair(), api.flagged_pair()

    with api.stream(after=start) as events:
        position, event = next_alert(events)
    assert event["subject"] == first["id"]
    with api.stream({"Last-Event-ID": position}, after=start) as events:
        assert next_alert(events)[1]["subject"] == second["id"]
    with api.stream(after=0) as events:
        while next_alert(events)[1]["subject"] != first["id"]:
            pass
        assert next_alert(events)[1]["subject"] == second["id"]


def test_connection_lost_before_any_alert_resumes_with_no_gap(api):
    with api.stream() as events:
        position = next(events)["id"]
    missed = api.flagged_pair()

    with api.stream({"Last-Event-ID": position}) as events:
        assert next_alert(events)[1]["subject"] == missed["id"]


def test_idle_stream_sends_heartbeats_at_once_and_again(api):
    with api.stream(heartbeat=0.1) as events:
        assert [next(events)["event"] for _ in range(3)] == ["heartbeat"] * 3


def test_malformed_position_is_refused(api):
    assert api.call("GET", "/v1/alerts/stream", headers={"Last-Event-ID": "yesterday"}).refusal == (400, "invalid")


def test_subscriber_that_reads_nothing_holds_nobody_up(api):
    alert = api.flagged_pair()
    with socket.socket() as stalled, api.stream() as events:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", api.monitor.port))
        stalled.sendall(b"GET /v1/alerts/stream?after=0 HTTP/1.1\r\nHost: localhost\r\n\r\n")
        # Each event carries the growing history: some 15 MB in all, which is past the sockets' buffers.
        for _ in range(20):
            alert = api.decide(alert, "confirmed", note="歌" * 6000).json()
            body = {"revision": alert["revision"], "note": "歌" * 6000}
            alert = api.call("POST", f"/v1/alerts/{alert['id']}/reopen", body).json()
            assert [next_alert(events)[1]["data"]["status"] for _ in range(2)] == ["confirmed", "open"]
        latest = api.flagged_pair()

        assert next_alert(events)[1]["subject"] == latest["id"]


async def test_client_follows_across_a_restart_and_open_streams_do_not_block_shutdown(tmp_path):
    seed = fresh_seed()
    with Monitor(tmp_path) as monitor:
        async with Client(monitor.url) as client:
            await client.publish("original", music.song(seed), wait_seconds=60)
            await client.publish("copy", music.song(seed, semitones=1), wait_seconds=60)
            events = client.follow(after="0")
            _, opened = await anext(events)

            assert monitor.stop() == 0
            monitor.start()
            await client.decide(opened.data, "licensed", note="cleared with the owner")
            _, resolved = await anext(events)
            await events.aclose()

        assert (opened.type, resolved.type) == ("melstream.alert.opened", "melstream.alert.resolved")
        assert Api(monitor).get("/v1/works/copy")["verdict"] == "clear"
        assert "Traceback" not in monitor.log
