"""Pairs the files of a folder with their ids and their rows of metadata."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from melstream.folders import find_midi_files
from streams.contract.errors import Invalid
from streams.contract.records import Metadata
from streams.importing.sheet import Row


@dataclass(frozen=True, slots=True)
class Reference:
    id: str
    path: Path
    metadata: Metadata | None
    """None if no row names the file."""


def list_references(folder: Path, rows: Sequence[Row], prefix: str = "") -> tuple[list[Reference], list[Row]]:
    """Each file, under its row's id or else its path within the folder; and the rows that name no file."""
    start = len(os.path.join(folder, ""))  # noqa: PTH118 - `relative_to` is slow for a million files
    paths = find_midi_files(folder)
    names = [str(path) if folder == Path() else str(path)[start:] for path in paths]
    described, unused = _match_rows(names, rows, folder) if rows else ({}, [])
    references: dict[str, Reference] = {}
    for name, path in zip(names, paths, strict=True):
        row = described.get(name)
        work_id = prefix + (row.id if row and row.id else name)
        if work_id in references:
            raise Invalid(f"{references[work_id].path} and {path} would both have the id {work_id}")
        references[work_id] = Reference(work_id, path, row.metadata if row else None)
    return list(references.values()), unused


def _match_rows(names: list[str], rows: Sequence[Row], folder: Path) -> tuple[dict[str, Row], list[Row]]:
    """A row may give the file's path or only its name, in any case, with or without its suffix."""
    root = folder.resolve()
    by_path, by_spelling = defaultdict(list), defaultdict(list)
    for name in names:
        path = PurePosixPath(_folded(name))
        by_path[str(path)].append(name)
        spellings = {str(path.with_suffix("")), path.name, path.stem, _folded(f"{root.name}/{name}")}
        for spelling in {*spellings, _folded(f"{root}/{name}")}:
            by_spelling[spelling].append(name)
    exact = set(names)
    described: dict[str, Row] = {}
    unused = []
    for row in rows:
        wanted = _folded(row.file)
        found = [row.file] if row.file in exact else by_path.get(wanted) or by_spelling.get(wanted)
        if not found:
            unused.append(row)
            continue
        if len(found) > 1:
            raise Invalid(f"line {row.line}: {row.file} could be {found[0]} or {found[1]}; give its path")
        first = described.setdefault(found[0], row)
        if (first.id, first.metadata) != (row.id, row.metadata):
            raise Invalid(f"lines {first.line} and {row.line} say different things about {found[0]}")
    return described, unused


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/").removeprefix("./")
