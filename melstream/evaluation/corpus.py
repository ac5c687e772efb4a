"""Reads the songs of a folder. Every study sees only a song's lead line, so that all methods get the same notes."""

import csv
import hashlib
import io
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from melstream.errors import RefusedFile
from melstream.files import read_file
from melstream.melody import Melody


def read_lead(path: Path) -> Melody:
    """The file's lead line alone. Raises `RefusedFile`."""
    melody = read_file(path)
    return Melody(melody.lines[:1], melody.timeline)


def read_songs(
    paths: Iterable[Path], lengths: range, on_skip: Callable[[Path, str], object]
) -> Iterator[tuple[Path, Melody]]:
    """Each file that holds a song of a usable length. The others go to `on_skip` with the reason."""
    for path in paths:
        try:
            melody = read_lead(path)
        except RefusedFile as error:
            on_skip(path, str(error))
            continue
        if len(melody.lines[0]) in lengths:
            yield path, melody
        else:
            on_skip(path, f"its melody has {len(melody.lines[0]):,} notes, not {lengths[0]:,} to {lengths[-1]:,}")


def shuffled(paths: Iterable[Path], seed: int) -> list[Path]:
    """In an order that depends on the seed and the files' names, and not on where the folder is."""
    return sorted(paths, key=lambda path: hashlib.sha256(f"{seed} {path.name}".encode(errors="replace")).digest())


def read_families(listing: Path, folder: Path, paths: Sequence[Path]) -> dict[Path, str]:
    """The tune family of each song named in a CSV file with the columns `file` and `family`.

    A song is named by its path under the folder or, if no other has it, by its name alone. An empty family is unknown.
    """
    by_name: dict[str, set[Path]] = {}
    for path in paths:
        by_name.setdefault(_tidy(path.name), set()).add(path)
    by_name |= {_tidy(path.relative_to(folder).as_posix()): {path} for path in paths}
    families: dict[Path, str] = {}
    for place, name, family in _read_rows(listing):
        found = by_name.get(name.replace("\\", "/").removeprefix("./"), set())
        if len(found) != 1:
            raise ValueError(f"{place}: {folder} has {len(found) or 'no'} MIDI files named {name!r}")
        if families.setdefault(found.copy().pop(), family) != family:
            raise ValueError(f"{place}: {name!r} is already in another family")
    if not families:
        raise ValueError(f"{listing} gives no song a family")
    return families


def _read_rows(listing: Path) -> Iterator[tuple[str, str, str]]:
    try:
        text = listing.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{listing} is not UTF-8 text: save it as CSV UTF-8") from error
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, [_tidy(cell) for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise ValueError(f"{listing}, line {reader.line_num}: {error}") from error
    header = [name.lower() for name in rows[0][1]] if rows else []
    if header.count("file") != 1 or header.count("family") != 1:
        raise ValueError(f"{listing} must be UTF-8 text whose first row names the columns file and family")
    for line, row in rows[1:]:
        if any(row[len(header) :]):
            raise ValueError(f"{listing}, line {line}: there are more values than columns; quote any that hold a comma")
        cells = dict(zip(header, row, strict=False))
        if cells.get("family"):
            yield f"{listing}, line {line}", cells.get("file", ""), cells["family"]


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())
