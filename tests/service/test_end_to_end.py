"""The real command judges three uploads, of which one copies another."""

from streams.runtime.settings import Settings
from tests import music
from tests.harness.monitors import Monitor, cluster_options, melstream
from tests.harness.processes import wait_until
from tests.service.scenes import platform_on, until

NOTES = 80


def trio(seed):
    return {
        f"original-{seed}": music.song(seed, NOTES),
        f"unrelated-{seed}": music.song(seed + 100, NOTES),
        f"copy-{seed}": music.song(seed, NOTES, semitones=3),
    }


def assert_is_the_copy(alert, seed):
    assert (alert["upload"]["id"], alert["source"]["id"]) == (f"copy-{seed}", f"original-{seed}")
    [passage] = alert["match"]["passages"]
    assert passage["transposition_semitones"] == 3
    for side in ("query", "source"):
        assert (passage[side]["first_note"], passage[side]["last_note"]) == (0, NOTES - 1)


def refit(monitor, *options):
    melstream("refit", "--data", monitor.data, *options)
    wait_until(lambda: monitor.get("/v1/operations").json()["generation"] == 2, "the new generation")


async def test_plain_kafka_clients_get_three_verdicts_and_one_alert_before_and_across_a_refit(
    tmp_path, kafka, redis_server, topic_prefix
):
    options = cluster_options(kafka, redis_server, topic_prefix)
    with Monitor(tmp_path, *options) as monitor:
        async with platform_on(Settings(kafka=kafka.hosts, topic_prefix=topic_prefix)) as platform:
            for seed in (1, 2):
                for work_id, data in trio(seed).items():
                    if work_id == "copy-2":
                        refit(monitor, *options)
                    await platform.send(work_id, data)
                    await platform.verdicts(work_id)

            async def both_alerts():
                return len(await platform.received("alerts")) >= 2

            await until(both_alerts)
            assert monitor.stop() == 0
            verdicts, alerts = await platform.received("verdicts"), await platform.received("alerts")

    assert [(event["id"], event["data"]["verdict"]) for event in verdicts] == [
        (f"{work_id}@1", "flagged" if work_id.startswith("copy") else "clear") for work_id in trio(1) | trio(2)
    ]
    assert len(alerts) == 2
    for seed, event in zip((1, 2), alerts, strict=True):
        assert (event["specversion"], event["type"]) == ("1.0", "melstream.alert.opened")
        assert event["data"]["url"] == f"{monitor.url}/#/cases/{event['subject']}"
        assert_is_the_copy(event["data"], seed)


def test_http_with_no_kafka_gives_three_verdicts_and_one_alert_before_and_across_a_refit(tmp_path):
    with Monitor(tmp_path) as monitor:
        for seed in (1, 2):
            for work_id, data in trio(seed).items():
                if work_id == "copy-2":
                    refit(monitor)
                verdict = monitor.put(work_id, data, wait=60).json()["verdict"]
                assert verdict == ("flagged" if work_id.startswith("copy") else "clear")
        alerts = monitor.get("/v1/alerts", sort="oldest").json()["alerts"]
        assert monitor.stop() == 0

    assert len(alerts) == 2
    for seed, alert in zip((1, 2), alerts, strict=True):
        assert_is_the_copy(alert, seed)
