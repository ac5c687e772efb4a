"""The evidence for one pair of works, as a single HTML file with no script and no outside reference."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import jinja2

from melstream.matching.results import Match
from melstream.melody import Melody
from melstream.methods.hook import find_hook, lies_in_hook
from streams.contract.records import Alert, WorkInfo, now
from streams.dashboard import STATIC_DIR, figures


@dataclass(frozen=True, slots=True)
class Exhibit:
    """One of the two works. `id` is its id in the catalogue, or its file's name."""

    melody: Melody
    id: str
    title: str = ""
    owner: str = ""
    released: str = ""
    arrived: datetime | None = None
    first_arrived: datetime | None = None
    reference: bool = False

    @classmethod
    def of(cls, melody: Melody, work: WorkInfo) -> "Exhibit":
        """A work that the monitor holds."""
        times = work.received_at, work.first_received_at
        return cls(melody, work.id, work.title, work.owner, work.released, *times, work.reference)


def render_evidence(query: Exhibit, source: Exhibit, match: Match, alert: Alert | None = None) -> str:
    """The page for `match`, with the query as work A.

    With an `alert` it also gives the case's standing and history, and says that B is the earlier work.
    """
    hooks = {"A": find_hook(query.melody), "B": find_hook(source.melody)}
    return _template().render(a=query, b=source, match=match, alert=alert, hooks=hooks, now=now())


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([STATIC_DIR.parent / "templates", STATIC_DIR / "styles"]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(figures=figures, lies_in_hook=lies_in_hook)
    environment.filters.update(
        moment=lambda time: f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC",
        clock=lambda seconds: f"{int(seconds // 60)}:{int(seconds % 60):02}",
        percent=lambda share: f"{share:.0%}",
        words=lambda name: name.replace("_", " "),
    )
    return environment.get_template("evidence.html")
