"""The steps from a Standard MIDI File to its `Score`."""

import numpy as np

from melstream.errors import NoMelody
from melstream.midi.bends import follow_channels
from melstream.midi.container import read_header
from melstream.midi.drums import release_tunes
from melstream.midi.parts import join_split_parts, number_parts
from melstream.midi.playing import play
from melstream.midi.score import MAX_NAME_CHARACTERS, Score, gather_score
from melstream.midi.tracks import read_tracks

_LONGEST_NAME_BYTES = 4 * MAX_NAME_CHARACTERS


def read_midi(data: bytes) -> Score:
    """Read a Standard MIDI File. Raises `RefusedFile` if it passes a limit or has no pitched note."""
    header = read_header(data)
    notes, changes, name_spans = read_tracks(data, header)
    part_count = number_parts(notes)
    order = notes["start"].argsort(kind="stable")
    timeline, points, onsets = play(notes, order, changes, header)
    release_tunes(notes)
    further = follow_channels(notes, points, onsets, part_count)
    if len(further):
        # As bytes, because numpy joins records field by field, which is many times slower.
        notes = np.concatenate((notes.view(np.uint8), further.view(np.uint8))).view(notes.dtype)
        order = notes["start"].argsort(kind="stable")
    join_split_parts(notes, 2 * part_count)
    names = [data[first:last][:_LONGEST_NAME_BYTES].decode(errors="replace") for first, last in name_spans.tolist()]
    score = gather_score(notes, order, 2 * part_count, timeline, names)
    if not len(score.notes):
        raise NoMelody("the MIDI file has only percussion (drums), so no melody")
    return score
