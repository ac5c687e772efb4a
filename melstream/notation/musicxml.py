"""Has music21 parse a score, and plays it: repeats in turn, ties joined, transposing instruments at pitch.

music21 can expand repeats and strip ties too, but it copies the whole score to do so, and refuses repeat signs that do
not balance, which real scores often have.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from music21 import bar, note, repeat, spanner, stream, tempo
from music21.musicxml.xmlToM21 import MusicXMLImporter

from melstream.errors import RefusedFile
from melstream.notation.performance import UNPITCHED, Performance, Staff
from melstream.notation.pruning import pruned_score
from melstream.notation.repeats import Signs, playing_order

WrittenNote = tuple[float, float, int, bool]
"""Beats from the start of its bar, length in beats, pitch, and whether it is tied to the next."""

_TIE_GAP_BEATS = 0.02
_LONGEST_BAR_BEATS = 1e6


def perform(xml: bytes, max_notes: int) -> Performance:
    root = pruned_score(xml, max_notes)
    importer = MusicXMLImporter()
    importer.xmlRootToScore(root, importer.stream)
    staves = list(importer.stream.parts)
    for staff in staves:
        if staff.atSoundingPitch is False:
            staff.toSoundingPitch(inPlace=True)
    measures = [list(staff.getElementsByClass(stream.Measure)) for staff in staves]
    columns = [[row[at] for row in measures if at < len(row)] for at in range(max(map(len, measures), default=0))]
    order = playing_order(_signs(importer.stream, measures, columns))

    written = [[list(_notes(measure)) for measure in row] for row in measures]
    sizes = [sum(len(row[at]) for row in written if at < len(row)) for at in range(len(columns))]
    if sum(sizes[at] for at in order) > max_notes:
        raise RefusedFile(f"the score has too many notes with its repeats played: the limit is {max_notes:,}")
    lengths = [max(float(measure.highestTime) for measure in column) for column in columns]
    if max(lengths, default=0) > _LONGEST_BAR_BEATS:
        raise RefusedFile("the MusicXML is damaged: a note lasts for days")
    order = [at for at in order if lengths[at] > 0]
    played = list(zip(order, accumulate((lengths[at] for at in order), initial=0.0), strict=False))
    tempos = [list(_tempos(column)) for column in columns]
    return Performance(
        [_play(staff, row, played) for staff, row in zip(staves, written, strict=True)],
        [(lengths[at], columns[at][0].number) for at in order],
        sorted((start + beats, seconds) for at, start in played for beats, seconds in tempos[at]),
    )


def _signs(
    score: stream.Score, measures: Sequence[Sequence[stream.Measure]], columns: Sequence[Sequence[stream.Measure]]
) -> list[Signs]:
    bars = [Signs() for _ in columns]
    for at, (signs, column) in enumerate(zip(bars, columns, strict=True)):
        for mark in (mark for measure in column for mark in measure.getElementsByClass("RepeatMark")):
            if isinstance(mark, bar.Repeat):
                if mark.direction == "end":
                    signs.repeat_times = mark.times or 2
                else:
                    bars[min(at + (mark.offset > 0), len(bars) - 1)].starts_repeat = True
            elif isinstance(mark, repeat.RepeatExpressionCommand):
                signs.jump = "segno" if type(mark).__name__.startswith("DalSegno") else "capo"
            signs.segno |= isinstance(mark, repeat.Segno)
            signs.coda |= isinstance(mark, repeat.Coda)
            signs.fine |= isinstance(mark, repeat.Fine)
    places = {id(measure): at for row in measures for at, measure in enumerate(row)}
    for bracket in score.recurse().getElementsByClass(spanner.RepeatBracket):
        if spanned := [places[id(each)] for each in bracket.getSpannedElements() if id(each) in places]:
            for signs in bars[min(spanned) : max(spanned) + 1]:
                signs.endings.update(bracket.numberRange)
    return bars


def _notes(measure: stream.Measure) -> Iterator[WrittenNote]:
    for voice in (measure, *measure.voices):
        for chord in voice.notes:
            start = float(chord.offset) + (0.0 if voice is measure else float(voice.offset))
            for each in getattr(chord, "notes", (chord,)):
                pitch = min(max(int(each.pitch.ps + 0.45), 0), 127) if isinstance(each, note.Note) else UNPITCHED
                tied = each.tie is not None and each.tie.type in ("start", "continue")
                yield max(start, 0.0), max(float(chord.quarterLength), 0.0), pitch, tied


def _tempos(column: Sequence[stream.Measure]) -> Iterator[tuple[float, float]]:
    for mark in (mark for measure in column for mark in measure.recurse().getElementsByClass(tempo.MetronomeMark)):
        if mark.number and 1 <= (per_minute := mark.number * float(mark.referent.quarterLength)) <= 10_000:
            yield max(float(mark.offset), 0.0), 60 / per_minute


def _play(staff: stream.Part, bars: Sequence[Sequence[WrittenNote]], played: Sequence[tuple[int, float]]) -> Staff:
    notes: list[tuple[float, float, int]] = []
    open_ties: dict[int, int] = {}  # by pitch, the index of the note that is tied over
    for at, bar_start in played:
        for offset, length, pitch, tied in sorted(bars[at]) if at < len(bars) else ():
            start, held = bar_start + offset, open_ties.get(pitch)
            if held is not None and abs(notes[held][1] - start) <= _TIE_GAP_BEATS:
                notes[held] = notes[held][0], start + length, pitch
                del open_ties[pitch]
            else:
                held = len(notes)
                notes.append((start, start + length, pitch))
            if tied:
                open_ties[pitch] = held
    player = staff.getInstrument()
    return Staff(staff.partName or "", ((player and player.midiProgram) or 0) % 128, notes)
