"""Writes MusicXML, ABC and zip files from notes."""

import io
import zipfile
from fractions import Fraction

DIVISIONS = 24
_SPELLINGS = [(step, alter) for step in "CDEFGAB" for alter in (0, 1) if (step, alter) not in (("E", 1), ("B", 1))]


def note(pitch, beats=4, inside="", chord=False):
    """A rest if `pitch` is None."""
    sound = "<rest/>"
    if pitch is not None:
        step, alter = _SPELLINGS[pitch % 12]
        sound = f"<pitch><step>{step}</step><alter>{alter}</alter><octave>{pitch // 12 - 1}</octave></pitch>"
    return f"<note>{'<chord/>' * chord}{sound}<duration>{round(beats * DIVISIONS)}</duration>{inside}</note>"


def part(bars, attributes="", first_number=1):
    opening = f"<attributes><divisions>{DIVISIONS}</divisions>{attributes}</attributes>"
    numbered = enumerate(bars, first_number)
    return "".join(f'<measure number="{at}">{opening * (at == first_number)}{bar}</measure>' for at, bar in numbered)


def musicxml(doctype="", **parts):
    listing = "".join(f'<score-part id="{name}"><part-name>{name}</part-name></score-part>' for name in parts)
    music = "".join(f'<part id="{name}">{bars}</part>' for name, bars in parts.items())
    body = f"<score-partwise><part-list>{listing}</part-list>{music}</score-partwise>"
    return f'<?xml version="1.0" encoding="UTF-8"?>{doctype}{body}'.encode()


def _steps(notes):
    """Each pitch with the beats until the next."""
    ends = [*(each.onset_beats for each in notes[1:]), notes[-1].onset_beats + 1]
    return [(each.pitch, end - each.onset_beats) for each, end in zip(notes, ends, strict=True)]


def tune_as_musicxml(notes):
    written = [note(*step) for step in _steps(notes)]
    return musicxml(Voice=part("".join(written[at : at + 4]) for at in range(0, len(written), 4)))


def tune_as_abc(notes, number=1, title="Tune"):
    def spelled(pitch, beats):
        (step, alter), octaves = _SPELLINGS[pitch % 12], pitch // 12 - 5
        marks = "'" * octaves + "," * -octaves
        return f"{'=^'[alter]}{step}{marks}{Fraction(beats).limit_denominator(DIVISIONS)}"

    body = " ".join(spelled(*step) for step in _steps(notes))
    return f"X:{number}\nT:{title}\nM:none\nL:1/4\nK:C\n{body}|]\n\n".encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """`files` is a dictionary, or pairs of name and bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as archive:
        for name, data in files.items() if isinstance(files, dict) else files:
            archive.writestr(name, data)
    return buffer.getvalue()


def mxl(xml):
    container = '<container><rootfiles><rootfile full-path="score.xml"/></rootfiles></container>'
    return zipped(
        {"mimetype": "application/vnd.recordare.musicxml", "META-INF/container.xml": container, "score.xml": xml}
    )
