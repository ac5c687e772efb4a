"""From a file to what is stored of it. Uploads, imports, rebuilds and repairs all come this way."""

from typing import NamedTuple

from melstream.melody import EXTRACTOR_VERSION, Melody, read_melody
from melstream.search import Model
from streams.record.music import Music


class Features(NamedTuple):
    melody: Melody
    music: Music
    """The same melody as it is stored, with the nearest centroids of its passages."""


def featurize(data: bytes, generation: int, model: Model) -> Features:
    """Raises `RefusedFile`, whose message names the cause."""
    melody = read_melody(data)
    clusters = model.assign(melody).astype("<u4", copy=False).tobytes()
    return Features(melody, Music(EXTRACTOR_VERSION, generation, clusters, melody.to_bytes()))
