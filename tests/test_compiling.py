"""Compiled code is reused for as long as its source stands, and no longer."""

import os
import shutil
import subprocess
import sys

import pytest

from melstream import compiling

MODULES = {
    "__init__": "",
    "limits": "STEP = 1\n",
    "inner": """
from melstream.compiling import kernel
from melstream.limits import STEP

@kernel
def stepped(number):
    return number + STEP
""",
    "outer": """
from melstream import (
    inner,
)
from melstream.compiling import kernel

@kernel
def doubled(number):
    return 2 * inner.stepped(number)
""",
    "unrelated": "",
}
CALL = "from melstream.outer import doubled; print(doubled(10), doubled.stats.cache_hits.total())"


@pytest.mark.parametrize("cache_folder", ["", "volume"], ids=["beside the source", "in a folder of its own"])
def test_a_kernel_is_compiled_again_only_when_a_file_that_it_depends_on_changes(tmp_path, cache_folder):
    package = tmp_path / "melstream"
    package.mkdir()
    shutil.copy(compiling.__file__, package)
    for name, source in MODULES.items():
        (package / f"{name}.py").write_text(source)

    def result_and_cache_hits():
        env = os.environ | {"NUMBA_CACHE_DIR": cache_folder}
        return subprocess.check_output([sys.executable, "-B", "-c", CALL], cwd=tmp_path, env=env, text=True).split()

    assert result_and_cache_hits() == ["22", "0"]
    (package / "unrelated.py").write_text("CHANGED = True\n")
    (package / "outer.py").touch()
    assert result_and_cache_hits() == ["22", "1"]
    (package / "limits.py").write_text("STEP = 2\n")
    assert result_and_cache_hits() == ["24", "0"]
    assert len(list(tmp_path.rglob("outer.doubled-*.nbi"))) == 1
