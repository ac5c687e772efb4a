"""Finds the MIDI files in a folder as people keep it."""

import os
from pathlib import Path

MIDI_SUFFIXES = (".mid", ".midi", ".kar", ".rmi", ".smf")

_CLUTTER_FOLDERS = frozenset({"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "#recycle"})


def find_midi_files(folder: Path) -> list[Path]:
    """Every MIDI file in a folder and below it, sorted. Raises `OSError` if a folder cannot be listed.

    Hidden folders, AppleDouble files and recycle bins are skipped. Links are followed, but no folder is read twice.
    """
    found: list[str] = []
    visited: set[tuple[int, int]] = set()
    # Real folders go first, so that a folder which is also linked to is listed under its own name.
    folders, links = [os.fspath(folder)], list[str]()
    while folders or links:
        current = (folders or links).pop()
        status = Path(current).stat()
        if (status.st_dev, status.st_ino) in visited:
            continue
        visited.add((status.st_dev, status.st_ino))
        with os.scandir(current) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name, reverse=True):
                if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110 - Path.exists may raise on a loop
                    continue
                if entry.is_dir():
                    if not entry.name.startswith(".") and entry.name not in _CLUTTER_FOLDERS:
                        (links if entry.is_symlink() else folders).append(entry.path)
                elif entry.name.lower().endswith(MIDI_SUFFIXES) and not entry.name.startswith("._") and entry.is_file():
                    found.append(entry.path)
    return [Path(path) for path in sorted(found, key=lambda path: path.split(os.sep))]  # noqa: PTH206 - faster
