"""Fuzzes the reader with atheris: `python -m tests.midi.fuzz CORPUS_FOLDER -max_total_time=300`.

The kernels run as plain Python, so that the fuzzer sees their branches and a wrong index raises an error.
"""

import os
import sys
from pathlib import Path

import atheris
import numpy as np

SEED_BYTES = 400


def widen_integers():
    """Compiled code does its arithmetic in 64 bits, where plain numpy would wrap around at 8 or 16."""
    from melstream.midi import records, tracks

    narrow = records.NOTE
    wide = np.dtype([(name, np.int64 if narrow[name].kind == "i" else narrow[name]) for name in narrow.names])
    for name, module in sys.modules.items():
        if name.startswith("melstream.") and hasattr(module, "NOTE"):
            module.NOTE = wide
    read_chunks = tracks._read_chunks
    tracks._read_chunks = lambda data, *others: read_chunks(data.tolist(), *others)


def main():
    os.environ["NUMBA_DISABLE_JIT"] = "1"
    with atheris.instrument_imports(include=["melstream"]):
        from tests.midi.forms import FORMS
        from tests.midi.invariants import check_bytes
        from tests.midi.retunings import RETUNED
    widen_integers()
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, data in enumerate([*FORMS.values(), *RETUNED.values()]):
        opening, *tracks = data.split(b"MTrk")
        shortened = [opening, *(track[: SEED_BYTES // len(tracks)] for track in tracks)]
        (corpus / f"form-{number}").write_bytes(b"MTrk".join(shortened))
    atheris.Setup(sys.argv, check_bytes)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
