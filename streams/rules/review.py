"""What a reviewer can do: decide or reopen an alert, license a pair, and mark music as public domain."""

import math

from msgspec.structs import replace

from streams.contract.errors import Conflict, Invalid, NotFound
from streams.contract.events import AlertChange
from streams.contract.records import MAX_NOTE_CHARACTERS, Alert, Decision, HistoryEntry, Range, Status, now
from streams.rules.cases import advanced, revise, source_match, with_matches
from streams.rules.findings import Finding
from streams.store.entries import PUBLIC_PRIORITY, WHOLE_WORK, Job, Recheck, RecheckCopies, Sweep
from streams.store.ledger import Ledger


async def decide(
    ledger: Ledger, alert_id: str, decision: Decision | None, revision: int | None, reviewer: str, note: str
) -> Alert:
    """Record a decision, or with None reopen the alert, and revise the upload's verdict in the same step."""
    if len(note) > MAX_NOTE_CHARACTERS:
        raise Invalid(f"the note is longer than {MAX_NOTE_CHARACTERS} characters")
    await ledger.load(alerts=[alert_id])
    before = ledger.alert(alert_id)
    if before is None:
        raise NotFound("there is no alert with this id")
    _check_step(before, decision, revision)
    await ledger.load(subjects=[before.upload.id], works=[before.source.id])

    status: Status = "open" if decision is None else "confirmed" if decision == "confirmed" else "dismissed"
    entry = HistoryEntry(now(), decision or "reopened", reviewer, note)
    alert = replace(advanced(before, entry), status=status, decision=decision)
    both_held = all(ledger.work(side.id).info for side in (alert.upload, alert.source))
    change: AlertChange = "updated" if alert.active == before.active else "opened" if alert.active else "resolved"
    if change == "opened":
        if not both_held:
            raise Conflict("one of the two works has been withdrawn, so the alert cannot be reopened")
        # Either work may have been replaced, or the pair licensed, while the alert lay dismissed.
        ledger.add_job(Recheck(alert.upload.id))
    ledger.put_alert(alert, change)

    standing = ledger.standing(alert.upload.id)
    if change != "updated" and standing and standing.verdict in ("flagged", "clear"):
        match = replace(alert.match, flagged=alert.active)
        finding = Finding(alert.source, match, None if alert.active else "dismissed", alert.earliest)
        others = [each for each in standing.matches if each.work != alert.source.id]
        revise(ledger, standing, with_matches(standing, [*others, source_match(standing.id, finding)]))
    return alert


async def license_pair(ledger: Ledger, first_id: str, second_id: str, licensed: bool) -> list[Job]:
    """Gives the jobs that bring the pair's alerts and verdicts in line."""
    ledger.put_licence(first_id, second_id, licensed)
    return _queued(ledger, [Recheck(first_id, second_id), Recheck(second_id, first_id)])


async def mark_public_domain(ledger: Ledger, work_id: str, range_beats: Range | None) -> list[Job]:
    """Add a stretch to a work's marks, or with None clear them all. Gives the jobs that apply the change."""
    if range_beats and not (0 <= range_beats[0] < range_beats[1] and math.isfinite(range_beats[1])):
        raise Invalid("a passage must start at beat 0 or later, and end after it starts")
    await ledger.load(subjects=[work_id])
    work, number, standing = ledger.work(work_id), ledger.number(work_id), ledger.standing(work_id)
    if number is None or standing is None:
        raise NotFound("the catalogue holds no work with this id")
    marks = tuple(sorted({*work.public_domain, range_beats})) if range_beats else ()
    kept = tuple(claim for claim in work.kept if range_beats or claim.since != PUBLIC_PRIORITY)
    work = replace(work, public_domain=marks, kept=kept)
    ledger.put_work(work)
    ledger.rerank(work, number)
    passages = tuple(sorted({*standing.public_domain_beats, range_beats} - {WHOLE_WORK})) if range_beats else ()
    ledger.put_standing(replace(standing, public_domain=WHOLE_WORK in marks, public_domain_beats=passages))
    return _queued(ledger, [Recheck(work_id), RecheckCopies(work_id), Sweep((work_id,), earlier_only=False)])


def _check_step(alert: Alert, decision: Decision | None, revision: int | None) -> None:
    if revision is not None and revision != alert.revision:
        raise Conflict(f"the alert has changed since revision {revision}; it is now at revision {alert.revision}")
    if alert.status == "resolved":
        raise Conflict("the alert is resolved: its cause has gone, so there is nothing to decide")
    if decision is None and alert.status == "open":
        raise Conflict("the alert is open already")


def _queued(ledger: Ledger, jobs: list[Job]) -> list[Job]:
    for job in jobs:
        ledger.add_job(job)
    return jobs
