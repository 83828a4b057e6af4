"""The decorator for kernels, which are the compiled functions that Python calls with NumPy arrays.

Reference counting is off, which makes compiled code both faster to run and faster to compile. So it cannot allocate
arrays. See `subroutines.py` for compiled code that calls other compiled code, and `buffers.py` for memory that grows.
"""

import gc
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from triarbor.engine.compiler.cache import KernelCache, find_writable_cache
from triarbor.engine.compiler.pipeline import KernelCompiler
from triarbor.utils.compile_notice import COMPILE_NOTICE

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # an element of a record array: compiled code reads and writes its fields as attributes


def kernel(function: Function) -> Function:
    """Compile `function` on its first call with each signature, or load it from the cache.

    The compiled function releases the GIL. It cannot allocate arrays or use negative indices, and division by zero does
    not raise.
    """
    return cast(Function, make_dispatcher(function, KernelCompiler, is_called_from_python=True))


def make_dispatcher(function: Callable[..., Any], compiler_class: type, is_called_from_python: bool) -> Any:
    dispatcher = numba.njit(
        nogil=True,
        error_model="numpy",
        _nrt=False,
        no_cfunc_wrapper=True,
        no_cpython_wrapper=not is_called_from_python,
        pipeline_class=compiler_class,
    )(function)
    dispatcher._cache = KernelCache(function)
    compile_signature = dispatcher._compiler.compile  # called only after a cache miss, with Numba's compiler lock

    def compile_with_notice(*signature: Any) -> Any:
        was_collecting = gc.isenabled()
        gc.disable()  # the compiler's many small objects would trigger full collections, for a seventh of its time
        try:
            with COMPILE_NOTICE.announce_wait(lambda: find_writable_cache() is not None):
                return compile_signature(*signature)
        finally:
            if was_collecting:
                gc.enable()

    dispatcher._compiler.compile = compile_with_notice
    return dispatcher
