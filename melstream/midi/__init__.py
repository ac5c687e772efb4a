"""From the bytes of a Standard MIDI File to its notes as they sound, grouped into parts."""

from melstream.midi.limits import MAX_CHANGES, MAX_FILE_BYTES, MAX_NOTES, MAX_TRACKS
from melstream.midi.reading import read_midi
from melstream.midi.score import Part, Score
from melstream.midi.timeline import Timeline

__all__ = ["MAX_CHANGES", "MAX_FILE_BYTES", "MAX_NOTES", "MAX_TRACKS", "Part", "Score", "Timeline", "read_midi"]
