"""Finds every work that has a tune, where an ordinary search names only the few that explain it."""

import numpy as np
from numpy.typing import NDArray

from melstream.matching.hit import Hit
from melstream.melody import Melody
from melstream.search.catalogue import Catalogue, is_too_short


def all_flagged(catalogue: Catalogue, melody: Melody, among: NDArray[np.bool_]) -> list[Hit]:
    """Every flagged work of those whose number `among` marks.

    One search looks closely at only so many works, so it is repeated without those that it has found.
    """
    if is_too_short(melody):
        return []
    among, found = among.copy(), list[Hit]()
    while hits := [hit for hit in catalogue.search(melody, among=among, top=1, shortlisted=False) if hit.flagged]:
        among[[hit.number for hit in hits]] = False
        found += hits
    return found
