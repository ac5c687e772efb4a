"""How findings open, update and resolve an upload's alerts, and what verdict follows from them."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from streams.contract.records import Alert, HistoryEntry, Resolution, SourceMatch, Standing, WorkInfo, alert_id, now
from streams.rules.findings import Finding
from streams.store.ledger import Ledger


def settle_alerts(ledger: Ledger, upload: WorkInfo, findings: Sequence[Finding]) -> None:
    """Make the upload's active alerts exactly its flagged findings. The earliest source's event comes first."""
    by_source = {finding.source.id: finding for finding in findings}
    for finding in sorted(findings, key=lambda finding: (not finding.earliest, -finding.match.score)):
        if finding.match.flagged:
            _raise(ledger, upload, finding)
    for alert in ledger.active_alerts(upload.id):
        current = by_source.get(alert.source.id)
        if current is None or not current.match.flagged:
            resolve(ledger, alert, _resolution(ledger, alert, upload, current))


def resolve(ledger: Ledger, alert: Alert, resolution: Resolution) -> None:
    entry = HistoryEntry(now(), "resolved", note=resolution.replace("_", " "))
    ledger.put_alert(replace(advanced(alert, entry), status="resolved", resolution=resolution), "resolved")


def advanced(alert: Alert, entry: HistoryEntry) -> Alert:
    """The next revision of an alert."""
    return replace(alert, revision=alert.revision + 1, updated_at=entry.at, history=(*alert.history, entry))


def source_match(upload_id: str | None, finding: Finding) -> SourceMatch:
    match, source = finding.match, finding.source
    has_alert = match.flagged or finding.exemption == "dismissed"
    return SourceMatch(
        work=source.id,
        title=source.title,
        owner=source.owner,
        score=match.score,
        flagged=match.flagged,
        earliest=finding.earliest,
        exemption=finding.exemption,
        alert=alert_id(upload_id, source.id) if upload_id and has_alert else None,
        chance_matches=match.chance_matches,
        query_coverage=match.query_coverage,
        source_coverage=match.source_coverage,
        reason=match.reason,
        passages=match.passages,
    )


def with_matches(standing: Standing, matches: Iterable[SourceMatch]) -> Standing:
    """The verdict that these matches give. Flagged sources lead, and the earliest of each passage leads those."""
    listed = sorted(
        matches, key=lambda match: (not match.flagged, not (match.flagged and match.earliest), -match.score)
    )
    return replace(standing, verdict="flagged" if listed and listed[0].flagged else "clear", matches=tuple(listed))


def revise(ledger: Ledger, before: Standing, after: Standing) -> None:
    """Store a second look at a work, with a revised verdict if it changes which sources are flagged."""
    flagged_before, flagged_after = ({each.work for each in it.matches if each.flagged} for it in (before, after))
    if (before.verdict, flagged_before) != (after.verdict, flagged_after):
        ledger.put_verdict(after)
    elif before != after:
        ledger.put_standing(after)


def _raise(ledger: Ledger, upload: WorkInfo, finding: Finding) -> None:
    identifier, at = alert_id(upload.id, finding.source.id), now()
    alert = ledger.alert(identifier)
    if alert is None or not alert.active:
        opened = Alert(
            id=identifier,
            revision=alert.revision + 1 if alert else 1,
            status="open",
            upload=upload,
            source=finding.source,
            earliest=finding.earliest,
            match=finding.match,
            opened_at=at,
            updated_at=at,
            history=(*(alert.history if alert else ()), HistoryEntry(at, "opened")),
        )
        ledger.put_alert(opened, "opened")
        return
    updated = replace(alert, upload=upload, source=finding.source, earliest=finding.earliest, match=finding.match)
    if _substance(updated) != _substance(alert):
        ledger.put_alert(advanced(updated, HistoryEntry(at, "updated")), "updated")


def _substance(alert: Alert) -> object:
    """An alert without its scores, which drift with every refit."""
    return alert.upload, alert.source, alert.earliest, [(each.query, each.source) for each in alert.match.passages]


def _resolution(ledger: Ledger, alert: Alert, upload: WorkInfo, finding: Finding | None) -> Resolution:
    source = ledger.work(alert.source.id).info
    if source is None:
        return "source_withdrawn"
    if source.received_at != alert.source.received_at:
        return "source_replaced"
    if upload.received_at == alert.upload.received_at and finding and finding.exemption:
        return finding.exemption
    return "replaced"
