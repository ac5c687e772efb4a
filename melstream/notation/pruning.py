"""Cuts MusicXML down to what decides the sound.

Lyrics, beams, slurs and layout are most of a file. Without them music21 is faster, and cannot trip over them.
"""

import re
from xml.etree.ElementTree import Element, SubElement

from melstream.errors import RefusedFile
from melstream.notation.limits import (
    MAX_PLAYED_BARS,
    MAX_SCORE_PARTS,
    MAX_XML_DEPTH,
    TOO_MANY_BARS,
    too_many_written_notes,
)
from melstream.notation.xml_events import xml_events

_KEPT_CHILDREN = {
    "score-partwise": {"part-list", "part"},
    "part-list": {"score-part"},
    "score-part": {"part-name", "score-instrument", "midi-instrument"},
    "measure": {"note", "backup", "forward", "attributes", "barline", "direction", "sound", "part"},
    "attributes": {"divisions", "time", "staves", "transpose"},
    "note": {"chord", "pitch", "unpitched", "rest", "duration", "tie", "voice", "staff"},
    "barline": {"repeat", "ending"},
    "rest": set(),
    "unpitched": set(),
}
# The attributes of <sound> that steer playback, in the words by which music21 knows them.
_JUMP_WORDS = {"dacapo": "D.C.", "dalsegno": "D.S.", "fine": "fine", "segno": "segno", "coda": "coda", "tocoda": "coda"}
_MOST_BEATS_OR_STAVES = 32
_PRINTED_JUMP = re.compile(
    r"\s*(?:(?P<dacapo>d\.?\s?c\b|da capo)|(?P<dalsegno>d\.?\s?s\b|dal segno)"
    r"|(?P<fine>fine\W*$)|(?P<coda>(to |al )?coda\W*$))",
    re.IGNORECASE,
)


def pruned_score(xml: bytes, max_notes: int) -> Element:
    """A <score-partwise> element."""
    depth = notes = bars = parts = 0
    with xml_events(xml, ("start", "end")) as events:
        for event, element in events:
            depth += 1 if event == "start" else -1
            if depth > MAX_XML_DEPTH:
                raise RefusedFile(f"the XML is nested too deeply: the limit is {MAX_XML_DEPTH} levels")
            if event == "end":
                element.tag = element.tag.rpartition("}")[2]
                ends_part = element.tag == "part" and depth == 1
                notes, parts = notes + (element.tag in ("note", "measure")), parts + ends_part
                bars = 0 if ends_part else bars + (element.tag == "measure")
                if notes > max_notes:
                    raise RefusedFile(too_many_written_notes(max_notes))
                if parts > MAX_SCORE_PARTS:
                    raise RefusedFile(f"the score has too many parts: the limit is {MAX_SCORE_PARTS}")
                if bars > MAX_PLAYED_BARS:
                    raise RefusedFile(TOO_MANY_BARS)
                _prune(element)
    if element.tag not in ("score-partwise", "score-timewise"):
        raise RefusedFile("the file is XML, but not a MusicXML score")
    return _with_every_part_listed(element if element.tag == "score-partwise" else _by_part(element))


def _prune(element: Element) -> None:
    if element.tag == "note":
        if element.find("grace") is not None:
            element.tag = "grace-note"
        elif element.find("tie") is None and is_tied(element):
            SubElement(element, "tie", type="start")
    elif element.tag in ("time", "staves", "ending"):
        # music21 builds an object for each beat, staff or turn. A bar's length is known from its notes anyway.
        counts = [each.text or "" for each in element.iter() if each.tag in ("beats", "staves")]
        numbers = re.findall(r"\d{1,9}", " ".join([*counts, element.get("number", "")]))
        if sum(map(int, numbers)) > (_MOST_BEATS_OR_STAVES if counts else MAX_PLAYED_BARS):
            element.tag = "too-many"
    elif element.tag == "rest":
        element.attrib.clear()  # else music21 stretches a rest that fills a pickup to a whole bar
    elif element.tag == "barline" and element.get("location") != "left":
        if element.find("repeat[@direction='forward']") is not None:
            element.set("location", "middle")  # music21 takes any repeat sign on the right for a closing one
    elif element.tag == "direction":
        _reduce_direction(element, element.find("sound"))
    elif element.tag == "measure":
        for sound in element.findall("sound"):
            sound.tag = "direction"
            _reduce_direction(sound, Element("sound", sound.attrib))
    if (kept := _KEPT_CHILDREN.get(element.tag)) is not None:
        element[:] = [child for child in element if child.tag in kept and (len(child) or child.tag != "direction")]


def is_tied(note: Element) -> bool:
    """Whether it is tied to the next. Some programs only draw the tie."""
    ties = note.findall("tie") or note.iter("tied")
    return any(tie.get("type") == "start" for tie in ties)


def jump_words(direction: Element, sound: Element | None) -> list[str]:
    """Any of "D.C.", "D.S.", "segno", "coda" and "fine". What <sound> says wins over what is printed."""
    played = {} if sound is None else sound.attrib
    words = [text for name, text in _JUMP_WORDS.items() if played.get(name, "no") != "no"]
    if not words:
        words += (mark.tag for mark in direction.iterfind("direction-type/*") if mark.tag in ("segno", "coda"))
        printed = (_PRINTED_JUMP.match(each.text or "") for each in direction.iter("words"))
        words += (_JUMP_WORDS[found.lastgroup] for found in printed if found and found.lastgroup)
    return words


def _reduce_direction(direction: Element, sound: Element | None) -> None:
    """Keep only its tempo and its jumps."""
    played, words = {} if sound is None else sound.attrib, jump_words(direction, sound)
    metronome = direction.find("direction-type/metronome[per-minute]")
    direction.clear()
    for text in words:
        SubElement(SubElement(direction, "direction-type"), "words").text = text
    if "tempo" in played:
        metronome = Element("metronome")
        SubElement(metronome, "beat-unit").text, SubElement(metronome, "per-minute").text = "quarter", played["tempo"]
    if metronome is not None:
        SubElement(direction, "direction-type").append(metronome)


def _by_part(timewise: Element) -> Element:
    score = Element("score-partwise")
    score.extend(timewise.findall("part-list"))
    parts: dict[str, Element] = {}
    for measure in timewise.iterfind("measure"):
        for music in measure.iterfind("part"):
            if (name := music.get("id", "")) not in parts:
                parts[name] = SubElement(score, "part", id=name)
            music.tag, music.attrib = "measure", measure.attrib
            _prune(music)
            parts[name].append(music)
    return score


def _with_every_part_listed(score: Element) -> Element:
    """music21 passes over a part that the list of parts does not name."""
    if (listing := score.find("part-list")) is None:
        listing = SubElement(score, "part-list")
    listed = {entry.get("id") for entry in listing}
    for number, part in enumerate(score.iterfind("part")):
        if part.get("id") is None or part.get("id") not in listed:
            part.set("id", f"unlisted-{number}")
            SubElement(listing, "score-part", id=f"unlisted-{number}")
    return score
