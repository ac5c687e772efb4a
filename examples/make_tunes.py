"""Writes three small MIDI files into the current folder, for the other examples to send."""

from pathlib import Path

from melstream.tunes import TUNES, Track, transposed, write_midi

Path("original.mid").write_bytes(TUNES["greensleeves"].to_midi())
Path("copy.mid").write_bytes(write_midi([Track(transposed(TUNES["greensleeves"].notes, 5))]))
Path("other.mid").write_bytes(TUNES["korobeiniki"].to_midi())
