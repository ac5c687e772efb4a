"""Tells what a file is from its bytes, and for a file that cannot be read, which export would work."""

import codecs
import io
import re
import zipfile
from pathlib import PurePosixPath
from typing import Literal

import filetype

from melstream.errors import NotMusic, RefusedFile
from melstream.folders import AUDIO, FINALE, GUITAR_PRO, MUSESCORE, MUSIC_SUFFIXES, SIBELIUS
from melstream.midi.limits import MAX_FILE_BYTES, MAX_PACK_FILES, TOO_MANY_FILES, too_large_reason

Format = Literal["midi", "musicxml", "mxl", "abc", "zip"]

OPENING_BYTES = 16 * 1024
ZIP_ERRORS = (zipfile.BadZipFile, NotImplementedError, ValueError, OSError, EOFError, OverflowError)

_NOT_READ = "not MIDI, MusicXML or ABC"
_UNREAD_MUSIC = {
    b"SMF2CLIP": "the file is a MIDI 2.0 clip; export it as a Standard MIDI File",
    b"SMF2CON": "the file is a MIDI 2.0 container; export it as a Standard MIDI File",
    b"TVRoZ": "the file is base64 text; send the MIDI file's own bytes",
    b"version https://git-lfs": "the file is a Git LFS pointer; fetch the file itself with `git lfs pull`",
    b"\x18FICHIER GUITAR": GUITAR_PRO,
    b"\x19FICHIER GUITAR": GUITAR_PRO,
    b"BCFZ": GUITAR_PRO,
    b"BCFS": GUITAR_PRO,
    b"\x0fSIBELIUS": SIBELIUS,
    b"ENIGMA ": FINALE,
}
_NOT_MUSIC = {b"\x00\x05\x16\x07": "a macOS AppleDouble file", b"\xf0": "a SysEx dump"}
_ZIPPED_MUSIC = {"Content/score.gpif": GUITAR_PRO, "NotationMetadata.xml": FINALE}
_OTHER_ARCHIVES = frozenset({"tar", "rar", "7z", "gz", "bz2", "xz", "zst"})
_ZIP_OPENINGS = (b"PK\3\4", b"PK\5\6", b"PK\7\x08", b"PK00")
_MXL_CONTAINER = "META-INF/container.xml"
_ABC_NUMBER = re.compile(r"(?:^|[\r\n])[ \t]*X[ \t]*:[ \t]*\d")
_ABC_KEY = re.compile(r"(?:^|[\r\n])[ \t]*K:[ \t]*(?:[A-G]|none)")


def identify(data: bytes, max_bytes: int = MAX_FILE_BYTES) -> Format:
    """Raises `RefusedFile`, naming what the file is instead: `NotMusic` if it is no kind of music at all."""
    if len(data) > max_bytes:
        advice = "; export it as compressed MusicXML (.mxl)" if is_musicxml(data) else ""
        raise RefusedFile(too_large_reason("file", max_bytes) + advice)
    if data.startswith(b"MThd"):
        return "midi"
    if not data:
        raise NotMusic("the file is empty")
    if data.startswith(_ZIP_OPENINGS):
        return _identify_zip(data)
    for signature, reason in _UNREAD_MUSIC.items():
        if data.startswith(signature):
            raise RefusedFile(reason)
    kind = filetype.guess(data)
    if kind and kind.extension in _OTHER_ARCHIVES:
        raise RefusedFile(f"the file is {kind.extension.upper()} archive data; send a pack as a zip file")
    if b"MThd\0\0\0" in data:  # RMID, MacBinary and ID3 all put bytes of their own before the header
        return "midi"
    if kind is None:
        return _identify_text(data)
    family = kind.mime.partition("/")[0]
    name = f"the file is {kind.extension.upper()} {'data' if family == 'application' else family}"
    raise RefusedFile(f"{name}; {AUDIO}") if family in ("audio", "video") else NotMusic(f"{name}, {_NOT_READ}")


def to_text(data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", "replace")


def is_musicxml(data: bytes) -> bool:
    opening = to_text(data[:OPENING_BYTES]).lstrip()
    return opening.startswith("<") and ("score-partwise" in opening or "score-timewise" in opening)


def open_zip(data: bytes) -> zipfile.ZipFile:
    if data.count(b"PK\1\2") > MAX_PACK_FILES:  # before the directory is parsed, which takes memory for each entry
        raise RefusedFile(TOO_MANY_FILES)
    try:
        return zipfile.ZipFile(io.BytesIO(data))
    except ZIP_ERRORS as error:
        raise RefusedFile("the zip file is damaged or cut off") from error


def music_entries(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The entries that are named like music. Compressed MusicXML has exactly one."""
    return [
        entry
        for entry in archive.infolist()
        if entry.filename.lower().endswith(MUSIC_SUFFIXES)
        and entry.filename != _MXL_CONTAINER
        and not PurePosixPath(entry.filename).name.startswith("._")
    ]


def _identify_zip(data: bytes) -> Format:
    archive = open_zip(data)
    names = set(archive.namelist())
    for name, reason in _ZIPPED_MUSIC.items():
        if name in names:
            raise RefusedFile(reason)
    if "[Content_Types].xml" in names:
        raise NotMusic(f"the file is an office document, {_NOT_READ}")
    if _MXL_CONTAINER not in names:
        return "zip"
    if any(name.endswith(".mscx") for name in names):
        raise RefusedFile(MUSESCORE)
    music = music_entries(archive)
    return "mxl" if len(music) == 1 and music[0].filename.lower().endswith("xml") else "zip"


def _identify_text(data: bytes) -> Format:
    for signature, name in _NOT_MUSIC.items():
        if data.startswith(signature):
            raise NotMusic(f"the file is {name}, {_NOT_READ}")
    if is_musicxml(data):
        return "musicxml"
    opening = to_text(data[:OPENING_BYTES]).lower()
    if "<musescore" in opening:
        raise RefusedFile(MUSESCORE)
    if "<html" in opening or "<!doctype html" in opening:
        raise NotMusic(f"the file is a web page (HTML), {_NOT_READ}")
    if "\0" in opening[:1024]:
        raise NotMusic(f"the file is binary data, {_NOT_READ}")
    text = to_text(data)
    if _ABC_NUMBER.search(text) or (_ABC_KEY.search(text) and "|" in text):
        return "abc"
    kind = "XML" if opening.lstrip().startswith("<?xml") else "text"
    raise NotMusic(f"the file is {kind if ''.join(opening.split()).isprintable() else 'binary data'}, {_NOT_READ}")
