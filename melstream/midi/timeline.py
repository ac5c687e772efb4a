"""The map from beats to seconds and bars. A beat is a quarter note, counted from 0; bars count from 1."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

DEFAULT_SECONDS_PER_BEAT = 0.5
DEFAULT_BEATS_PER_BAR = 4.0
MAX_LISTED_BARS = 20_000

_ROUNDING_BARS = 1e-6
_MOST_MEMBERS_NAMED = 10


@dataclass(frozen=True, slots=True)
class Member:
    """One file of a pack."""

    name: str
    start_beats: float
    refusal: str = ""
    """Why it could not be read. Such a member takes no time."""


def unread_reason(members: Sequence[Member]) -> str:
    """Names the members that could not be read, with the causes. It is "" if there are none."""
    unread = [f"{member.name} ({member.refusal})" for member in members if member.refusal]
    more = f" and {len(unread) - _MOST_MEMBERS_NAMED:,} more" if len(unread) > _MOST_MEMBERS_NAMED else ""
    return f"part of the pack cannot be read: {', '.join(unread[:_MOST_MEMBERS_NAMED])}{more}" if unread else ""


_LABELS = msgspec.msgpack.Decoder(tuple[tuple[tuple[int, int], ...], tuple[Member, ...]])


@dataclass(frozen=True)
class Timeline:
    """Each table has one row for each change, in order, the first at beat 0. The default is 4/4 at 120 a minute."""

    tempos: NDArray[np.float64] = field(default_factory=lambda: np.array([[0.0, DEFAULT_SECONDS_PER_BEAT]]))
    """Rows of (beat, seconds per beat)."""
    metres: NDArray[np.float64] = field(default_factory=lambda: np.array([[0.0, DEFAULT_BEATS_PER_BAR]]))
    """Rows of (beat, beats per bar). A change of metre starts a new bar."""
    bar_numbers: tuple[tuple[int, int], ...] = ()
    """Pairs of (bar as played, the number printed over it), wherever sheet music does not simply count on from 1."""
    members: tuple[Member, ...] = ()
    """For a pack that is heard as one work, its files, which are played one after another."""

    def labels_to_bytes(self) -> bytes:
        """`bar_numbers` and `members`, for storing. A MIDI file has neither, so they take no bytes."""
        return msgspec.msgpack.encode((self.bar_numbers, self.members)) if self.bar_numbers or self.members else b""

    @classmethod
    def with_labels(cls, tempos: NDArray[np.float64], metres: NDArray[np.float64], labels: bytes) -> "Timeline":
        """The timeline with these tables, and with what `labels_to_bytes` gave."""
        return cls(tempos, metres, *(_LABELS.decode(labels) if labels else ()))

    def seconds_at(self, beats: ArrayLike) -> Any:
        """Seconds from the start of the file: a float for a number, an array for an array."""
        if len(self.tempos) == 1:
            return _plain(np.multiply(beats, self.tempos.item(1)))
        starts, seconds_per_beat = self.tempos[:, 0], self.tempos[:, 1]
        row = starts[1:].searchsorted(beats, side="right")
        return _plain(self._elapsed_seconds[row] + np.subtract(beats, starts[row]) * seconds_per_beat[row])

    def bar_at(self, beats: ArrayLike) -> Any:
        """The number of the bar: an int for a number, an array for an array."""
        if len(self.metres) == 1:
            bars = np.divide(beats, self.metres.item(1)) + (1 + _ROUNDING_BARS)
        else:
            starts, beats_per_bar = self.metres[:, 0], self.metres[:, 1]
            row = starts[1:].searchsorted(beats, side="right")
            bars = self._first_bars[row] + np.subtract(beats, starts[row]) / beats_per_bar[row] + _ROUNDING_BARS
        return _plain(bars.astype(np.int64))

    def written_bar_at(self, beats: ArrayLike) -> Any:
        """As `bar_at`, but the number printed in the sheet music, where repeats go back and a pickup is 0."""
        bars = self.bar_at(beats)
        if not self.bar_numbers:
            return bars
        played, written = np.array([(1, 1), *self.bar_numbers]).T
        row = played[1:].searchsorted(bars, side="right")
        return _plain(written[row] + bars - played[row])

    def member_at(self, beats: float) -> str:
        """The name of the pack's file that plays then, or "" if this is no pack."""
        started = (each for each in reversed(self.members) if each.start_beats <= beats and not each.refusal)
        return next((each.name for each in started), "")

    def bar_starts_beats(self, until_beats: float) -> NDArray[np.float64]:
        """Where each bar starts, from bar 1 to the one that holds `until_beats`, but at most `MAX_LISTED_BARS`."""
        starts, beats_per_bar = self.metres.T
        bars = np.arange(1, min(self.bar_at(until_beats), MAX_LISTED_BARS) + 1)
        row = self._first_bars[1:].searchsorted(bars, side="right")
        return starts[row] + (bars - self._first_bars[row]) * beats_per_bar[row]

    @cached_property
    def _elapsed_seconds(self) -> NDArray[np.float64]:
        starts, seconds_per_beat = self.tempos.T
        return np.concatenate(([0.0], np.diff(starts) * seconds_per_beat[:-1])).cumsum()

    @cached_property
    def _first_bars(self) -> NDArray[np.float64]:
        starts, beats_per_bar = self.metres.T
        return np.concatenate(([1.0], np.ceil(np.diff(starts) / beats_per_bar[:-1] - _ROUNDING_BARS))).cumsum()


def _plain(values: NDArray[Any]) -> Any:
    return values if values.ndim else values.item()
