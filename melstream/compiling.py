"""How every hot loop is compiled, and when its compiled code is out of date.

numba looks only at the file that a kernel is written in, although the kernels and constants that it uses from other
files are compiled into it. So here the cache is keyed on the contents of all that the file imports from this package.
"""

import gc
import hashlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from numba.extending import intrinsic
from numba.np.unsafe.ndarray import to_fixed_tuple

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^ *(?:from|import) melstream([\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)
_DATA_PATTERNS = ("*.json", "*.npy", "*.npz")

# Arrays that kernels make start on a cache line, or half of all the vectors that are read from them would span two.
cpu_target.target_context.get_preferred_array_alignment = lambda _: 64


def kernel(function: Function) -> Function:
    """Compile with numba, cached on disk, and without the GIL so that a worker's other threads keep running."""
    return _compiled(function, _OPTIONS)


def borrowing_kernel(function: Function) -> Function:
    """A kernel that allocates no array, and so need not count references, which is slow in loops that make calls."""
    return _compiled(function, _OPTIONS | {"_nrt": False})


wide = cast(Callable[[Any], int], np.int64)
"""In a kernel, a plain 64-bit integer: differences cannot wrap, and it mixes with any other."""
unsigned = cast(Callable[[Any], int], np.uint64)
"""In a kernel, an index that is known not to be negative, which saves the check for one that counts from the end."""
as_tuple = cast(Callable[[Any, int], tuple[Any, ...]], to_fixed_tuple)
"""In a kernel, the first few entries of an array, which then stay in registers whatever else is written."""


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        start = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), ir.IntType(8).as_pointer())
        options = [ir.IntType(32)(value) for value in (0, 3, 1)]  # for reading, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [each.type for each in (address, *options)])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, *options])

    return numba.void(array, numba.int64), generate


prefetch = cast(Callable[[Any, int], None], intrinsic(_prefetch))
"""In a kernel, starts to fetch an entry of a contiguous array from memory, without waiting. Any index is harmless."""


def _compiled(function: Function, options: dict[str, Any]) -> Function:
    return cast(Function, _Entry(function, options))


class _Entry(CPUDispatcher):
    """A kernel as Python calls it. Other kernels get its `_Inner` form."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)
        self._cache = _SourceKeyedCache(function)

    @cached_property
    def _numba_type_(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        self._inner = _Inner(self.py_func, targetoptions=options, pipeline_class=_Compiler)
        return self._inner._numba_type_


class _Inner(CPUDispatcher):
    """A kernel as other kernels call it: LLVM's intermediate code, which only the outermost caller optimises.

    numba would make machine code of each kernel with all that it calls, and so compile the innermost many times over.
    """

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Each constant that is passed would otherwise have a compiled copy of its own."""
        return super().get_call_template(tuple(map(numba.types.unliteral, arguments)), keywords)

    def add_overload(self, compiled: Any) -> None:
        compiled = self.overloads[compiled.signature.args] = compiled._replace(entry_point=object())
        self.targetctx.insert_user_function(compiled.entry_point, compiled.fndesc, [compiled.library])


class _Compiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        state = self.state
        is_inner = state.flags.no_compile = state.flags.no_cpython_wrapper
        state.library = (_InnerLibrary if is_inner else _Library)(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        # The compiler makes millions of objects, and the usual collections among them take a tenth of its time.
        usual = gc.get_threshold()
        gc.set_threshold(100_000)
        try:
            return super().compile_extra(function)
        finally:
            gc.set_threshold(*usual)


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Optimising the whole library does this again."""
        module.data_layout = self._codegen._data_layout


class _InnerLibrary(_Library):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _SourceKeyedCache(FunctionCache):
    """The key is in the files' names, so that two releases which share a cache never read each other's code."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._key = _source_key(Path(inspect.getfile(function)))
        self._cache_file = IndexDataCacheFile(self.cache_path, f"{self._impl.filename_base}.{self._key}", self._key)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first import all that its compiler needs, a third of a second that cached code can do without."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        super().save_overload(sig, data)
        name = self._impl.filename_base.rpartition("-")[0]
        for file in Path(self.cache_path).glob(f"{name}-*.nb[ic]"):
            if self._key not in file.name:
                with suppress(OSError):
                    file.unlink()


@cache
def _source_key(file: Path) -> str:
    """A digest of this module, of the package's modules that it imports directly or not, and of the package's data."""
    reached, waiting = set(), [file]
    while waiting:
        if (module := waiting.pop()) not in reached:
            reached.add(module)
            waiting += _imported_by(module)
    return hashlib.sha256(b"".join(sorted(map(_digest, [*reached, *_data_files()])))).hexdigest()[:16]


@cache
def _imported_by(module: Path) -> list[Path]:
    places = []
    for dotted, names in _IMPORT.findall(module.read_text(encoding="utf-8")):
        place = _PACKAGE.joinpath(*dotted.split("."))
        places += [place, *(place / name for name in re.findall(r"\w+", names))]
    return [file for place in places for file in (place.with_suffix(".py"), place / "__init__.py") if file.is_file()]


@cache
def _data_files() -> list[Path]:
    return [file for pattern in _DATA_PATTERNS for file in _PACKAGE.rglob(pattern)]


@cache
def _digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()
