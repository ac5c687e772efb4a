"""The service's own bookkeeping, which no caller sees."""

from datetime import datetime
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from streams.contract.records import Alert, Decision, Metadata, Range, Status, WorkInfo

WHOLE_WORK: Range = (0.0, 1e15)
REFERENCE_PRIORITY = 0
PUBLIC_PRIORITY = -1
NUMBERS_A_SECOND = 2**30
"""An upload's priority is its second of arrival times this, plus its number. Lower is earlier."""


class Position(msgspec.Struct, frozen=True, array_like=True):
    """Where an event lies in the queue of uploads."""

    partition: int
    offset: int
    time_ms: int


class Claim(msgspec.Struct, frozen=True, array_like=True):
    """Notes, counted through a work's lines, that keep the priority of an earlier version."""

    first_note: int
    stop_note: int
    since: int


class Work(msgspec.Struct, frozen=True, omit_defaults=True):
    """All that is remembered of an id. It outlives withdrawal, so that a replay cannot bring the work back."""

    id: str
    seen: tuple[Position, ...] = ()
    """The last event applied from each partition."""
    files: int = 0
    """How many files have been kept under the id."""
    info: WorkInfo | None = None
    """None unless its music is in the catalogue."""
    sha256: str = ""
    ticket: str = ""
    kept: tuple[Claim, ...] = ()
    """The passages that earlier versions already had."""
    public_domain: tuple[Range, ...] = ()
    retired_revision: int = 0
    """The last verdict's revision, once the verdict itself is gone."""
    arrival_second: int = 0
    overtaken: bool = False
    """It came first, but waited in its partition while a copy was registered."""


class Rank(msgspec.Struct, frozen=True, array_like=True):
    """Makes a work a candidate for every query numbered above `since`, and not only for later ones."""

    since: int
    reference: bool
    pinned: bool


class Change(msgspec.Struct, frozen=True, omit_defaults=True):
    """An entry in the catalogue's log."""

    kind: Literal["add", "remove", "rank", "generation", "reload"]
    work: str = ""
    rank: Rank | None = None


class Generation(msgspec.Struct, frozen=True):
    number: int
    at: datetime
    works: int
    last_number: int


class SetAside(msgspec.Struct, frozen=True):
    metadata: Metadata
    sha256: str


class Recheck(msgspec.Struct, frozen=True, tag=True):
    """Judge an upload again, taking care to look at this source."""

    work: str
    source: str = ""


class RecheckCopies(msgspec.Struct, frozen=True, tag=True):
    """Judge again every upload that has had an alert against this work."""

    work: str


class Sweep(msgspec.Struct, frozen=True, tag=True):
    """Judge again every upload that resembles one of these works."""

    works: tuple[str, ...]
    earlier_only: bool


Job = Recheck | RecheckCopies | Sweep


class AlertRow(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What the queue is searched and sorted by."""

    id: str
    revision: int
    status: Status
    decision: Decision | None
    upload: str
    source: str
    upload_owner: str
    source_owner: str
    titles: str
    earliest: bool
    score: float
    opened_seconds: float
    updated_seconds: float

    @classmethod
    def of(cls, alert: Alert) -> "AlertRow":
        return cls(
            id=alert.id,
            revision=alert.revision,
            status=alert.status,
            decision=alert.decision,
            upload=alert.upload.id,
            source=alert.source.id,
            upload_owner=alert.upload.owner,
            source_owner=alert.source.owner,
            titles=f"{alert.upload.title} {alert.source.title}",
            earliest=alert.earliest,
            score=alert.match.score,
            opened_seconds=alert.opened_at.timestamp(),
            updated_seconds=alert.updated_at.timestamp(),
        )


def pack_memberships(generation: int, clusters: NDArray[np.uint32]) -> bytes:
    return generation.to_bytes(4, "little") + clusters.astype("<u4", copy=False).tobytes()


def unpack_memberships(data: bytes | None, generation: int) -> NDArray[np.uint32] | None:
    """The clusters, or None if they were assigned under another generation and must be assigned again."""
    if data is None or int.from_bytes(data[:4], "little") != generation:
        return None
    return np.frombuffer(data, "<u4", offset=4).copy()
