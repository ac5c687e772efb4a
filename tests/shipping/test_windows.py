"""melstream does not run on Windows itself, and says what to use there. Windows is only imitated here."""

import os
import subprocess
import sys

import pytest

from tests.harness.pages import ROOT

WITHOUT_UNIX = """
import platform, sys
platform.system = lambda: "Windows"
sys.modules.update(fcntl=None, uvloop=None)
from streams.cli import main
main()
"""


@pytest.mark.parametrize("command", [[sys.executable, "-c", WITHOUT_UNIX], ["bash", ROOT / "scripts" / "run"]])
def test_the_command_names_wsl_and_compose(command, tmp_path):
    env = os.environ | {"OSTYPE": "msys", "MELSTREAM_DATA": str(tmp_path)}
    done = subprocess.run([*command, "serve"], env=env, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("Use WSL, or Docker Compose.\n")
