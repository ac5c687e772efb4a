"""What a synthesizer remembers of each channel, and how each change alters it."""

import numpy as np

from melstream.compiling import borrowing_kernel
from melstream.midi import records
from melstream.midi.records import CHANNELS, DEFAULT_LEVEL, DRUM_CHANNEL, UNSET, Records

CHANNEL = np.dtype(
    [
        *((name, np.float32) for name in ("bend", "bend_range", "key_shift", "coarse_tuning", "fine_tuning")),
        *((name, np.float32) for name in ("master_shift", "master_fine_tuning")),
        *((name, np.float32) for name in ("volume", "expression", "master_volume")),
        *((name, np.int32) for name in ("program", "bank", "selected_bank", "drum_mode", "standard", "parameter")),
        ("program_chosen", np.int32),  # since the last reset
        ("point", np.int32),  # the index of its latest `POINT`
    ]
)

_DEFAULT_BEND_RANGE = 2
_MPE_BEND_RANGE = 48
_NO_PARAMETER = 0x3FFF
_BEND_RANGE, _FINE_TUNING, _COARSE_TUNING, _MPE_ZONE = 0, 1, 2, 6  # registered parameters
_GM2_DRUM_BANK = 120
_GM2_PITCHED_BANK = 121
_XG_FIRST_DRUM_BANK = 126


@borrowing_kernel
def reset(channel: np.void, standard: int) -> None:
    channel["standard"], channel["program_chosen"] = standard, False
    channel["bank"] = channel["selected_bank"] = channel["drum_mode"] = UNSET
    channel["key_shift"] = channel["coarse_tuning"] = channel["fine_tuning"] = 0
    channel["master_shift"] = channel["master_fine_tuning"] = 0
    channel["bend_range"], channel["volume"], channel["master_volume"] = _DEFAULT_BEND_RANGE, DEFAULT_LEVEL, 127
    _reset_controllers(channel)


@borrowing_kernel
def _reset_controllers(channel: np.void) -> None:
    channel["bend"], channel["expression"], channel["parameter"] = 0, 127, _NO_PARAMETER


@borrowing_kernel
def apply(channels: Records, number: int, kind: int, value: float) -> None:
    """Make one change to channel `number`."""
    channel = channels[number]
    if kind == records.BEND:
        channel["bend"] = value
    elif kind == records.VOLUME:
        channel["volume"] = value
    elif kind == records.EXPRESSION:
        channel["expression"] = value
    elif kind == records.PROGRAM:
        channel["program"], channel["bank"], channel["program_chosen"] = value, channel["selected_bank"], True
    elif kind == records.BANK:
        channel["selected_bank"] = value
    elif kind == records.DRUM_MODE:
        channel["drum_mode"] = value > 0
    elif kind == records.RESET:
        reset(channel, int(value))
    elif kind == records.RESET_CONTROLLERS:
        _reset_controllers(channel)
    elif kind == records.BEND_RANGE:
        channel["bend_range"] = value
    elif kind == records.KEY_SHIFT:
        channel["key_shift"] = value
    elif kind == records.MASTER_VOLUME:
        channel["master_volume"] = value
    elif kind == records.MASTER_SHIFT:
        channel["master_shift"] = value
    elif kind == records.MASTER_FINE_TUNING:
        channel["master_fine_tuning"] = value
    elif kind == records.PARAMETER_HIGH:
        channel["parameter"] = int(value) << 7 | channel["parameter"] & 0x7F
    elif kind == records.PARAMETER_LOW:
        channel["parameter"] = channel["parameter"] & 0x3F80 | int(value)
    elif kind == records.OTHER_PARAMETER:
        channel["parameter"] = _NO_PARAMETER
    elif kind == records.DATA_ENTRY:
        _enter_data(channels, number, value)


@borrowing_kernel
def _enter_data(channels: Records, number: int, value: float) -> None:
    channel = channels[number]
    if channel["parameter"] == _BEND_RANGE:
        channel["bend_range"] = value
    elif channel["parameter"] == _FINE_TUNING:
        channel["fine_tuning"] = value / 64 - 1
    elif channel["parameter"] == _COARSE_TUNING:
        channel["coarse_tuning"] = value - 64
    elif channel["parameter"] == _MPE_ZONE and number % CHANNELS in (0, CHANNELS - 1):
        direction = 1 if number % CHANNELS == 0 else -1
        for member in range(1, min(int(value) + 1, CHANNELS)):
            channels[number + direction * member]["bend_range"] = _MPE_BEND_RANGE


@borrowing_kernel
def detuning_semitones(channel: np.void) -> float:
    """How far from its key a note on the channel sounds."""
    tuning = channel["coarse_tuning"] + channel["fine_tuning"] + channel["master_fine_tuning"]
    return channel["bend"] * channel["bend_range"] + channel["key_shift"] + channel["master_shift"] + tuning


@borrowing_kernel
def level(channel: np.void) -> int:
    return int(channel["volume"] * channel["expression"] * channel["master_volume"] / 127**2 + 0.5)


@borrowing_kernel
def plays_drums(channel: np.void, number: int, bank: int) -> bool:
    if channel["drum_mode"] != UNSET:
        return channel["drum_mode"] == 1
    # On a GS instrument, the banks that XG keeps for drums hold pitched sounds.
    if bank == _GM2_DRUM_BANK or (bank >= _XG_FIRST_DRUM_BANK and channel["standard"] != records.ROLAND_GS):
        return True
    if bank == _GM2_PITCHED_BANK or (bank == 0 and channel["standard"] == records.YAMAHA_XG):
        return False
    return number % CHANNELS == DRUM_CHANNEL
