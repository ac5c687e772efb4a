"""Reads MIDI files from disk, and never much more of one than the size limit allows."""

from collections.abc import Callable
from pathlib import Path
from stat import S_ISREG

from melstream.errors import RefusedFile
from melstream.folders import find_midi_files
from melstream.melody import Melody, read_melody
from melstream.midi import MAX_FILE_BYTES


def read_bounded(path: Path) -> bytes:
    """The file, up to one byte past the limit, which is enough to have it refused. Raises `OSError`."""
    status = path.stat()
    # Asking for the limit would allocate that much for every small file. A pipe has no size to go by.
    expected_bytes = status.st_size if S_ISREG(status.st_mode) else MAX_FILE_BYTES
    with path.open("rb") as file:
        return file.read(min(expected_bytes, MAX_FILE_BYTES) + 1)


def read_data(path: Path) -> bytes:
    """As `read_bounded`, but raises `RefusedFile` with the cause."""
    try:
        return read_bounded(path)
    except OSError as error:
        raise RefusedFile(f"the file cannot be read: {error.strerror}") from error


def read_file(path: Path) -> Melody:
    """Raises `RefusedFile` with the cause, also if the file cannot be opened."""
    return read_melody(read_data(path))


def read_folder(folder: Path, on_refusal: Callable[[Path, str], object]) -> dict[Path, Melody]:
    """The melody of every MIDI file in the folder and below it, in the order of their paths."""
    melodies = {}
    for path in find_midi_files(folder):
        try:
            melodies[path] = read_file(path)
        except RefusedFile as refusal:
            on_refusal(path, str(refusal))
    return melodies
