"""The process that parses MusicXML. It answers one score after another, until its input closes.

Run as `python -m melstream.notation.worker DESCRIPTOR NOTES BYTES SECONDS`: a connection, and the limits.
"""

import resource
import signal
import sys
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection

import msgspec

from melstream.errors import RefusedFile
from melstream.notation.limits import TOO_MUCH_MEMORY
from melstream.notation.performance import Performance
from melstream.notation.skimming import skim

_LONGEST_CAUSE_CHARACTERS = 200


def serve(connection: Connection, max_notes: int, max_bytes: int, max_seconds: float) -> None:
    warnings.simplefilter("ignore")
    with suppress(ValueError):  # macOS has no such limit, and a lower one may be set already
        resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))
    with suppress(EOFError, ConnectionError):
        while True:
            xml, roughly = connection.recv_bytes(), connection.recv()
            signal.setitimer(signal.ITIMER_PROF, max_seconds)  # its signal ends the process
            connection.send_bytes(msgspec.msgpack.encode(_answer(xml, roughly, max_notes)))


def _answer(xml: bytes, roughly: bool, max_notes: int) -> Performance:
    try:
        if roughly and (skimmed := skim(xml, max_notes)):
            return skimmed
        from melstream.notation.musicxml import perform  # loading music21 takes longer than most skims

        return perform(xml, max_notes)
    except RefusedFile as refusal:
        return Performance(refusal=str(refusal))
    except MemoryError:
        pass  # answered below, once the traceback has let go of the score
    except Exception as error:  # music21 raises whatever a bad value happens to cause
        return Performance(refusal=f"the MusicXML cannot be read: {str(error)[:_LONGEST_CAUSE_CHARACTERS]}")
    return Performance(refusal=TOO_MUCH_MEMORY)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])), int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
