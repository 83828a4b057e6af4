"""Inline functions and structs. Their overrides of private methods would silently stop running after a rename."""

import pytest
from numba.core import types
from numba.core.compiler import Flags
from numba.core.typing.templates import AttributeTemplate
from numba.extending import models

from triarbor.engine.compiler import inlining
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.jit import kernel
from triarbor.engine.compiler.pipeline import InlineFunctionLibrary


def compile_addition(decorator):
    """Return the compile result of a new function that `decorator` has made inline."""

    @decorator
    def add_values(first, second):
        return first + second

    return inlining._compile_to_llvm(add_values, (types.float64, types.float64))


@pytest.mark.parametrize(
    ("subclass", "numba_class", "method_name"),
    [
        (inlining._ByValueStructModel, models.TupleModel, "get_argument_type"),
        (inlining._ByValueStructModel, models.TupleModel, "as_argument"),
        (inlining._ByValueStructModel, models.TupleModel, "from_argument"),
        (inlining._MethodTemplate, AttributeTemplate, "generic_resolve"),
    ],
)
def test_numba_calls_the_override(subclass, numba_class, method_name, record_calls, run_new_kernel):
    assert issubclass(subclass, numba_class)
    assert hasattr(numba_class, method_name)
    calls = record_calls(subclass, method_name)
    run_new_kernel()
    assert calls


@pytest.mark.parametrize(
    "flag_name",
    ["no_compile", "no_cpython_wrapper", "no_cfunc_wrapper", "forceinline", "nrt", "error_model", "fastmath"],
)
def test_the_compiler_flag_exists_in_numba(flag_name):
    assert flag_name in Flags.options


def test_an_inline_function_is_compiled_to_llvm_only():
    compile_result = compile_addition(inline_function)
    assert type(compile_result.library) is InlineFunctionLibrary
    assert compile_result.entry_point is None
    assert "alwaysinline" in compile_result.library.get_llvm_str()


def test_an_inline_function_does_not_reorder_sums():
    assert "reassoc" not in compile_addition(inline_function).library.get_llvm_str()


@pytest.mark.usefixtures("empty_cache")
def test_an_inline_function_is_compiled_once_per_tuple_of_argument_types():
    @inline_function
    def double_value(value):
        return 2 * value

    @kernel
    def sum_doubles(value):
        return double_value(value) + double_value(1) + double_value(2)

    initial_count = inlining._compile_to_llvm.cache_info().misses
    assert sum_doubles(0.25) == 6.5
    assert inlining._compile_to_llvm.cache_info().misses == initial_count + 2  # float64, and int64 for both literals
