"""The music library: MIDI, melody, passages, clusters, matching and evaluation. It knows no server."""
