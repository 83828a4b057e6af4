"""Decorators for the functions, structs and methods that are inlined into kernels.

Numba would optimize each called function and compile it to machine code, then do so again in each caller, which doubles
the compile time of the first fit. An inline function is only lowered to LLVM IR, once for each tuple of argument types.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from numba.core import compiler, types
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.extending import models, register_model, typeof_impl

from triarbor.engine.compiler.jit import Function
from triarbor.engine.compiler.pipeline import InlineFunctionLibrary, KernelCompiler

Class = TypeVar("Class", bound=type)

_inline_functions: set[Callable[..., Any]] = set()


def inline_function(function: Function) -> Function:
    """Make `function` callable from compiled code, with positional arguments only. Python can still call it."""
    _inline_functions.add(function)

    class CallTemplate(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, argument_types: tuple[Any, ...], _keyword_types: Any) -> Any:
            return _compile_to_llvm(function, tuple(map(types.unliteral, argument_types))).signature

    def lower_call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compile_result = _compile_to_llvm(function, signature.args)
        context.add_linking_libs([compile_result.library])
        return context.call_internal(builder, compile_result.fndesc, signature, arguments)

    infer_global(function, types.Function(CallTemplate))
    lower_builtin(function, types.VarArg(types.Any))(lower_call)
    return function


class _ByValueStructType(types.NamedTuple):
    """The Numba type of a `by_value_struct` instance."""


@register_model(_ByValueStructType)
class _ByValueStructModel(models.TupleModel):
    """Passes the tuple as one LLVM struct instead of one argument per field."""

    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value


def by_value_struct(cls: Class) -> Class:
    """Pass the NamedTuple `cls` to inline functions as one value. Numba would generate unpacking code at every call."""

    def infer_type(instance: Any, context: Any) -> Any:
        return _ByValueStructType([typeof_impl(field, context) for field in instance], cls)

    typeof_impl.register(cls)(infer_type)
    return cls


def static_dispatch(cls: Class) -> Class:
    """Like `by_value_struct`, and compiled code can call the public methods, which are resolved at compile time."""
    by_value_struct(cls)
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            inline_function(method)
    return cls


@infer_getattr
class _MethodTemplate(AttributeTemplate):
    """Resolves `instance.method` for `static_dispatch` classes during type inference."""

    key = types.BaseNamedTuple

    def generic_resolve(self, receiver_type: Any, name: str) -> Any:
        method = getattr(receiver_type.instance_class, name, None)
        if inspect.isfunction(method) and method in _inline_functions:
            return _bind_method(method, receiver_type)
        return None


@functools.cache
def _bind_method(method: Callable[..., Any], receiver_type: Any) -> Any:
    """Return the Numba type of `method` bound to an instance of `receiver_type`."""

    class CallTemplate(AbstractTemplate):
        key = staticmethod(method)

        def generic(self, argument_types: tuple[Any, ...], _keyword_types: Any) -> Any:
            signature = _compile_to_llvm(method, (receiver_type, *map(types.unliteral, argument_types))).signature
            return signature.replace(args=signature.args[1:], recvr=receiver_type)

    return types.BoundFunction(CallTemplate, receiver_type)


@functools.cache
def _compile_to_llvm(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    """Return Numba's compile result for `function`. Its library holds unoptimized LLVM IR and no machine code."""
    flags = compiler.Flags()
    flags.no_compile = True
    flags.no_cpython_wrapper = True
    flags.no_cfunc_wrapper = True
    flags.forceinline = True
    flags.nrt = False
    flags.error_model = "numpy"
    return compiler.compile_extra(
        typingctx=cpu_target.typing_context,
        targetctx=cpu_target.target_context,
        func=function,
        args=argument_types,
        return_type=None,
        flags=flags,
        locals={},
        library=InlineFunctionLibrary(cpu_target.target_context.codegen(), function.__qualname__),
        pipeline_class=KernelCompiler,
    )
