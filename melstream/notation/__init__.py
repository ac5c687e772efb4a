"""From sheet music, as MusicXML or ABC, to the same `Score` that a MIDI file gives.

The parsers are other people's and were not written for hostile input, so each runs in a process of its own, under caps
on memory and time. This module imports nothing, so that those processes start quickly.
"""
