"""Why the monitor turns a request down. Each message is worded for the person who asked."""


class MonitorError(Exception):
    """Any refusal below."""


class Invalid(MonitorError, ValueError):
    """An id, a piece of metadata or an argument that cannot be used."""


class NotFound(MonitorError):
    """No such work or alert."""


class Conflict(MonitorError):
    """The alert has changed since the reviewer saw it, or is in no state for this step."""


class Busy(MonitorError):
    """The queue of uploads is full. Nothing was stored."""


class Unavailable(MonitorError):
    """The database, Redis or Kafka is failing, or the catalogue is still loading. The request is safe to repeat."""


class Misconfigured(MonitorError):
    """The servers or the settings cannot work as they are. Waiting would not help, so the process ends."""
