import re
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest

from melstream.errors import RefusedFile
from melstream.formats import read_score
from melstream.melody import Melody, read_melody
from melstream.midi import MAX_FILE_BYTES, MAX_NOTES
from melstream.notation import parser_pool
from melstream.notation.limits import MAX_UNPACKED_SCORE_BYTES
from tests.midi.forms import TUNE
from tests.notation.writing import musicxml, mxl, note, part, tune_as_musicxml

XML = tune_as_musicxml(TUNE)
DOCTYPE = b'<!DOCTYPE score-partwise PUBLIC "-//Recordare//DTD MusicXML 4.0 Partwise//EN" "partwise.dtd">'
ABSURD_METRE = b"<time><beats>20000</beats><beat-type>4</beat-type></time>"
FORWARD = '<barline location="left"><repeat direction="forward"/></barline>'


def backward(times=""):
    return f'<barline location="right"><repeat direction="backward" {times and f"times={times!r}"}/></barline>'


def ending(number, bar, repeats=False):
    repeat = '<repeat direction="backward"/>' * repeats
    closing = f'<barline location="right"><ending number="{number}" type="stop"/>{repeat}</barline>'
    return f'<barline location="left"><ending number="{number}" type="start"/></barline>{bar}{closing}'


def words(text, sound=""):
    return f"<direction><direction-type><words>{text}</words></direction-type>{sound}</direction>"


def timewise(xml):
    text = re.sub(r"</?part( id=\S+?)?>", "", xml.decode()).replace("partwise", "timewise")
    return re.sub(r"(<measure .*?>)(.*?)</measure>", r'\1<part id="Voice">\2</part></measure>', text).encode()


FORMS = {
    "plain": XML,
    "compressed": mxl(XML),
    "with a document type": XML.replace(b"?>", b"?>" + DOCTYPE),
    "with a byte-order mark": b"\xef\xbb\xbf" + XML,
    "UTF-16": XML.decode().replace("UTF-8", "UTF-16").encode("utf-16"),
    "Latin-1": XML.decode().replace("UTF-8", "ISO-8859-1").replace(">Voice", ">Flûte").encode("latin-1"),
    "with a namespace": XML.replace(b"<score-partwise>", b'<score-partwise xmlns="urn:music">'),
    "timewise": timewise(XML),
    "with a part that is not listed": XML.replace(b'<part id="Voice">', b"<part>"),
    "with chord symbols": XML.replace(b"<note>", b"<harmony><root><root-step>C</root-step></root></harmony><note>"),
    "with grace notes": XML.replace(b"<note>", note(90).replace("<note>", "<note><grace/>").encode() + b"<note>"),
    "with an absurd metre": XML.replace(b"</divisions>", b"</divisions>" + ABSURD_METRE),
    "with absurdly many staves": XML.replace(b"</divisions>", b"</divisions><staves>1000000000</staves>"),
    "with a tempo that is no number": XML.replace(b"<note>", b'<sound tempo="fast"/><note>', 1),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_lead_line(form):
    lead = read_melody(FORMS[form]).lines[0]

    assert lead.pitches.tolist() == [each.pitch for each in TUNE]
    assert np.diff(lead.onsets_beats) == pytest.approx(np.diff([each.onset_beats for each in TUNE]))


A, B, C, D, E = (note(60 + number) for number in range(1, 6))
SEGNO, CODA = (f"<direction><direction-type><{sign}/></direction-type></direction>" for sign in ("segno", "coda"))
UNOPENED = '<ending type="stop" number=""/><repeat'
ORDERS = {
    "a repeat from the start": ([A, B + backward(), C], "12123"),
    "a repeat from its sign": ([A, FORWARD + B, C + backward(), D], "123234"),
    "an opening sign at the end of a bar": ([A + FORWARD.replace("left", "right"), B + backward(), C], "1223"),
    "an ending that is closed and was never opened": ([A, B + backward().replace("<repeat", UNOPENED), C], "12123"),
    "three times": ([A + backward("3"), B], "1112"),
    "two repeats with no opening signs": ([A + backward(), B + backward()], "1122"),
    "a repeat that never ends": ([A, FORWARD + B, C], "123"),
    "two endings": ([A, ending(1, B, True), ending(2, C), D], "12134"),
    "an ending for two turns": ([A, ending("1, 2", B, True), ending(3, C)], "121213"),
    "a first ending alone": ([A, ending(1, B, True), C], "1213"),
    "a repeat after endings": ([A, ending(1, B, True), ending(2, C), D + backward(), E], "1213445"),
    "an ending that is never reached": ([A, ending(2, B), C], "132"),
    "da capo al fine": ([A + backward(), B + words("Fine"), C + words("D.C. al Fine")], "112312"),
    "da capo in other words": ([A + words("Ende", '<sound fine="yes"/>'), B + '<sound dacapo="yes"/>'], "121"),
    "da capo in a sentence": ([A, B + words("Da Capo ma senza replicarlo"), C + words("finement")], "12123"),
    "dal segno al coda": ([A, SEGNO + B + words("To Coda"), C + words("D.S. al Coda"), CODA + D], "12324"),
    "a movement after the fine": ([A + words("Fine"), B + words("D.C."), C], "1213"),
}


@pytest.mark.parametrize("signs", ORDERS)
def test_bars_are_played_in_order_and_keep_their_numbers(signs):
    bars, order = ORDERS[signs]

    score = read_score(musicxml(Voice=part(bars)))

    assert (score.notes["pitch"] - 60).tolist() == [int(number) for number in order]
    assert score.timeline.written_bar_at(score.notes["start"]).tolist() == [int(number) for number in order]


def test_a_pickup_is_bar_zero_also_after_storing():
    stored = read_melody(musicxml(Voice=part([note(60, 1), A, B + backward()], first_number=0))).to_bytes()

    melody = Melody.from_bytes(stored)

    assert melody.lines[0].onsets_beats.tolist() == [0, 1, 5, 9, 10, 14]
    assert melody.timeline.written_bar_at(melody.lines[0].onsets_beats).tolist() == [0, 1, 2, 0, 1, 2]


def test_a_rest_that_fills_a_pickup_does_not_lengthen_it():
    rest = note(None, 1).replace("<rest/>", '<rest measure="yes"/>')

    score = read_score(musicxml(Voice=part([note(60, 1), A]), Piano=part([rest, B])))

    assert sorted(score.notes["start"].tolist()) == [0, 1, 1]


def test_ties_are_joined_in_chords_and_into_each_ending():
    start, stop = '<tie type="start"/>', '<tie type="stop"/>'
    chord = note(60, 4, start) + note(64, chord=True)
    bars = [chord, ending(1, note(60, 4, stop) + note(64, chord=True), True), ending(2, note(60))]

    notes = read_score(musicxml(Voice=part(bars))).notes[["start", "end", "pitch"]]

    assert sorted(notes.tolist()) == [(0, 4, 64), (0, 8, 60), (4, 8, 64), (8, 12, 64), (8, 16, 60)]


def test_parts_keep_their_names_and_sound_at_pitch():
    in_b_flat = "<transpose><diatonic>-1</diatonic><chromatic>-2</chromatic>{}</transpose>"
    two_staves = note(72, 4, "<staff>1</staff>") + "<backup><duration>96</duration></backup>"
    data = musicxml(
        Clarinet=part([note(62)], in_b_flat.format("")),
        Tenor=part([note(62)], in_b_flat.format("<octave-change>-1</octave-change>")),
        Piano=part([two_staves + note(36, 4, "<voice>2</voice><staff>2</staff>")], "<staves>2</staves>"),
    )

    assert [(each.label, each.notes["pitch"].tolist()) for each in read_score(data).parts] == [
        ("Clarinet, staff 1", [60]),
        ("Tenor, staff 2", [48]),
        ("Piano, staff 3", [72]),
        ("Piano, staff 4", [36]),
    ]


def test_tempos_give_the_seconds():
    score = read_score(musicxml(Voice=part([words("Largo", '<sound tempo="60"/>') + A, '<sound tempo="240"/>' + B, C])))

    assert score.timeline.seconds_at(score.notes["start"]).tolist() == [0, 4, 5]


SKIMMED = FORMS | {name: musicxml(Voice=part(bars)) for name, (bars, _) in ORDERS.items()}
CORPUS = Path(str(distribution("music21").locate_file("music21/corpus")))
REAL = (
    "bach/bwv66.6",
    "haydn/opus74no1/movement3",
    "joplin/maple_leaf_rag",
    "liliuokalani/aloha_oe",
    "mozart/k80/movement4",
    "weber/concertino_clarinet",
)


@pytest.mark.parametrize("name", [*SKIMMED, *REAL])
def test_a_rough_reading_gives_the_same_notes(name):
    data = SKIMMED.get(name) or (CORPUS / f"{name}.mxl").read_bytes()

    rough, full = (read_score(data, roughly=roughly).notes for roughly in (True, False))

    for field in ("part", "pitch", "start", "end"):
        assert rough[field] == pytest.approx(full[field], abs=0.01)


LAUGHS = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
REFUSALS = {
    "declares entities": lambda: musicxml(f'<!DOCTYPE score-partwise [<!ENTITY e0 "ha">{LAUGHS}]>', Voice="&e9;"),
    "entities": lambda: musicxml('<!DOCTYPE score-partwise [<!ENTITY e SYSTEM "other.xml">]>', Voice="&e;"),
    "nested too deeply": lambda: musicxml(Voice="<a>" * 100_000),
    "damaged": lambda: XML[:-40],
    "no notes": lambda: musicxml(Voice=part([note(None)])),
    "only percussion": lambda: musicxml(Drums=part([note(None).replace("<rest/>", "<unpitched/>")])),
    "too many bars": lambda: musicxml(Voice=part([A + backward("1000000000")])),
    "too many parts": lambda: musicxml(**{f"P{number}": part([A]) for number in range(501)}),
    "too many notes": lambda: musicxml(Voice=part([note(60, 1) * (MAX_NOTES // 1000 + 1) + backward("1000")])),
    "unpacked score is too large": lambda: mxl(XML.ljust(MAX_UNPACKED_SCORE_BYTES + 1)),
    "too large.*compressed MusicXML": lambda: XML.ljust(MAX_FILE_BYTES + 1),
    "XML, not MIDI": lambda: b'<?xml version="1.0"?><order/>',
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_cause_and_the_next_score_is_read(cause):
    with pytest.raises(RefusedFile, match=cause):
        read_score(REFUSALS[cause]())

    assert len(read_score(XML).notes) == len(TUNE)


@pytest.mark.parametrize("cause", ["declares entities", "entities", "damaged", "too many bars", "too many notes"])
def test_a_rough_reading_is_refused_for_the_same_cause(cause):
    with pytest.raises(RefusedFile, match=cause):
        read_score(REFUSALS[cause](), roughly=True)


def test_a_score_that_uses_up_its_time_is_refused_and_the_next_is_read(monkeypatch):
    parser_pool.close_idle_parsers()
    with monkeypatch.context() as patch:
        patch.setattr(parser_pool, "MAX_READING_SECONDS", 0.01)
        with pytest.raises(RefusedFile, match="too long to read"):
            read_score(musicxml(Voice=part([A] * 10_000)))

    assert len(read_score(XML).notes) == len(TUNE)


def test_a_score_that_uses_up_its_memory_is_refused(monkeypatch):
    parser_pool.close_idle_parsers()
    monkeypatch.setattr(parser_pool, "MAX_READING_BYTES", 300 * 1024**2)

    with pytest.raises(RefusedFile, match="too much memory"):
        read_score(mxl(musicxml(Voice="<a b='c'/>" * 2_000_000)))
