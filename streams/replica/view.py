"""The catalogue as of one position in the log, with what decides whom a query is compared to."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from melstream.melody import Melody
from melstream.search import Catalogue, Hit
from streams.store.entries import Rank, unpack_memberships

NEAR_MISSES = 3
ABSENT = np.iinfo(np.uint32).max


@dataclass
class View:
    """Not thread-safe, like the catalogue inside it."""

    catalogue: Catalogue
    generation: int
    position: str
    last_number: int = 0
    last_promoted: int = 0
    """The highest number whose work ranks before that number."""
    since: NDArray[np.uint32] = field(default_factory=lambda: np.full(1024, ABSENT, np.uint32))
    """By number: the work is a candidate for queries numbered above this."""
    is_upload: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(1024, bool))
    needs_model: bool = True
    """The log may have named a later generation."""
    needs_reload: bool = False
    """The log says that the stored features were rebuilt."""

    def add(self, number: int, melody: Melody, memberships: bytes, rank: Rank | None) -> None:
        if number <= self.last_number:
            return
        self.catalogue.add(number, melody, unpack_memberships(memberships, self.generation))
        self.last_number = number
        if number >= len(self.since):
            self.since = np.pad(self.since, (0, number), constant_values=ABSENT)
            self.is_upload = np.pad(self.is_upload, (0, number))
        self.since[number] = number
        self.is_upload[number] = not (rank and rank.reference)
        if rank:
            self.rank(number, rank)

    def rank(self, number: int, rank: Rank) -> None:
        if number in self.catalogue:
            self.since[number] = rank.since
            self.last_promoted = max(self.last_promoted, number)
            if rank.pinned:
                self.catalogue.pin(number)

    def remove(self, number: int) -> None:
        if number in self.catalogue:
            self.catalogue.remove(number)
            self.since[number], self.is_upload[number] = ABSENT, False

    def search(self, melody: Melody, memberships: bytes | None = None, number: int | None = None) -> list[Hit]:
        """Against every work that ranks before this number; with no number, against all."""
        clusters = unpack_memberships(memberships, self.generation)
        if number is None or self.last_promoted <= number:
            return self.catalogue.search(melody, clusters, before=number, top=NEAR_MISSES)
        among = self.since < number
        among[number : number + 1] = False
        return self.catalogue.search(melody, clusters, among=among, top=NEAR_MISSES)

    def all_flagged(self, melody: Melody, among: NDArray[np.bool_]) -> list[int]:
        """Every flagged work in a set. One search lists only a few versions of a tune, so this takes several."""
        among, found = among.copy(), list[int]()
        while numbers := [hit.number for hit in self.catalogue.search(melody, among=among, top=1) if hit.flagged]:
            among[numbers] = False
            found += numbers
        return found

    def copy(self) -> "View":
        return replace(self, catalogue=self.catalogue.copy(), since=self.since.copy(), is_upload=self.is_upload.copy())

    def save(self, folder: Path) -> None:
        self.catalogue.save(folder / "catalogue")
        counters = np.array([self.generation, self.last_number, self.last_promoted])
        np.savez(folder / "ranks.npz", counters=counters, since=self.since, is_upload=self.is_upload)

    @classmethod
    def load(cls, folder: Path, position: str) -> "View":
        with np.load(folder / "ranks.npz") as ranks:
            generation, last_number, last_promoted = ranks["counters"].tolist()
            counters = (generation, position, last_number, last_promoted)
            return cls(Catalogue.load(folder / "catalogue"), *counters, ranks["since"], ranks["is_upload"])
