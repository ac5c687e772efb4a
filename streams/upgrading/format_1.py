"""What format 1 kept in Redis. Verdicts and alerts are not here, because they decode as today's records do."""

from typing import NamedTuple

import msgspec

from streams.contract.records import Metadata, Range, WorkInfo
from streams.contract.uploads import Position

KEY_PATTERN = "melstream:*"
META = "melstream:meta"  # hash: format, generation, model, transport and other single values
WORKS = "melstream:works"  # hash: id -> OldWork
STANDINGS = "melstream:standings"  # hash: id -> Standing
NUMBERS = "melstream:numbers"  # hash: id -> the place of its current version in the order of registration
MELODIES = "melstream:melodies"  # hash: number -> Melody
ALERTS = "melstream:alerts"  # hash: alert id -> Alert
LICENCES = "melstream:licences"  # hash whose fields are pairs of ids
INBOX_FILES = "melstream:inbox-files"  # hash: ticket -> file
PENDING = "melstream:pending"  # hash: id -> ticket and Standing of the latest upload accepted over HTTP
JOBS = "melstream:jobs"  # hash whose fields are Jobs
SET_ASIDE = "melstream:set-aside"  # hash: id -> SetAside
VERDICT_COUNTS = "melstream:verdict-counts"  # hash: verdict -> count
ALERT_EVENTS = "melstream:alert-events"  # stream: every alert event
INBOX = "melstream:inbox"  # stream: accepted uploads, when there is no Kafka
OUTBOX = "melstream:outbox"  # stream: events that Kafka has yet to confirm
WEBHOOKS = "melstream:web:webhook:"  # begins the name of each webhook's position, a string

HASHES = (
    META,
    WORKS,
    STANDINGS,
    NUMBERS,
    MELODIES,
    ALERTS,
    LICENCES,
    INBOX_FILES,
    PENDING,
    JOBS,
    SET_ASIDE,
    VERDICT_COUNTS,
)
STREAMS = ALERT_EVENTS, INBOX, OUTBOX
"""The other keys were indexes, caches, leases and sign-ins."""

REDIS_FOLDER = "redis"
ORIGINALS_FILE = "originals.sqlite3"
EXTRACTOR_VERSION = 1
TICKET_CHARACTERS = 32

PUBLIC_PRIORITY = -1
REFERENCE_PRIORITY = 0
NUMBERS_A_SECOND = 2**30
"""An upload's priority was its second of arrival times this, plus its number."""
SIMULTANEOUS_SECONDS = 1
"""Of two uploads this close together, the one that was registered first counted as the earlier."""


class OldClaim(msgspec.Struct, frozen=True, array_like=True):
    """Notes, counted through a work's lines, that keep the priority of an earlier version."""

    first_note: int
    stop_note: int
    since: int


class OldWork(msgspec.Struct, frozen=True):
    id: str
    seen: tuple[Position, ...] = ()
    info: WorkInfo | None = None
    """None unless its music is in the catalogue."""
    sha256: str = ""
    ticket: str = ""
    kept: tuple[OldClaim, ...] = ()
    public_domain: tuple[Range, ...] = ()
    retired_revision: int = 0
    """The last verdict's revision, once the verdict itself is gone."""
    arrival_second: int = 0
    overtaken: bool = False
    """It came first, but waited in its partition while a copy was registered."""


class SetAside(msgspec.Struct, frozen=True):
    metadata: Metadata
    sha256: str


class Envelope(NamedTuple):
    """Of an upload in the inbox."""

    work_id: str
    has_no_data: bool
    metadata: Metadata
    refusal: str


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


Job = Recheck | RecheckCopies | Sweep
