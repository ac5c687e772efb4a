"""Which member lists a stored work joins: those of its passages, and three as a whole."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from melstream.matching.lines import FlatLines, Symbols, symbols_of
from melstream.search.members import Listing, SealedLists
from melstream.search.model import Model
from melstream.search.views import list_keys
from melstream.search.whole_clusters import MOST_CLUSTERS, nearest_lists
from melstream.search.works import Mapper, Works

LIST_COUNT = 1 << 22
# After the passages' lists come those of whole works: by outline, by signature, and by fingerprint.
FIRST_OUTLINE_LIST = LIST_COUNT - LIST_COUNT // 16
FIRST_SIGNATURE_LIST = FIRST_OUTLINE_LIST + MOST_CLUSTERS
_FIRST_FINGERPRINT_LIST = FIRST_SIGNATURE_LIST + MOST_CLUSTERS
_MOST_NOTES_WITH_KEPT_KEYS = 1 << 24
"""Keys take more memory than the lists, so those of more notes than this are worked out twice."""


def passage_keys(
    model: Model, lines: FlatLines, symbols: Symbols, clusters: NDArray[np.uint32] | None
) -> NDArray[np.int32]:
    clusters = model.nearest(symbols) if clusters is None else clusters
    return list_keys(clusters, symbols, lines.line_starts, len(model.pitch_codebook), FIRST_OUTLINE_LIST)


def fingerprint_keys(fingerprints: NDArray[np.int64]) -> NDArray[np.int32]:
    return (_FIRST_FINGERPRINT_LIST + fingerprints % (LIST_COUNT - _FIRST_FINGERPRINT_LIST)).astype(np.int32)


def listing_of(
    model: Model, works: Works, first_note: int, lines: FlatLines, symbols: Symbols, clusters: NDArray[np.uint32] | None
) -> Listing:
    """For the lines of some stored works. No passage ends on a work's first note, so that note stands for the work."""
    keys, centroids = passage_keys(model, lines, symbols, clusters), model.whole_centroids
    slots = slice(*works["first_notes"].searchsorted([first_note, first_note + len(keys)]).tolist())
    firsts = works["first_notes"][slots] - first_note
    keys[firsts, 0] = nearest_lists(works["outlines"][slots], centroids.outlines, FIRST_OUTLINE_LIST)
    keys[firsts, 1] = nearest_lists(works["signatures"][slots], centroids.signatures, FIRST_SIGNATURE_LIST)
    keys[firsts, 2] = fingerprint_keys(works["fingerprints"][slots])
    return Listing(keys, lines.pitches, first_note)


def sealed_lists(model: Model, works: Works, mapper: Mapper = map) -> SealedLists:
    """The lists of all the works that are present. They are empty under a routing that reads none."""

    def listings() -> Iterable[Listing]:
        batches = works.batches() if model.routing == "passage" else ()
        return mapper(lambda batch: listing_of(model, works, batch[0], batch[1], symbols_of(batch[1]), None), batches)

    if len(works["pitches"]) > _MOST_NOTES_WITH_KEPT_KEYS:
        return SealedLists.of(LIST_COUNT, listings)
    kept = list(listings())
    return SealedLists.of(LIST_COUNT, lambda: kept)
