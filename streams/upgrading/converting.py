"""The steps that fill an emptied record from format 1, in the order in which they need each other."""

import io
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from melstream.search import Model
from streams.contract.records import Alert
from streams.record import generations, schema, versions
from streams.record.database import Database
from streams.record.originals import Originals
from streams.record.state import Generation, State
from streams.record.transaction import Transaction
from streams.upgrading import catalogue, decisions, format_1, matches, queues, reconciling
from streams.upgrading.old_data import OldFiles, OldKeys
from streams.upgrading.ranking import Ranking

ITEMS_A_COMMIT = 64


async def convert(database: Database, originals: Originals, old: OldKeys, files: OldFiles) -> None:
    """Call `loading.begin` first, and clear `State.unfinished` afterwards."""

    async def in_batches(step: Callable[..., object], items: Iterable[Any], *arguments: Any) -> None:
        remaining = iter(items)
        while batch := list(islice(remaining, ITEMS_A_COMMIT)):
            await database.write(step, batch, *arguments)
            await originals.move_all()

    ranking = Ranking(old)
    await database.write(_start, old, ranking.last_number, _initial_model(old), bool(missing_files(old, files)))
    await in_batches(versions.store, ranking.ended.values())
    await in_batches(catalogue.copy_works, old.values(format_1.WORKS, format_1.OldWork), old, files, ranking)
    await in_batches(catalogue.copy_licences, old.items(format_1.LICENCES))
    await in_batches(decisions.copy_alerts, old.values(format_1.ALERTS, Alert), ranking)
    await in_batches(matches.copy_matches, ranking.current, ranking)

    await in_batches(queues.copy_inbox, old.entries(format_1.INBOX), old)
    await in_batches(queues.copy_pending, old.items(format_1.PENDING))
    await in_batches(queues.copy_jobs, old.items(format_1.JOBS), ranking, old)
    await in_batches(queues.copy_alert_events, old.entries(format_1.ALERT_EVENTS), queues.first_unsent_alert(old))
    await in_batches(queues.copy_unsent_verdicts, old.entries(format_1.OUTBOX))
    await in_batches(queues.copy_webhooks, old.items(format_1.WEBHOOKS))

    await in_batches(reconciling.restore_priorities, ranking.current)
    await in_batches(reconciling.reconcile, ranking.current)


def missing_files(old: OldKeys, files: OldFiles) -> int:
    """How many works' and set-aside uploads' originals are not among these."""
    wanted = {(work.id, work.sha256) for work in old.values(format_1.WORKS, format_1.OldWork) if work.info}
    for work_id, _ in old.items(format_1.SET_ASIDE):
        wanted.add((work_id, old.decoded(format_1.SET_ASIDE, work_id, format_1.SetAside).sha256))
    return len(wanted - files.names())


def _initial_model(old: OldKeys) -> bytes | None:
    """The old centroids do not fit today's passages. Only the operator's choice of routing is kept."""
    stored = old.get(format_1.META, "model")
    return stored and Model.initial(np.load(io.BytesIO(stored))["routing"].item()).to_bytes()


def _start(tx: Transaction, old: OldKeys, last_number: int, model: bytes | None, lacks_files: bool) -> None:
    kept = {name: getattr(tx.state, name) for name in ("deployment", "least_revision", "files_place", "unfinished")}
    public_url = (old.get(format_1.META, "public_url") or b"").decode()
    on_kafka = old.get(format_1.META, "transport") == b"kafka"
    tx.state = State(**kept, public_url=public_url, on_kafka=on_kafka, last_number=last_number)
    tx.state.was_upgraded, tx.state.lacks_old_files = True, lacks_files
    if model:
        number = old.decoded(format_1.META, "generation", dict)["number"]
        tx.state.generation = Generation(number, tx.now, 0, 0, "")
        generations.switch(tx, model, after=number)
        generations.request_refit(tx)
    # Format 1 kept totals only, so they belong to no period.
    counts = old.items(format_1.VERDICT_COUNTS)
    tx.insert(schema.tallies, [{"hour": 0, "verdict": verdict, "count": int(count)} for verdict, count in counts])
