"""The store's Redis keys. A number is a place in the order of registration; each version has its own."""

META = "melstream:meta"  # hash: format, generation, model, last_number and other single values

WORKS = "melstream:works"  # hash: id -> Work
STANDINGS = "melstream:standings"  # hash: id -> Standing
NUMBERS = "melstream:numbers"  # hash: id -> number
IDS = "melstream:ids"  # hash: number -> id
MELODIES = "melstream:melodies"  # hash: number -> Melody
MEMBERSHIPS = "melstream:memberships"  # hash: number -> generation and clusters
PRIORITIES = "melstream:priorities"  # hash: number -> Rank, for the works that rank before their number
LABELS = "melstream:labels"  # sorted set: searchable text and id, by time of arrival
LOG = "melstream:log"  # stream: every change to the catalogue

ALERTS = "melstream:alerts"  # hash: alert id -> Alert
ALERT_ROWS = "melstream:alert-rows"  # hash: alert id -> AlertRow
ALERT_EVENTS = "melstream:alert-events"  # stream: every alert event, kept for good
SOURCES = "melstream:sources"  # hash: id -> the ids it has ever had an alert against
LICENCES = "melstream:licences"  # hash: pair of ids

INBOX = "melstream:inbox"  # stream: accepted uploads, when there is no Kafka
INBOX_FILES = "melstream:inbox-files"  # hash: ticket -> file
PENDING = "melstream:pending"  # hash: id -> ticket and Standing of the latest upload accepted over HTTP
UNJUDGED = "melstream:unjudged"  # sorted set: id, by time of registration
OUTBOX = "melstream:outbox"  # stream: events that Kafka has yet to confirm
JOBS = "melstream:jobs"  # hash: Job -> nonce
ERASURES = "melstream:erasures"  # stream: the original files to delete

CRASHES = "melstream:crashes"  # hash: step and id -> count
SET_ASIDE = "melstream:set-aside"  # hash: id -> SetAside
VERDICT_COUNTS = "melstream:verdict-counts"  # hash: verdict -> count
ACTIVITY = "melstream:activity"  # stream: recent latencies
WORKERS = "melstream:workers"  # hash: name -> WorkerReport


def copies(work_id: str) -> str:
    """Set: the ids that have ever had an alert against this work."""
    return f"melstream:copies:{work_id}"


def receipt(ticket: str) -> str:
    """String, expiring: the Standing that answers one HTTP request."""
    return f"melstream:receipt:{ticket}"


def lease(name: str) -> str:
    return f"melstream:lease:{name}"
