"""Searching a catalogue: passages, their K-means clusters, the clusters' members, and BMM against those."""

from melstream.matching.hit import Hit
from melstream.search.catalogue import Catalogue, is_too_short
from melstream.search.every import all_flagged
from melstream.search.model import Assignment, Model, Routing

__all__ = ["Assignment", "Catalogue", "Hit", "Model", "Routing", "all_flagged", "is_too_short"]
