"""Puts back together a tune that instruments take turns at, phrase by phrase or note by note."""

import numpy as np

from melstream.compiling import kernel
from melstream.melody.voices import Voice, rate_voice
from melstream.midi.records import NOTE, Records
from melstream.midi.score import CHORD_SPREAD_BEATS

_MOST_VOICES_TRIED = 32
_LEAST_GUEST_SHARE = 0.2
_WIDEST_REGISTER_GAP_SEMITONES = 17
_MOST_CLASHING_SHARE = 0.04
_LONGEST_FRAGMENT_NOTES = 6


def joined_voices(voices: list[Voice]) -> list[Voice]:
    """A new voice for each group of voices that share a register and keep out of each other's way."""
    waiting = sorted(voices, key=lambda voice: -len(voice.notes) * voice.part_share)[:_MOST_VOICES_TRIED]
    results = []
    while waiting:
        host, *guests = waiting
        notes, waiting = host.notes, []
        for guest in guests:
            together = _join(notes, host, guest)
            if together is None:
                waiting.append(guest)
            else:
                notes = together
        if notes is not host.notes:
            results.append(rate_voice(notes, "taking turns", host.part_share))
    return results


def _join(notes: Records, host: Voice, guest: Voice) -> Records | None:
    if len(guest.notes) < _LEAST_GUEST_SHARE * len(host.notes):
        return None
    if abs(guest.mean_pitch - host.mean_pitch) > _WIDEST_REGISTER_GAP_SEMITONES:
        return None
    together = np.empty(len(notes) + len(guest.notes), NOTE)
    count, turns = _interleave(notes, guest.notes, int(_MOST_CLASHING_SHARE * len(guest.notes)), together)
    # Every other note of a tune is no tune, so fragments are not judged by their shape.
    fragments = turns * _LONGEST_FRAGMENT_NOTES >= len(guest.notes) and not host.role and not guest.role
    if count and (fragments or min(host.tune_log_odds, guest.tune_log_odds) > 0):
        return together[:count]
    return None


@kernel
def _interleave(host: Records, guest: Records, most_clashes: int, together: Records) -> tuple[int, int]:
    """Merge by onset. Returns the notes written and the guest's turns, or zeros if the two clash too often."""
    in_host = in_guest = count = turns = clashes = 0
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
                return 0, 0
            if struck_together:
                continue
        turns += guest_has_turn and not guest_had_turn
        together[count], guest_had_turn = note, guest_has_turn
        count += 1
    return count, turns
