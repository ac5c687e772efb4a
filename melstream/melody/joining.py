"""Puts back together a tune that instruments take turns at, phrase by phrase or note by note."""

import numpy as np

from melstream.compiling import borrowing_kernel, kernel
from melstream.melody.network import Network
from melstream.melody.roles import TAKING_TURNS
from melstream.melody.voices import Voice, rate_voice
from melstream.midi.records import NOTE, Records
from melstream.midi.score import CHORD_SPREAD_BEATS
from melstream.sorting import stable_order

_MOST_VOICES_TRIED = 32
_WIDEST_REGISTER_GAP_SEMITONES = 17
_MOST_CLASHING_SHARE = 0.02
_LEAST_GUEST_SHARE = 0.1
_LEAST_PARTNER_SHARE = 0.3
_LEAST_SEAMLESS_SHARE = 0.35
_WIDEST_SEAMLESS_LEAP_SEMITONES = 7
_LONGEST_SEAMLESS_REST_BEATS = 2.0


@kernel
def add_joined_voices(voices: list[Voice], shapes: Network) -> None:
    """A new voice for each group of voices that share a register and keep out of each other's way."""
    sizes = np.empty(len(voices))
    for index in range(len(voices)):
        sizes[index] = -len(voices[index].notes) * voices[index].part_share
    order = stable_order(sizes)[:_MOST_VOICES_TRIED]
    waiting = np.full(len(order), True)
    for first in range(len(order)):
        host = voices[order[first]]
        notes, tried, joined = host.notes, first + 1, False
        while waiting[first] and tried < len(order):
            together = _join(notes, host, voices[order[tried]]) if waiting[tried] else notes[:0]
            if len(together):
                # A voice that was passed over may follow on from the newcomer.
                notes, joined, waiting[tried], tried = together, True, False, first
            tried += 1
        if joined:
            voices.append(rate_voice(notes, TAKING_TURNS, host.part_share, shapes))


@kernel
def _join(notes: Records, host: Voice, guest: Voice) -> Records:
    """The notes with the guest's among them, or none if the two do not take turns."""
    guest_share = len(guest.notes) / len(host.notes)
    if guest_share < _LEAST_GUEST_SHARE or abs(guest.mean_pitch - host.mean_pitch) > _WIDEST_REGISTER_GAP_SEMITONES:
        return notes[:0]
    partners = guest_share >= _LEAST_PARTNER_SHARE and min(host.tune_log_odds, guest.tune_log_odds) > 0
    if not partners and (host.role or guest.role):
        return notes[:0]
    together = np.empty(len(notes) + len(guest.notes), NOTE)
    count, handovers, seamless = _interleave(notes, guest.notes, int(_MOST_CLASHING_SHARE * len(guest.notes)), together)
    # Every other note of a tune is no tune, so such voices are judged by how they follow on.
    if count and (partners or seamless >= _LEAST_SEAMLESS_SHARE * handovers):
        return together[:count]
    return notes[:0]


@borrowing_kernel
def _interleave(host: Records, guest: Records, most_clashes: int, together: Records) -> tuple[int, int, int]:
    """Merge by onset. Returns the notes written, the handovers, and those that are seamless; zeros if they clash."""
    in_host = in_guest = count = handovers = seamless = clashes = 0
    guest_had_turn = False
    while in_host < len(host) or in_guest < len(guest):
        guest_has_turn = in_host == len(host) or (
            in_guest < len(guest) and guest[in_guest]["start"] < host[in_host]["start"]
        )
        note = guest[in_guest] if guest_has_turn else host[in_host]
        in_guest += guest_has_turn
        in_host += not guest_has_turn
        if count and guest_has_turn != guest_had_turn:
            previous = together[count - 1]
            lag = note["start"] - previous["start"]
            overlap = min(previous["end"], note["end"]) - note["start"]
            struck_together = lag <= 0 or (lag <= CHORD_SPREAD_BEATS and overlap > lag)
            clashes += struck_together or overlap > max(lag / 2, CHORD_SPREAD_BEATS)
            if clashes > most_clashes:
                return 0, 0, 0
            if struck_together:
                continue
            leap = abs(note["pitch"] - previous["pitch"])
            handovers += 1
            seamless += leap <= _WIDEST_SEAMLESS_LEAP_SEMITONES and -overlap <= _LONGEST_SEAMLESS_REST_BEATS
        together[count], guest_had_turn = note, guest_has_turn
        count += 1
    return count, handovers, seamless
