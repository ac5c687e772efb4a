"""The fitted numbers that ship with the package. `melstream fit` makes them from a labelled folder."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

SHIPPED_FOLDER = Path(__file__).parent

Fitted = TypeVar("Fitted")

_folder = SHIPPED_FOLDER
_loaded: dict[str, Any] = {}


def fitted(file_name: str, parse: Callable[[Path], Fitted]) -> Fitted:
    """What `parse` makes of one of the files, which is read only once."""
    if file_name not in _loaded:
        _loaded[file_name] = parse(_folder / file_name)
    loaded: Fitted = _loaded[file_name]
    return loaded


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


@contextmanager
def weights_from(folder: Path) -> Iterator[None]:
    """Use the files in another folder, throughout the process."""
    global _folder
    usual, _folder = _folder, folder
    _loaded.clear()
    try:
        yield
    finally:
        _folder = usual
        _loaded.clear()
