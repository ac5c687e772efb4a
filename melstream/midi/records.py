"""The records that the reader's kernels hand to each other.

Integer fields are signed, because numba turns a mix of signed and unsigned 64-bit values into floats.
"""

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]

UNSET = -1
CHANNELS = 16
PORTS = 16
DRUM_CHANNEL = 9

NOTE = np.dtype(
    [
        ("start", np.float64),  # ticks while the file is being read, beats in a Score
        ("end", np.float64),
        ("part", np.int32),
        ("track", np.int16),
        ("channel", np.int16),  # port * CHANNELS + channel
        ("pitch", np.int8),
        ("velocity", np.int8),
        ("program", np.int8),
        ("bank", np.int8),
        ("released", np.bool_),  # it has a note-off of its own
        ("rotating", np.bool_),  # its instrument takes a new channel for each note, as in MPE
    ],
    align=True,
)

CHANGE = np.dtype([("tick", np.float64), ("value", np.float64), ("kind", np.int32), ("channel", np.int32)])

# The kinds of change, each with the meaning of its value.
TEMPO = 0  # seconds per beat
METRE = 1  # beats per bar
PROGRAM = 2  # program number
BANK = 3  # the bank's most significant byte
DRUM_MODE = 4  # 1 for drums, 0 for pitched
RESET = 5  # one of the standards below

GENERAL_MIDI = 0
ROLAND_GS = 1
YAMAHA_XG = 2
