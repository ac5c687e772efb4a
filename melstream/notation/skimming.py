"""Takes the notes from MusicXML several times as fast as music21, by knowing only the usual ways of writing them."""

import math
import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from melstream.errors import RefusedFile
from melstream.notation.limits import too_many_written_notes
from melstream.notation.performance import UNPITCHED, Performance
from melstream.notation.playing import WrittenBar, WrittenNote, WrittenStaff, nearest_key, play
from melstream.notation.pruning import is_tied, jump_words
from melstream.notation.repeats import Signs
from melstream.notation.xml_events import xml_events

_SEMITONES = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11), strict=True))


def skim(xml: bytes, max_notes: int) -> Performance | None:
    """None for a score that is written in some other way. Raises `RefusedFile` only where `perform` would."""
    bars: list[WrittenBar] = []
    staves: list[WrittenStaff] = []
    part, programs, written = _Part(bars), {}, 0
    with xml_events(xml, ("end",)) as events:
        try:
            for _, element in events:
                if element.tag == "measure":
                    if (written := written + 1 + len(element.findall("note"))) > max_notes:
                        raise RefusedFile(too_many_written_notes(max_notes))
                    part.add(element)
                    element.clear()
                elif element.tag == "score-part":
                    programs[element.get("id")] = int(element.findtext("midi-instrument/midi-program", "1")) - 1
                elif element.tag == "part":
                    staves += part.staves(max(programs.get(element.get("id"), 0), 0))
                    part = _Part(bars)
        except (ValueError, KeyError, ArithmeticError):
            return None
    return play(staves, bars, max_notes) if element.tag == "score-partwise" and staves else None


class _Part:
    def __init__(self, bars: list[WrittenBar]) -> None:
        self._bars = bars  # shared by all the parts
        self._notes: list[dict[str, list[WrittenNote]]] = []  # by bar, and then by staff
        self._endings: set[int] = set()
        self._next_starts_repeat = False
        self._divisions, self._transposition = 1.0, 0.0

    def staves(self, program: int) -> list[WrittenStaff]:
        numbers = sorted({number for bar in self._notes for number in bar})
        return [WrittenStaff("", program, [bar.get(number, ()) for bar in self._notes]) for number in numbers]

    def add(self, measure: Element) -> None:
        if len(self._notes) == len(self._bars):
            self._bars.append(WrittenBar(len(self._bars) + 1))
        bar = self._bars[len(self._notes)]
        bar.signs.endings |= self._endings
        bar.signs.starts_repeat |= self._next_starts_repeat
        self._next_starts_repeat = False
        self._notes.append(defaultdict(list))
        notes, start, length, now = self._notes[-1]["1"], 0.0, 0.0, 0.0  # a chord has those of its first note
        for child in measure:
            beats = float(child.findtext("duration", "0")) / self._divisions
            if not 0 <= beats < math.inf:
                raise ValueError(beats)
            if child.tag == "note" and child.find("grace") is None:
                if child.find("chord") is None:
                    notes, start, length = self._notes[-1][child.findtext("staff", "1")], now, beats
                    now += beats
                    bar.beats = max(bar.beats, now)
                if child.find("rest") is None:
                    notes.append((start, length, self._pitch(child), is_tied(child)))
            elif child.tag in ("forward", "backup"):
                now = max(now + (beats if child.tag == "forward" else -beats), 0.0)
            elif child.tag == "attributes":
                self._set_attributes(child)
            elif child.tag == "barline":
                self._mark_barline(child, bar.signs, now)
            elif child.tag in ("direction", "sound"):
                _mark_direction(child, bar, now)

    def _pitch(self, note: Element) -> int:
        if (pitch := note.find("pitch")) is None:
            return UNPITCHED
        natural = 12 * (int(pitch.findtext("octave", "")) + 1) + _SEMITONES[pitch.findtext("step", "")]
        return nearest_key(natural + float(pitch.findtext("alter", "0")) + self._transposition)

    def _set_attributes(self, attributes: Element) -> None:
        self._divisions = float(attributes.findtext("divisions", self._divisions))
        for shift in attributes.findall("transpose"):
            self._transposition = int(shift.findtext("chromatic", "0")) + 12 * int(shift.findtext("octave-change", "0"))

    def _mark_barline(self, barline: Element, signs: Signs, beats: float) -> None:
        for ending in barline.findall("ending"):
            turns = re.findall(r"^(\d+)\.?$", ending.text or "") or re.findall(r"\d+", ending.get("number", "")) or [1]
            self._endings = set(map(int, turns)) if ending.get("type") == "start" else set()
            signs.endings |= self._endings
        for repeat in barline.findall("repeat"):
            if repeat.get("direction") != "forward":
                signs.repeat_times = int(repeat.get("times", "0")) or 2
            elif beats and barline.get("location") != "left":
                self._next_starts_repeat = True
            else:
                signs.starts_repeat = True


def _mark_direction(direction: Element, bar: WrittenBar, beats: float) -> None:
    sound, signs = next(direction.iter("sound"), None), bar.signs
    if sound is not None and "tempo" in sound.attrib:
        bar.tempos.append((beats, float(sound.attrib["tempo"])))
    for words in jump_words(direction, sound):
        signs.jump = "capo" if words == "D.C." else "segno" if words == "D.S." else signs.jump
        signs.segno |= words == "segno"
        signs.coda |= words == "coda"
        signs.fine |= words == "fine"
