"""One source's resemblance to a query."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from melstream.matching.bipartite import FURTHER_PASSAGE_BITS, Edge, Range
from melstream.matching.chance import MOST_CHANCE_MATCHES, chance_matches
from melstream.matching.describing import describe_match
from melstream.matching.results import Match
from melstream.melody import Melody


@dataclass(frozen=True, slots=True)
class Hit:
    number: int
    edges: tuple[Edge, ...]
    rival_works: float
    """How many works could have matched by chance."""
    identical: bool = False
    """The lead lines are the same note for note, which is flagged however plain they are."""
    earliest: bool = False
    """No flagged work that was added before this one has the same passage."""
    score: float = field(init=False)
    """The weight of the matching, in bits. Weak resemblances are negative."""

    def __post_init__(self) -> None:
        strongest, *further = sorted([edge.weight_bits for edge in self.edges], reverse=True) or [0.0]
        object.__setattr__(self, "score", strongest + sum(max(bits - FURTHER_PASSAGE_BITS, 0.0) for bits in further))

    @property
    def chance_matches(self) -> float:
        return chance_matches(self.score, self.rival_works)

    @property
    def flagged(self) -> bool:
        return self.identical or self.chance_matches <= MOST_CHANCE_MATCHES

    def query_ranges_beats(self, source_range_beats: Range | None = None) -> list[Range]:
        """The stretches of the query that this source explains, or that one stretch of it does."""
        if source_range_beats is None:
            return [edge.query.range_beats for edge in self.edges]
        explained = (edge.query.onsets_beats[~edge.source.outside([source_range_beats])] for edge in self.edges)
        return [(onsets.item(0), onsets.item(-1)) for onsets in explained if len(onsets)]

    def excluding(self, ranges_beats: Iterable[Range]) -> "Hit":
        """The hit as it stands if those stretches of the query are no evidence."""
        ranges = list(ranges_beats)
        kept = [edge.query.outside(ranges) for edge in self.edges]
        if all(notes.all() for notes in kept):
            return self
        share = sum(int(notes.sum()) for notes in kept) / sum(map(len, kept))
        edges = tuple(edge.counting(notes) for edge, notes in zip(self.edges, kept, strict=True))
        return replace(self, edges=edges, identical=self.identical and share > 0.5)

    def describe(self, query: Melody, source: Melody) -> Match:
        """The hit in bars, seconds and words."""
        return describe_match(
            query, source, self.edges, self.score, self.flagged, self.chance_matches, identical=self.identical
        )
