"""Copies format 1's alerts, and makes a ruling of each step that a reviewer took on them."""

from collections.abc import Sequence
from typing import Any, get_args

from msgspec.structs import replace

from melstream.matching.results import Span
from streams.contract.records import Alert, Decision, WorkInfo
from streams.record import alerts, rulings
from streams.record.transaction import Transaction
from streams.rules.facts import Ruling, Seen, Version
from streams.upgrading.ranking import Ranking

_REVIEWERS_STEPS = (*get_args(Decision), "reopened")


def copy_alerts(tx: Transaction, batch: Sequence[Alert], ranking: Ranking) -> None:
    alerts.store(tx, batch)
    for alert in batch:
        steps = [entry for entry in alert.history if entry.action in _REVIEWERS_STEPS]
        passages, opened_at = alert.match.passages, alert.opened_at
        for entry in alert.history:
            if entry.action == "opened":
                opened_at = entry.at
            elif entry.action in _REVIEWERS_STEPS:
                # A decision that no longer stands on the alert is kept for the record, and covers no file.
                stands = entry is steps[-1] and alert.decision is not None
                upload, source = (ranking.held(side) if stands else None for side in (alert.upload, alert.source))
                decision: Any = None if entry.action == "reopened" else entry.action
                ours = _seen(alert.upload, upload, [each.query for each in passages])
                theirs = _seen(alert.source, source, [each.source for each in passages])
                ruling = Ruling(decision, ours, theirs, alert.match.score, entry.at)
                rulings.add(tx, tx.state.next_serial(), entry.reviewer, [(replace(alert, opened_at=opened_at), ruling)])


def _seen(info: WorkInfo, held: Version | None, spans: list[Span]) -> Seen:
    """An alert did not name its files, so a digest is known only while the version is held."""
    owner, sha256 = (held.info.owner, held.sha256) if held else (info.owner, "")
    return Seen(info.id, owner, sha256, tuple((span.start_beats, span.end_beats) for span in spans))
