"""Hands MusicXML to `worker` processes. One starts with the first score, and is kept for the next."""

import atexit
import os
import signal
import subprocess
import sys
from multiprocessing import Pipe
from threading import BoundedSemaphore

import msgspec

from melstream.errors import ParserFailed, RefusedFile
from melstream.midi import MAX_NOTES
from melstream.notation.limits import MAX_READING_BYTES, MAX_READING_SECONDS, TOO_MUCH_MEMORY, TOO_SLOW
from melstream.notation.performance import Performance

_MOST_AT_ONCE = 4
_LARGE_SCORE_BYTES = 4 * 1024 * 1024  # after one, the process is ended to give its memory back


class _Parser:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        limits = MAX_NOTES, MAX_READING_BYTES, MAX_READING_SECONDS
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "melstream.notation.worker", *map(str, (theirs.fileno(), *limits))],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # so that Ctrl-C reaches only the program, which then closes the connection
            )
        _running.add(self)

    def close(self) -> None:
        _running.discard(self)
        self.connection.close()
        self.process.kill()
        self.process.wait()


_running: set[_Parser] = set()
_idle: list[_Parser] = []
_turns = BoundedSemaphore(_MOST_AT_ONCE)
os.register_at_fork(after_in_child=_running.clear)
os.register_at_fork(after_in_child=_idle.clear)


def parse_musicxml(xml: bytes, roughly: bool) -> Performance:
    """Raises `RefusedFile`, or `ParserFailed` if the process ends for a reason that is not the file's fault."""
    with _turns:
        parser, reusable = _take_parser(), False
        try:
            parser.connection.send_bytes(xml)
            parser.connection.send(roughly)
            performance = msgspec.msgpack.decode(parser.connection.recv_bytes(), type=Performance)
            reusable = len(xml) < _LARGE_SCORE_BYTES and performance.refusal != TOO_MUCH_MEMORY
        except (EOFError, ConnectionError) as error:
            if (status := parser.process.wait()) == -signal.SIGPROF:
                raise RefusedFile(TOO_SLOW) from error
            raise ParserFailed(f"the process that reads MusicXML ended with status {status}") from error
        finally:
            _idle.append(parser) if reusable else parser.close()
    if performance.refusal:
        raise RefusedFile(performance.refusal)
    return performance


def _take_parser() -> _Parser:
    try:
        while (parser := _idle.pop()).process.poll() is not None:
            parser.close()
    except IndexError:
        return _Parser()
    return parser


@atexit.register
def _end_parsers() -> None:
    for parser in list(_running):
        parser.process.kill()


def close_idle_parsers() -> None:
    while _idle:
        _idle.pop().close()
