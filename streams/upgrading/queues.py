"""Copies what was under way in format 1: queued uploads, waiting jobs, the log of events and its readers' positions."""

from collections.abc import Sequence

from msgspec.json import decode, encode

from streams.contract.records import Standing
from streams.record import entries, jobs, schema, tickets
from streams.record.events import Event
from streams.record.jobs import Job
from streams.record.transaction import Transaction
from streams.upgrading import format_1
from streams.upgrading.old_data import OldKeys
from streams.upgrading.ranking import Ranking

Entries = Sequence[tuple[int, dict[bytes, bytes]]]


def copy_inbox(tx: Transaction, batch: Entries, old: OldKeys) -> None:
    """Each upload keeps its position, which is both its priority and what tells a replay."""
    state = tx.state
    for position, fields in batch:
        ticket, envelope = fields[b"ticket"].decode(), decode(fields[b"envelope"], type=format_1.Envelope)
        data = None if envelope.has_no_data else old.get(format_1.INBOX_FILES, ticket)
        size, packed = len(data or b""), encode((envelope.work_id, envelope.metadata, envelope.refusal, ticket))
        tx.insert(schema.inbox, [{"position": position, "size": size, "envelope": packed, "data": data}])
        state.inbox_uploads, state.inbox_bytes = state.inbox_uploads + 1, state.inbox_bytes + size
        state.last_inbox = position


def copy_pending(tx: Transaction, batch: Sequence[tuple[str, bytes]]) -> None:
    for _, marker in batch:
        ticket, standing = marker[: format_1.TICKET_CHARACTERS], marker[format_1.TICKET_CHARACTERS :]
        tickets.issue(tx, ticket.decode(), decode(standing, type=Standing))


def copy_jobs(tx: Transaction, batch: Sequence[tuple[str, bytes]], ranking: Ranking, old: OldKeys) -> None:
    """A `RecheckCopies` needs no job: every upload is settled, and searched again if its source has ended."""
    held = ranking.current
    for stored, _ in batch:
        match decode(stored, type=format_1.Job):
            case format_1.Recheck(work_id, source_id) if work_id in held:
                jobs.add(tx, [Job(work_id, "search")])
                if source_id in held:
                    jobs.add(tx, [Job(work_id, "compare", held[source_id].number)])
            case format_1.Sweep(work_ids):
                for work_id in held.keys() & work_ids:
                    jobs.add(tx, [Job(work_id, "sweep", held[work_id].number)])
                    if old.decoded(format_1.WORKS, work_id, format_1.OldWork).public_domain:
                        jobs.add(tx, [Job(work_id, "sweep_free", held[work_id].number)])


def copy_alert_events(tx: Transaction, batch: Entries, first_unsent: bytes | None) -> None:
    """Kafka is sent the log from the first alert event that it had yet to confirm."""
    state = tx.state
    for position, fields in batch:
        body = fields[b"event"]
        tx.append(schema.events, Event(position, "alerts", decode(body)["subject"], body)._asdict())
        if state.last_relayed == state.last_event and body != first_unsent:
            state.last_relayed = position
        state.last_event = position


def first_unsent_alert(old: OldKeys) -> bytes | None:
    return next((it[b"event"] for _, it in old.entries(format_1.OUTBOX) if it[b"topic"] == b"alerts"), None)


def copy_unsent_verdicts(tx: Transaction, batch: Entries) -> None:
    for _, fields in batch:
        if fields[b"topic"] == b"verdicts":
            tx.state.last_event += 1
            event = Event(tx.state.last_event, "verdicts", fields[b"key"].decode(), fields[b"event"])
            tx.append(schema.events, event._asdict())


def copy_webhooks(tx: Transaction, batch: Sequence[tuple[str, bytes]]) -> None:
    for target_id, progress in batch:
        entries.put(tx, f"webhook:{target_id}", progress)
