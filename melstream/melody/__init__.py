"""From a MIDI file to the lines that may carry its tune."""

from melstream.melody.model import Line, Melody
from melstream.melody.reading import read_melody
from melstream.midi import Timeline

__all__ = ["Line", "Melody", "Timeline", "read_melody"]
