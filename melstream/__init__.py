"""Everything about the music, from a MIDI file to a scored match. It knows no server."""
