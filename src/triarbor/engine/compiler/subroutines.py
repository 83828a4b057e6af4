"""Subroutines: compiled functions of one signature, which call each other by address.

A caller does not contain its callee's code, so each subroutine is compiled once, at the moment when it is first called.
A fit therefore waits only for the code that it runs. The annotations give the signature: see `structs.py`.
"""

import ctypes
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

import llvmlite.binding as llvm
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.imputils import lower_constant
from numba.extending import typeof_impl

from triarbor.engine.compiler.buffers import BufferType
from triarbor.engine.compiler.jit import kernel, make_dispatcher
from triarbor.engine.compiler.pipeline import KernelCompiler, ShortLoopCompiler
from triarbor.engine.compiler.structs import SubroutineType, get_numba_type, make_subroutine_type

Function = TypeVar("Function", bound=Callable[..., Any])

SUBROUTINES: list["Subroutine"] = []  # all that have been declared, for compiling them in advance


class _Link(ctypes.Structure):
    """What compiled code holds in place of a subroutine. `pipeline.py` generates the calls through it."""

    _fields_ = [
        ("code_address", ctypes.c_size_t),  # 0 until the subroutine is compiled or loaded
        ("load", ctypes.py_object),  # sets `code_address`
    ]


class Subroutine:
    """A function that Python and compiled code can both call, with positional arguments.

    Parameters
    ----------
    function : callable
        A function with an annotation for each parameter and for its result.
    static_class : type, default=None
        For a `GenericSubroutine`, the class of the first parameter.
    has_long_loops : bool, default=False
        Whether LLVM should vectorize and unroll its loops.
    """

    def __init__(
        self, function: Callable[..., Any], static_class: type | None = None, has_long_loops: bool = False
    ) -> None:
        self._function = function
        self._static_class = static_class
        self._compiler_class = KernelCompiler if has_long_loops else ShortLoopCompiler
        self._compile_result: Any = None
        self._trampoline: Any = None
        self._link = _Link(0, self.load)
        self.address = ctypes.addressof(self._link)
        self.symbol = f"{function.__module__}.{function.__qualname__}"
        if static_class is None:
            llvm.add_symbol(self.symbol, self.address)
        SUBROUTINES.append(self)

    def __call__(self, *arguments: Any) -> Any:
        if self._trampoline is None:
            self.load_trampoline()
        return self._trampoline(self, *arguments)

    @functools.cached_property
    def signature(self) -> Any:
        declaration = inspect.signature(self._function)
        annotations = [parameter.annotation for parameter in declaration.parameters.values()]
        if self._static_class is None:
            parameter_types = [get_numba_type(annotation) for annotation in annotations]
        else:  # a tuple of one float is passed exactly like the float
            static_type = types.NamedUniTuple(types.float64, 1, self._static_class)
            parameter_types = [static_type, *map(get_numba_type, annotations[1:])]
        return get_numba_type(declaration.return_annotation)(*parameter_types)

    def load_trampoline(self) -> None:
        """Compile or load the code through which Python calls this function, if Python can pass its arguments."""
        subroutine_type = _get_subroutine_type(self, None)
        parameter_types = subroutine_type.signature.args
        takes_buffer = any(isinstance(parameter_type, BufferType) for parameter_type in parameter_types)
        if self._static_class is None and not takes_buffer and len(parameter_types) <= len(_TRAMPOLINES):
            self._trampoline = _TRAMPOLINES[len(parameter_types) - 1].compile((subroutine_type, *parameter_types))

    def load(self) -> None:
        """Compile the function, or load it from the cache, unless that has been done."""
        with global_compiler_lock:
            if self._compile_result is not None:
                return
            signature = self.signature
            dispatcher = make_dispatcher(self._function, self._compiler_class, is_called_from_python=False)
            dispatcher.compile(signature)
            result = dispatcher.overloads[signature.args]
            self._link.code_address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
            self._compile_result = result


# Python calls a subroutine through the trampoline for its number of arguments. Subroutines of one signature share the
# code that converts those arguments, which takes as long to compile as a typical subroutine.
@kernel
def _call_with_one(function: Any, first: Any) -> Any:
    return function(first)


@kernel
def _call_with_two(function: Any, first: Any, second: Any) -> Any:
    return function(first, second)


@kernel
def _call_with_three(function: Any, first: Any, second: Any, third: Any) -> Any:
    return function(first, second, third)


@kernel
def _call_with_four(function: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    return function(first, second, third, fourth)


@kernel
def _call_with_five(function: Any, first: Any, second: Any, third: Any, fourth: Any, fifth: Any) -> Any:
    return function(first, second, third, fourth, fifth)


_TRAMPOLINES: tuple[Any, ...] = (_call_with_one, _call_with_two, _call_with_three, _call_with_four, _call_with_five)


def subroutine(function: Function) -> Function:
    """Make `function` a `Subroutine`. It releases the GIL, and has the restrictions of a `kernel`."""
    return cast(Function, Subroutine(function))


def bulk_subroutine(function: Function) -> Function:
    """Like `subroutine`, for a function whose loops are long enough to gain from LLVM's vectorizer and unroller."""
    return cast(Function, Subroutine(function, has_long_loops=True))


class GenericSubroutine:
    """A function that is compiled once for each class of its first parameter, a `static_dispatch` tuple of one float.

    Compiled code calls a specialization through a struct field, and passes the float for that parameter.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.specialize: Callable[[type], Any] = functools.cache(functools.partial(Subroutine, function))


@typeof_impl.register(Subroutine)
def _get_subroutine_type(value: Subroutine, _context: Any) -> SubroutineType:
    signature = value.signature
    return make_subroutine_type(signature.return_type, signature.args)


@lower_constant(SubroutineType)
def _get_link_address(context: Any, builder: Any, _type: SubroutineType, value: Subroutine) -> Any:
    """Refer to the link by a symbol, which keeps the caller's machine code valid in other processes."""
    symbol = builder.module.globals.get(value.symbol)
    if symbol is None:
        symbol = cgutils.add_global_variable(builder.module, cgutils.int8_t, value.symbol)
    return symbol
