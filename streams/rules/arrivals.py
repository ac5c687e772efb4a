"""What an event does to its id when it brings no new music: a repeat, a rejection, a withdrawal, or a latecomer."""

from typing import Literal

from msgspec.structs import asdict, replace

from streams.contract.records import Standing, now
from streams.rules.cases import resolve
from streams.store import keys
from streams.store.entries import Work
from streams.store.ledger import Ledger
from streams.transport.base import Upload


def is_replay(work: Work, upload: Upload) -> bool:
    """The time tells a replay from a new event on a topic that was made anew, and so counts from 0 again."""
    new = upload.position
    return any(
        last.partition == new.partition and new.offset <= last.offset and new.time_ms <= last.time_ms
        for last in work.seen
    )


def is_overtaken(work: Work, upload: Upload) -> bool:
    """Whether a later event for the id has been applied from another partition."""
    new = upload.position
    return any(last.partition != new.partition and new.time_ms < last.time_ms for last in work.seen)


def having_seen(work: Work, upload: Upload) -> Work:
    new = upload.position
    others = [last for last in work.seen if last.partition != new.partition]
    # Producers' clocks, if the topic keeps them, can run backwards.
    latest_ms = max([new.time_ms, *(last.time_ms for last in work.seen if last.partition == new.partition)])
    return replace(work, seen=(*others, replace(new, time_ms=latest_ms)))


def standing_of(upload: Upload, verdict: Literal["pending", "rejected"], reason: str | None = None) -> Standing:
    return Standing(
        id=upload.id,
        verdict=verdict,
        reason=reason,
        **asdict(upload.metadata),
        sha256=upload.sha256,
        received_at=upload.received_at,
    )


def repeat(ledger: Ledger, upload: Upload) -> None:
    """The same bytes again change nothing: the standing verdict is published again under its own event id."""
    standing = ledger.standing(upload.id)
    assert standing is not None
    if standing.rejected_replacement:
        # The last event that subscribers saw was that rejection, so they must not drop this one as a repeat.
        standing = ledger.put_verdict(replace(standing, rejected_replacement=None))
    else:
        ledger.announce(standing)
    ledger.answer(upload.id, upload.ticket, standing)


def reject(ledger: Ledger, upload: Upload, reason: str) -> None:
    """Give this file a `rejected` verdict. An earlier version that is in the catalogue goes on standing."""
    rejection, before = standing_of(upload, "rejected", reason), ledger.standing(upload.id)
    if before and (before.verdict, before.reason, before.sha256) == ("rejected", reason, upload.sha256):
        return repeat(ledger, upload)
    if before and ledger.work(upload.id).info:
        rejection = ledger.put_verdict(replace(rejection, previous_version_stands=True))
        ledger.put_standing(replace(before, revision=rejection.revision, rejected_replacement=reason))
    else:
        rejection = ledger.put_verdict(rejection)
    ledger.count(rejection)
    ledger.answer(upload.id, upload.ticket, rejection)


def withdraw(ledger: Ledger, upload: Upload) -> None:
    for alert in ledger.active_alerts(upload.id):
        resolve(ledger, alert, "withdrawn")
    work = ledger.work(upload.id)
    ledger.unregister(work.id)
    ledger.erase_files(work.id, work.files)
    ledger.put_work(Work(work.id, work.seen, work.files, retired_revision=ledger.last_revision(work.id)))
    ledger.transaction.put(keys.STANDINGS, work.id, None)
    ledger.transaction.put(keys.SET_ASIDE, work.id, None)
    ledger.answer(work.id, upload.ticket, None)


def pass_over(ledger: Ledger, upload: Upload) -> None:
    """The later event stands. Subscribers still hear of this upload, and nothing they hear contradicts that event."""
    if upload.is_withdrawal:
        return ledger.answer(upload.id, upload.ticket, None)
    standing = ledger.standing(upload.id)
    reason = f"it was {'replaced' if standing else 'withdrawn'} before it could be checked"
    rejection = replace(standing_of(upload, "rejected", reason), judged_at=now())
    if standing:
        ledger.announce(standing)
    else:
        rejection = replace(rejection, revision=ledger.last_revision(upload.id) + 1)
        ledger.put_work(replace(ledger.work(upload.id), retired_revision=rejection.revision))
        ledger.announce(rejection)
    ledger.answer(upload.id, upload.ticket, rejection)
