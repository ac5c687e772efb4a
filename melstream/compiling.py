"""How every hot loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile with numba, cached on disk, and without the GIL so that a worker's other threads keep running."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def borrowing_kernel(function: Function) -> Function:
    """A kernel that allocates no array, and so need not count references, which is slow in loops that make calls."""
    options: dict[str, Any] = {**_OPTIONS, "_nrt": False}
    return cast(Function, numba.njit(**options)(function))


wide = cast(Callable[[Any], int], np.int64)
"""In a kernel, a plain 64-bit integer: differences cannot wrap, and a literal compiles no extra callee."""
