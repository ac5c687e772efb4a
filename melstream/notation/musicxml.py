"""Has music21 parse a score and put transposing instruments at pitch, and plays it.

music21 can expand repeats and strip ties too, but it copies the whole score to do so, and refuses repeat signs that do
not balance, which real scores often have.
"""

from collections.abc import Iterator, Sequence

from music21 import bar, note, repeat, spanner, stream, tempo
from music21.musicxml.xmlToM21 import MusicXMLImporter

from melstream.notation.performance import UNPITCHED, Performance
from melstream.notation.playing import WrittenBar, WrittenNote, WrittenStaff, nearest_key, play
from melstream.notation.pruning import pruned_score
from melstream.notation.repeats import Signs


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
    bars = [
        WrittenBar(column[0].number, max(float(measure.highestTime) for measure in column), signs, [*_tempos(column)])
        for column, signs in zip(columns, _signs(importer.stream, measures, columns), strict=True)
    ]
    return play([_staff(*each) for each in zip(staves, measures, strict=True)], bars, max_notes)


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
                signs.endings.update(filter(None, bracket.numberRange))  # 0 for a bracket that was never opened
    return bars


def _notes(measure: stream.Measure) -> Iterator[WrittenNote]:
    for voice in (measure, *measure.voices):
        for chord in voice.notes:
            start = float(chord.offset) + (0.0 if voice is measure else float(voice.offset))
            for each in getattr(chord, "notes", (chord,)):
                pitch = nearest_key(each.pitch.ps) if isinstance(each, note.Note) else UNPITCHED
                tied = each.tie is not None and each.tie.type in ("start", "continue")
                yield max(start, 0.0), max(float(chord.quarterLength), 0.0), pitch, tied


def _tempos(column: Sequence[stream.Measure]) -> Iterator[tuple[float, float]]:
    for mark in (mark for measure in column for mark in measure.recurse().getElementsByClass(tempo.MetronomeMark)):
        if mark.number:
            yield max(float(mark.offset), 0.0), mark.number * float(mark.referent.quarterLength)


def _staff(staff: stream.Part, measures: Sequence[stream.Measure]) -> WrittenStaff:
    player = staff.getInstrument()
    return WrittenStaff(staff.partName or "", (player and player.midiProgram) or 0, [[*_notes(it)] for it in measures])
