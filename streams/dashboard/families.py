"""Tune families: the works that alerts link, split so that a medley welds no two tunes together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime

from melstream.methods.spectral import join_tied, split_families
from streams.contract.records import Alert, WorkInfo
from streams.dashboard.precedence import rank, since_in

_MOST = 0.5
"""A medley can share more than this with only one of its tunes."""


def group_works(alerts: Sequence[Alert]) -> list[list[str]]:
    """The ids in each family, largest family first."""
    alerts = _without_lone_quotations(alerts)
    edges = list(map(_edge, alerts))
    return join_tied(split_families(edges), edges, [_edge(alert) for alert in alerts if _is_one_tune(alert)])


def earliest_first(works: Sequence[WorkInfo], alerts: Sequence[Alert]) -> list[WorkInfo]:
    """A family's works by the priority that the rules gave them in its alerts."""
    sinces = defaultdict(list)
    for alert in alerts:
        for work_id, since in since_in(alert).items():
            sinces[work_id].append(since)
    later = {alert.upload.id for alert in alerts}

    def place(work: WorkInfo) -> tuple[tuple[datetime, date], bool]:
        return min(rank(work, since) for since in sinces[work.id] or [work.received_at]), work.id in later

    return sorted(works, key=place)


def _edge(alert: Alert) -> tuple[str, str, float]:
    # An exact copy of a plain tune is flagged whatever its score, and a cut needs positive weights.
    return alert.upload.id, alert.source.id, max(alert.match.score, 1.0)


def _is_one_tune(alert: Alert) -> bool:
    return min(alert.match.query_coverage, alert.match.source_coverage) > _MOST


def _without_lone_quotations(alerts: Sequence[Alert]) -> list[Alert]:
    """Keep a medley with its strongest tune, and unlink the other tunes that nothing else resembles.

    No cut can do this: a medley of lone works and a source with lone copies are the same star. But each of an
    upload's earliest sources is the origin of a different passage.
    """
    links = Counter(work.id for alert in alerts for work in (alert.upload, alert.source))
    origins = sorted((alert for alert in alerts if alert.earliest), key=lambda alert: alert.match.score)
    strongest = {alert.upload.id: alert for alert in origins}
    quotations = {
        alert.id
        for alert in origins
        if alert is not strongest[alert.upload.id] and links[alert.source.id] == 1 and not _is_one_tune(alert)
    }
    return [alert for alert in alerts if alert.id not in quotations]
