"""From the bytes of a Standard MIDI File to its pitched notes, grouped into parts."""

from melstream.midi.limits import MAX_CHANGES, MAX_FILE_BYTES, MAX_NOTES, MAX_TRACKS
from melstream.midi.score import Score, read_score
from melstream.midi.timeline import Timeline

__all__ = ["MAX_CHANGES", "MAX_FILE_BYTES", "MAX_NOTES", "MAX_TRACKS", "Score", "Timeline", "read_score"]
