"""Splits an ABC file into tunes, and rewrites a tune so that only what decides its notes reaches abc2midi.

Words, chord symbols and ornaments are left out, and so is every directive but a few: some would make abc2midi open
other files. The voices are numbered, and each bar of the first voice is marked with its number.
"""

import re
from dataclasses import dataclass
from itertools import islice

from melstream.errors import RefusedFile
from melstream.notation.limits import (
    MAX_OVERLAYS,
    MAX_PLAYED_BARS,
    MAX_PLAYED_PARTS,
    MAX_TUNE_CHARACTERS,
    MAX_VOICES,
    TOO_MANY_BARS,
)

MARK_CHANNEL = 15

_TUNE_START = re.compile(r"^[ \t]*X[ \t]*:[ \t]*(\d*)", re.MULTILINE)
_TITLE = re.compile(r"^T:([^%\n]*)", re.MULTILINE)
_SHARED_FIELD = re.compile(r"^[LM]:.*\n", re.MULTILINE)
_FIELD = re.compile(r"([A-Za-z+]):(?!\|)(.*)")
_DIRECTIVE = re.compile(
    r"(?:%%|I:)\s*(MIDI[ =]+(?:program(?: +(?:1[0-5]|\d))?|r?transpose|channel) +-?\d{1,3})(?! *\d)"
)
_VOICE_NAME = re.compile(r'\b(?:name|nm)=(?:"([^"]*)"|(\S+))')
_SOUND_SETTING = re.compile(r"\b(?:(?:transpose|octave)=[-+]?\d{1,2}|(?:clef=)?(?:treble|bass|alto|tenor)[-+]8)")
_PART_ORDER = re.compile(r"(?:[A-Z(). ]|(?<=[A-Z)])\d)+")
_TOKEN = re.compile(
    r"""\[(?P<field>[A-Za-z]):(?P<value>[^\]]{0,200})\]
    | "[^"]{0,200}" | ![^!|\s]{0,40}! | \+[^+|\s]{0,40}\+ | \{[^}]{0,200}\}
    | (?P<bar>(?:\[\||[|:]{0,8}\|\]?[|:]{0,8}|::)(?:[ ]?\[?\d[\d,-]{0,20})?)
    | (?P<ending>\[\d[\d,-]{0,20})
    | (?P<tuplet>\(\d(?::\d?){0,2})
    | (?P<note>[_^=]{0,2}[A-Ga-g][,']{0,5}|[zxZX]|\[)(?P<length>\d{0,3}/{0,4}\d{0,3})
    | (?P<other>\]\d{0,3}/{0,4}\d{0,3}|[-<>&])""",
    re.VERBOSE,
)
_PITCHED_CHANNELS = 15
_LONGEST_FIELD_CHARACTERS = 60
_LONGEST_BAR_CHARACTERS = 10_000


@dataclass(frozen=True, slots=True)
class PreparedTune:
    text: str
    voice_names: list[str]
    """One for each track that abc2midi writes."""


def split_tunes(text: str, most: int) -> list[tuple[str, str]]:
    """Each tune's name, which is its number and title, and its text. A file with no X: line is one tune."""
    text = "\n".join(text.splitlines()) + "\n"
    starts = list(islice(_TUNE_START.finditer(text), most))
    if not starts:
        return [("", text)]
    shared = "".join(_SHARED_FIELD.findall(text, 0, starts[0].start())[-2:])[: 2 * _LONGEST_FIELD_CHARACTERS]
    tunes = []
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), len(text)], strict=True):
        opening, _, body = text[start.start() : end].partition("\n")
        title = _TITLE.search(body)
        tunes.append((f"{start[1]} {title[1].strip() if title else ''}".strip(), f"{opening}\n{shared}{body}"))
    return tunes


def prepare_tune(text: str) -> PreparedTune:
    if len(text) > MAX_TUNE_CHARACTERS:
        raise RefusedFile(f"the ABC tune is too long: the limit is {MAX_TUNE_CHARACTERS:,} characters")
    writer = _Writer()
    after_blank = False
    for line in map(str.strip, split_tunes(text, 1)[0][1].split("\n")):
        if directive := _DIRECTIVE.match(line):
            writer.directive(directive[1])
        elif field := _FIELD.match(line):
            writer.field(field[1], field[2].partition("%")[0].strip())
        elif writer.in_body and (music := line.partition("%")[0]) and not (after_blank and "|" not in music):
            # A blank line ends a tune, and remarks follow it. But people also leave blank lines within tunes.
            writer.music(music)
        after_blank |= writer.in_body and not line
    if not writer.in_body:
        raise RefusedFile("the ABC tune has no K: line, which must come before its notes")
    return writer.finish()


class _Writer:
    def __init__(self) -> None:
        self.in_body = False
        self._lines = ["X:1"]
        self._early: list[str] = []  # the header's voices and directives, which are moved to the start of the body
        self._voices: dict[str, str] = {}  # each one's name by its id, in order
        self._tracks = [(1, 0)]  # each voice and each layer laid over one with &, in the order of their first use
        self._voice, self._layer = 1, 0
        self._part_order = ""
        self._parts: set[str] = set()
        self._bars, self._bar_is_new = 0, True

    def directive(self, text: str) -> None:
        (self._lines if self.in_body else self._early).append(f"%%{text.replace('=', ' ')}")

    def field(self, letter: str, value: str) -> None:
        if letter == "V" and value:
            self._enter_voice(value)
        elif letter == "P" and not self.in_body:
            self._part_order = value if len(value) <= _LONGEST_FIELD_CHARACTERS else ""
        elif letter == "P" and re.fullmatch("[A-Z]", value) and _PART_ORDER.fullmatch(self._part_order):
            self._parts.add(value)
            self._lines.append(f"P:{value}")
            self._voice = 1
        elif letter in "KLMQ":
            plain = re.sub(r'"[^"]*"|[^\w /=#^+|().-]', "", value, flags=re.ASCII)[:_LONGEST_FIELD_CHARACTERS].strip()
            if plain or letter == "K":
                self._lines.append(f"{letter}:{plain or 'C'}")
            if letter == "K" and not self.in_body:
                self._lines += [*self._early, *["V:1"] * bool(self._voices)]
                self.in_body, self._voice = True, 1

    def _enter_voice(self, value: str) -> None:
        voice = value.split()[0]
        is_new = voice not in self._voices
        self._voices.setdefault(voice, "")
        if name := _VOICE_NAME.search(value):
            self._voices[voice] = (name[1] or name[2] or "").replace("\\n", " ")
        self._voice = list(self._voices).index(voice) + 1
        self._use_layer(0)
        settings = " ".join(_SOUND_SETTING.findall(value)[:3])
        (self._lines if self.in_body else self._early).append(f"V:{self._voice} {settings}")
        if is_new and self._voice > _PITCHED_CHANNELS - MAX_OVERLAYS:
            self.directive("MIDI channel 1")  # each overlay takes a channel, so later voices must share one

    def _use_layer(self, layer: int) -> None:
        self._layer = layer
        if (self._voice, layer) not in self._tracks:
            self._tracks.append((self._voice, layer))
        if len(self._tracks) > MAX_VOICES:
            raise RefusedFile(f"the ABC tune has too many voices: the limit is {MAX_VOICES}")
        if layer and sum(each > 0 for _, each in self._tracks) > MAX_OVERLAYS:
            raise RefusedFile(f"the ABC tune has too many overlays (&): the limit is {MAX_OVERLAYS}")

    def music(self, line: str) -> None:
        self._lines.append("")
        for token in _TOKEN.finditer(line):
            if len(self._lines[-1]) > _LONGEST_BAR_CHARACTERS:
                raise RefusedFile(f"the ABC tune has a line of over {_LONGEST_BAR_CHARACTERS:,} characters with no bar")
            if token["field"]:
                if directive := _DIRECTIVE.match(token[0][1:]):
                    self.directive(directive[1])
                else:
                    self.field(token["field"], token["value"].strip())
                self._lines.append("")
            elif token["bar"]:
                self._lines[-1] += token[0]
                self._lines.append("")
                self._bar_is_new |= self._voice == 1
                self._use_layer(0)
            elif token["ending"] or token["other"]:
                self._lines[-1] += token[0]
                self._use_layer(self._layer + (token[0] == "&"))
            elif token["note"] or token["tuplet"]:
                if self._bar_is_new and self._voice == 1:
                    self._mark_bar(int(token["length"].partition("/")[0] or 1) if token["note"] in ("Z", "X") else 1)
                self._lines[-1] += token[0]

    def _mark_bar(self, count: int) -> None:
        """As two program changes on a spare channel: abc2midi times no other event rightly after a rest or a tie."""
        number, self._bars, self._bar_is_new = self._bars + 1, self._bars + count, False
        if self._bars > MAX_PLAYED_BARS:
            raise RefusedFile(TOO_MANY_BARS)
        self._lines += ["y"] * (number == 1)  # a repeat with no opening sign goes back to this space, before the mark
        self._lines += [*(f"%%MIDI program {MARK_CHANNEL + 1} {half}" for half in divmod(number % 128**2, 128)), ""]

    def finish(self) -> PreparedTune:
        # An order that left a part out would hide its music.
        if self._parts and self._parts == set(filter(str.isalpha, self._part_order)):
            self._lines.insert(1, f"P:{_written_out(self._part_order)}")
        self._lines.insert(1, "%%MIDI chordattack 0")
        names = [*self._voices.values(), ""]
        return PreparedTune(
            "\n".join(filter(None, self._lines)) + "\n", [names[voice - 1] for voice, _ in self._tracks]
        )


def _written_out(part_order: str) -> str:
    """An order such as (AB)2C as one letter for each part that is played, so that abc2midi has nothing to expand."""
    groups: list[list[str]] = [[]]
    for sign in part_order:
        if sign == "(":
            groups.append([])
        elif sign == ")" and len(groups) > 1:
            group = "".join(groups.pop())
            groups[-1].append(group)
        elif sign.isdigit() and groups[-1]:
            groups[-1][-1] *= max(int(sign), 1)
        elif sign.isalpha():
            groups[-1].append(sign)
        if sum(len(each) for group in groups for each in group) > MAX_PLAYED_PARTS:
            raise RefusedFile(f"the ABC tune's P: line plays too many parts: the limit is {MAX_PLAYED_PARTS}")
    return "".join(each for group in groups for each in group)
