"""Minimum cut, normalized cut, and the tune families that normalized cut finds in a graph of alerts."""

from melstream.methods.spectral.cuts import Cut, fiedler_cut, minimum_cut, normalized_cut
from melstream.methods.spectral.families import join_tied, split_families

__all__ = ["Cut", "fiedler_cut", "join_tied", "minimum_cut", "normalized_cut", "split_families"]
