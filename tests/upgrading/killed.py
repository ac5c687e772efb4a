"""`melstream`, killed as an upgrade reaches one step: `python -m tests.upgrading.killed MODULE STEP ...`."""

import importlib
import os
import signal
import sys

from streams.cli import main

if __name__ == "__main__":
    module = importlib.import_module(f"streams.upgrading.{sys.argv.pop(1)}")
    setattr(module, sys.argv.pop(1), lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    main()
