"""Who had each note first. A reference is earlier than every upload, and the public domain earlier still.

Priority belongs to notes and not to stretches of time: a publisher's own backing track is no licence for the tune
that is played over it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from melstream.melody import Melody
from melstream.search import Hit
from streams.contract.records import Range, WorkInfo
from streams.rules.notes import NEVER, Ages, Notes
from streams.store.entries import NUMBERS_A_SECOND, PUBLIC_PRIORITY, REFERENCE_PRIORITY, Claim, Work

SLACK_BEATS = 1e-3
SIMULTANEOUS_SECONDS = 1


@dataclass(frozen=True)
class Version:
    """A work as the catalogue holds it."""

    work: Work
    info: WorkInfo
    number: int
    melody: Melody

    @property
    def since(self) -> int:
        return REFERENCE_PRIORITY if self.info.reference else self.work.arrival_second * NUMBERS_A_SECOND + self.number

    @property
    def has_public_domain(self) -> bool:
        return bool(self.work.public_domain) or any(claim.since == PUBLIC_PRIORITY for claim in self.work.kept)

    @cached_property
    def notes(self) -> Notes:
        return Notes(self.melody)

    @cached_property
    def private_ages(self) -> Ages:
        """What the ages would be if nothing were public domain."""
        ages = np.full(len(self.notes), self.since, np.int64)
        for claim in self.work.kept:
            if claim.since != PUBLIC_PRIORITY:
                ages[claim.first_note : claim.stop_note] = claim.since
        return ages

    @cached_property
    def ages(self) -> Ages:
        ages = self.private_ages.copy()
        for claim in self.work.kept:
            if claim.since == PUBLIC_PRIORITY:
                ages[claim.first_note : claim.stop_note] = PUBLIC_PRIORITY
        if not self.work.public_domain:
            return ages
        onsets = self.notes.onsets_beats + SLACK_BEATS
        for start, end in self.work.public_domain:
            ages[(onsets >= start) & (onsets < end)] = PUBLIC_PRIORITY
        return np.minimum(ages, self.notes.echo(self.notes, ages))


def precedes(ours: Ages | int, theirs: Ages | int) -> NDArray[np.bool_]:
    """By time of arrival, since partitions are read in any order.

    Of two that arrive together the first registered is the earlier, so that each one's first verdict stands.
    """
    (our_second, our_number), (their_second, their_number) = (np.divmod(it, NUMBERS_A_SECOND) for it in (ours, theirs))
    together = (np.abs(our_second - their_second) <= SIMULTANEOUS_SECONDS) & (np.minimum(ours, theirs) > 0)
    return np.where(together, our_number < their_number, our_second < their_second)


def kept_claims(hit: Hit, successor: Notes, previous: Version) -> tuple[Claim, ...]:
    """What a new version keeps of an earlier one's priority. Public notes keep their own age too, for an unmarking."""
    claims = _runs(successor, successor.inherit(hit, previous.notes, previous.private_ages))
    if previous.has_public_domain:
        marked = _runs(successor, successor.inherit(hit, previous.notes, previous.ages))
        claims += tuple(claim for claim in marked if claim.since == PUBLIC_PRIORITY)
    return claims


def _runs(notes: Notes, ages: Ages) -> tuple[Claim, ...]:
    """A claim for each run of notes of one age."""
    firsts = sorted({*(np.flatnonzero(ages[1:] != ages[:-1]) + 1).tolist(), *notes.line_starts[:-1].tolist()})
    runs = zip(firsts, [*firsts[1:], len(ages)], ages[firsts].tolist(), strict=True)
    return tuple(Claim(first, stop, since) for first, stop, since in runs if since != NEVER)


def public_stretches(notes: Notes, claims: tuple[Claim, ...]) -> tuple[Range, ...]:
    """Where in the lead line the kept notes are public domain."""
    lead = notes.melody.lines[0]
    return tuple(
        (lead.onsets_beats.item(claim.first_note), lead.onsets_beats.item(last) + lead.durations_beats.item(last))
        for claim in claims
        if claim.since == PUBLIC_PRIORITY and (last := claim.stop_note - 1) < len(lead)
    )
