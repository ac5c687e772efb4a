"""Routing decides which works a query is aligned with, and where the alignments start."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from melstream.matching.diagonals import diagonal_seeds
from melstream.matching.lines import FlatLines, Symbols, symbols_of
from melstream.matching.query import Query, Seeds
from melstream.matching.screening import screen
from melstream.methods.notes import Notes
from melstream.search.members import SIZE, MemberLists, count_members
from melstream.search.model import Model
from melstream.search.views import list_keys
from melstream.search.voting import Eligible, vote
from melstream.search.works import Works

LIST_COUNT = 1 << 22

_TUNED_NOTES = 2_000_000


class Effort(NamedTuple):
    """How many members are read, how many of them screened, and how many of those aligned."""

    members: int
    screened: int
    aligned: int


_SHORT_NOTES = 160
_SHORT_EFFORT = Effort(150_000, 4000, 300)
"""A short melody has few passages, so a variant of it may share just one. Each is followed further."""
_LONG_EFFORT = Effort(70_000, 800, 80)
_LONG_EFFORT_NOTES = 500


def _effort(query_notes: int, catalogue_notes: int) -> Effort:
    effort = _SHORT_EFFORT if query_notes <= _SHORT_NOTES else _LONG_EFFORT
    members, screened, aligned = (int(amount * max(query_notes / _LONG_EFFORT_NOTES, 1.0)) for amount in effort)
    return Effort(int(members * max(catalogue_notes / _TUNED_NOTES, 1.0) ** 0.45), screened, aligned)


@dataclass(frozen=True, slots=True)
class Scope:
    """The works that a search may return: slots below `stop_slot` that `allowed` admits, if it is given."""

    stop_slot: int
    allowed: NDArray[np.bool_] | None

    def admitted(self, slots: NDArray[np.int64]) -> NDArray[np.int64]:
        slots = slots[slots < self.stop_slot]
        return slots if self.allowed is None else slots[self.allowed[slots]]


class Router(Protocol):
    def add(self, slot: int, lines: FlatLines, symbols: Symbols, clusters: NDArray[np.uint32] | None) -> None: ...

    def remove(self, slot: int) -> None: ...

    def seeds(self, query: Query, clusters: NDArray[np.uint32] | None, scope: Scope) -> Seeds: ...

    def slots(self, query: Query, scope: Scope) -> NDArray[np.int64]: ...

    def reach(self, query: Query, scope: Scope) -> Scope:
        """The part of the scope in which whole tunes may be compared."""

    def cluster_sizes(self) -> NDArray[np.int64]: ...


class PassageRouter:
    """Lists a work under the cluster of each of its passages."""

    def __init__(self, model: Model, works: Works, list_count: int = LIST_COUNT) -> None:
        self._model, self._works, self._list_count = model, works, list_count
        self._lists = MemberLists(list_count)
        # Counting first lets every list be laid out once, at its final size.
        if works.slots > 1:
            sizes = np.zeros(list_count, np.uint32)
            for _, lines in works.batches():
                count_members(self._keys(lines, symbols_of(lines), None), sizes)
            self._lists.reserve(sizes)
        for first_note, lines in works.batches():
            self._lists.add(self._keys(lines, symbols_of(lines), None), lines.pitches, first_note)

    def add(self, slot: int, lines: FlatLines, symbols: Symbols, clusters: NDArray[np.uint32] | None) -> None:
        self._lists.add(self._keys(lines, symbols, clusters), lines.pitches, self._works.first_note(slot))

    def remove(self, slot: int) -> None:
        lines = self._works.lines_of(slot)
        self._lists.remove(self._keys(lines, symbols_of(lines), None), self._works.first_note(slot))

    def seeds(self, query: Query, clusters: NDArray[np.uint32] | None, scope: Scope) -> Seeds:
        keys, works = self._keys(query.lines, query.symbols, clusters), self._works
        effort = _effort(len(keys), works.first_note(works.slots))
        allowed = np.zeros(0, np.bool_) if scope.allowed is None else scope.allowed
        eligible = Eligible(works.first_note(scope.stop_slot), works["first_notes"], allowed, works["pinned"])
        sources = works.lines
        seeds, chain_bits = vote(
            query, keys, self._lists.arrays, sources.pitches, eligible, effort.members, effort.screened
        )
        return screen(query, sources, seeds, chain_bits, effort.aligned)

    def slots(self, query: Query, scope: Scope) -> NDArray[np.int64]:
        return np.unique(self._works["first_notes"].searchsorted(self.seeds(query, None, scope)[:, 1], "right") - 1)

    def reach(self, query: Query, scope: Scope) -> Scope:
        return scope

    def cluster_sizes(self) -> NDArray[np.int64]:
        return self._lists.arrays.heads[: len(self._model.pitch_codebook), SIZE].astype(np.int64)

    def _keys(self, lines: FlatLines, symbols: Symbols, clusters: NDArray[np.uint32] | None) -> NDArray[np.int32]:
        if clusters is None:
            clusters = self._model.nearest(symbols)
        elif len(clusters) != len(lines.pitches):
            raise ValueError("the clusters were assigned to another melody")
        clusters = np.require(clusters, np.uint32, ["C", "A", "W"])
        return list_keys(clusters, symbols, lines.line_starts, len(self._model.pitch_codebook), self._list_count)


class SongRouter:
    """A work belongs to one cluster, as in Clustering-Det. With a single cluster, every work is searched."""

    def __init__(self, model: Model, works: Works) -> None:
        self._works = works
        self._clusters = model.song_clusters
        self._members: list[list[int]] = [[] for _ in range(self._clusters.elbow.chosen_k)]
        for slot in np.flatnonzero(works["present"]).tolist():
            self._members_like(works.lines_of(slot)).append(slot)

    def add(self, slot: int, lines: FlatLines, symbols: Symbols, clusters: NDArray[np.uint32] | None) -> None:
        self._members_like(lines).append(slot)

    def remove(self, slot: int) -> None:
        self._members_like(self._works.lines_of(slot)).remove(slot)

    def slots(self, query: Query, scope: Scope) -> NDArray[np.int64]:
        return scope.admitted(np.array(self._members_like(query.lines), np.int64))

    def seeds(self, query: Query, clusters: NDArray[np.uint32] | None, scope: Scope) -> Seeds:
        return diagonal_seeds(query, self._works.lines, self._works.lines_in(self.slots(query, scope)))

    def reach(self, query: Query, scope: Scope) -> Scope:
        allowed = np.zeros(self._works.slots, np.bool_)
        allowed[self.slots(query, scope)] = True
        return Scope(scope.stop_slot, allowed)

    def cluster_sizes(self) -> NDArray[np.int64]:
        return np.array([len(members) for members in self._members], np.int64)

    def _members_like(self, lines: FlatLines) -> list[int]:
        return self._members[self._clusters.assign(lead_notes(lines)) if len(self._members) > 1 else 0]


def lead_notes(lines: FlatLines) -> Notes:
    """The lead line as the published methods take it, each note lasting until the next."""
    onsets_beats = lines.onsets_beats[: lines.line_starts[1]]
    return Notes(lines.pitches[: len(onsets_beats)], np.diff(onsets_beats, append=onsets_beats[-1] + 1))


def make_router(model: Model, works: Works) -> Router:
    return PassageRouter(model, works) if model.routing == "passage" else SongRouter(model, works)
