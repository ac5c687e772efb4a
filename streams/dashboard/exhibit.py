"""One of the two works that a reviewer compares, and whether it is still held."""

from dataclasses import dataclass, replace
from typing import Literal

from melstream.matching.results import Span
from melstream.melody import Line, Melody
from melstream.midi import Part, Score
from streams.contract.records import Range, WorkInfo

Holding = Literal["held", "replaced", "withdrawn"]


def holding(matched: WorkInfo, current: WorkInfo | None) -> Holding:
    """What has become of the version of a work that an alert describes."""
    if current is None:
        return "withdrawn"
    return "held" if current.received_at == matched.received_at else "replaced"


@dataclass(frozen=True, slots=True)
class Exhibit:
    """`id` is the work's id in the catalogue, or its file's name."""

    melody: Melody
    id: str
    score: Score | None = None
    """The whole arrangement, if the file is at hand."""
    work: WorkInfo | None = None
    """None for a file that is not stored."""
    free_beats: tuple[Range, ...] = ()
    """The matched stretches that are public domain."""

    @property
    def name(self) -> str:
        return (self.work and self.work.title) or self.id

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.score.parts if self.score else ()

    def notes_of(self, span: Span) -> Line:
        return self.notes_between(span.line, span.first_note, span.last_note)

    def notes_between(self, line_number: int, first_note: int, last_note: int) -> Line:
        """A stretch of one line, its last note included."""
        line, notes = self.melody.lines[line_number], slice(first_note, last_note + 1)
        return replace(
            line,
            pitches=line.pitches[notes],
            onsets_beats=line.onsets_beats[notes],
            durations_beats=line.durations_beats[notes],
            velocities=line.velocities[notes],
        )
