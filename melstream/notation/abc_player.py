"""Has abc2midi, the reference player of ABC, turn one tune into MIDI. The program comes with the symusic package."""

import signal
import subprocess
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory

from melstream.errors import ParserFailed, RefusedFile
from melstream.midi import MAX_FILE_BYTES
from melstream.midi.container import read_header
from melstream.midi.records import PROGRAM
from melstream.midi.tracks import read_tracks
from melstream.notation.abc_text import MARK_CHANNEL
from melstream.notation.limits import MAX_READING_BYTES, MAX_READING_SECONDS, TOO_SLOW

LATE_TICKS = 1
"""abc2midi starts every note this much after its beat."""

# The shell sets the caps, because Python cannot safely do so in a child of a program that has threads.
_CAPPED = (
    f"ulimit -c 0; ulimit -S -t {MAX_READING_SECONDS}; ulimit -v {MAX_READING_BYTES // 1024}; "
    f'ulimit -f {MAX_FILE_BYTES // 512}; exec "$0" tune.abc -o tune.mid -silent -NCOM'
)


@cache
def _program() -> str:
    return str(distribution("symusic").locate_file("symusic/bin/abc2midi"))


def play_abc(text: str) -> bytes:
    """A Standard MIDI File with a track for each voice. Raises `RefusedFile`."""
    with TemporaryDirectory(prefix="melstream-abc-") as folder:
        Path(folder, "tune.abc").write_text(text, encoding="ascii", errors="ignore")
        quiet = subprocess.DEVNULL
        command = ["/bin/sh", "-c", _CAPPED, _program()]
        status = subprocess.call(command, cwd=folder, env={}, stdin=quiet, stdout=quiet, stderr=quiet)
        played = Path(folder, "tune.mid")
        if status == 0 and played.exists():
            return played.read_bytes()
    if status == -signal.SIGXCPU:
        raise RefusedFile(TOO_SLOW)
    if status == -signal.SIGXFSZ:
        raise RefusedFile(f"the ABC tune is too long with its repeats played: the limit is {MAX_FILE_BYTES:,} bytes")
    if status in (126, 127, -signal.SIGKILL, -signal.SIGTERM, -signal.SIGINT):
        raise ParserFailed(f"abc2midi could not run, or was stopped: status {status}")
    raise RefusedFile("the ABC tune is damaged, so that it cannot be played")


def marked_bars(midi: bytes) -> list[tuple[float, int]]:
    """The beat at which each bar is played, and the number with which `prepare_tune` marked it."""
    header = read_header(midi)
    _, changes, _ = read_tracks(midi, header)
    halves = changes[(changes["kind"] == PROGRAM) & (changes["channel"] == MARK_CHANNEL)][["tick", "value"]].tolist()
    pairs = zip(halves[::2], halves[1::2], strict=False)
    marks = {max(tick - LATE_TICKS, 0): int(high) << 7 | int(low) for (tick, high), (_, low) in pairs}
    return sorted((tick / header.ticks_per_beat, number) for tick, number in marks.items())
