"""The compiler pipeline. Its overrides of private methods would silently stop running if Numba renamed them."""

import inspect

import numba
import pytest
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from triarbor.engine.compiler import pipeline
from triarbor.engine.compiler.subroutines import subroutine

OVERRIDES = [
    (pipeline._NoWraparoundLower, Lower, "lower_getitem"),
    (pipeline._NoWraparoundLower, Lower, "lower_setitem"),
    (pipeline._NoWraparoundLower, Lower, "lower_binop"),
    (pipeline._KernelLibrary, JITCodeLibrary, "_optimize_functions"),
    (pipeline._KernelLibrary, JITCodeLibrary, "_optimize_final_module"),
    (pipeline.InlineFunctionLibrary, JITCodeLibrary, "_optimize_final_module"),
    (pipeline.InlineFunctionLibrary, JITCodeLibrary, "_finalize_final_module"),
    (pipeline.KernelCompiler, Compiler, "define_pipelines"),
]

NEGATIVE_INDEX_SCRIPT = """
import numpy as np
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.jit import kernel

@inline_function
def read_element(values, index):
    return values[index]

@kernel
def access_array(mode, values, matrix, index):
    if mode == 1:
        return values[-1]
    if mode == 2:
        values[index] = 1.0
    if mode == 3:
        return read_element(values, index)
    if mode == 4:
        return matrix[0, index]
    if mode == 5:
        return matrix[index][0]
    if mode == 6:
        return values[len(values)]
    return values[0]

for mode in range(7):
    try:
        print(access_array(mode, np.zeros(3), np.zeros((2, 2)), -1))
    except IndexError:
        print("IndexError")
"""


def get_executed_passes(dispatcher):
    """Return the names of the passes that compiled the only signature of `dispatcher`."""
    (metadata,) = dispatcher.get_metadata().values()
    (numbered_names,) = metadata["pipeline_times"].values()  # such as "0_translate_bytecode"
    return {numbered_name.split("_", 1)[1] for numbered_name in numbered_names}


@pytest.mark.parametrize(("subclass", "numba_class", "method_name"), OVERRIDES)
def test_numba_calls_the_override(subclass, numba_class, method_name, record_calls, run_new_kernel):
    assert issubclass(subclass, numba_class)
    assert hasattr(numba_class, method_name)
    calls = record_calls(subclass, method_name)
    run_new_kernel()
    assert calls


@pytest.mark.usefixtures("empty_cache")
def test_numba_lowers_a_subroutine_call_through_the_override(record_calls):
    @subroutine
    def double_value(value: int) -> int:
        return 2 * value

    @subroutine
    def quadruple_value(value: int) -> int:
        return double_value(double_value(value))

    assert hasattr(Lower, "_lower_call_normal")
    calls = record_calls(pipeline._NoWraparoundLower, "_lower_call_normal")
    assert quadruple_value(3) == 12
    assert len(calls) >= 2  # a third if the kernel through which Python calls it is not yet compiled


def test_every_override_has_a_test():
    tested_overrides = {(subclass, method_name) for subclass, _, method_name in OVERRIDES}
    tested_overrides.add((pipeline._NoWraparoundLower, "_lower_call_normal"))
    overrides = {
        (cls, name)
        for _, cls in inspect.getmembers(pipeline, inspect.isclass)
        for name, member in vars(cls).items()
        if cls.__module__ == pipeline.__name__ and inspect.isfunction(member) and hasattr(cls.__base__, name)
        if name != "__init__"
    }
    assert overrides == tested_overrides


@pytest.mark.parametrize(
    ("numba_class", "attribute_name"),
    [(NativeLowering, "lowering_class"), (NativeLowering, "_name"), (JITCodeLibrary, "_finalized")],
)
def test_the_overridden_attribute_exists_in_numba(numba_class, attribute_name):
    assert hasattr(numba_class, attribute_name)


def test_a_kernel_is_compiled_into_the_kernel_library(run_new_kernel):
    (compile_result,) = run_new_kernel().overloads.values()
    assert type(compile_result.library) is pipeline._KernelLibrary


def test_only_the_lowering_pass_is_not_in_the_default_pipeline(run_new_kernel):
    default_dispatcher = numba.njit(lambda value: value + 1)
    default_dispatcher(1)
    default_passes = get_executed_passes(default_dispatcher)
    kernel_passes = get_executed_passes(run_new_kernel())
    assert NativeLowering.name() in default_passes - kernel_passes
    assert kernel_passes - default_passes == {"triarbor_lowering"}


def test_a_negative_index_raises_with_bounds_checks(tmp_path, run_python):
    script_path = tmp_path / "script.py"
    script_path.write_text(NEGATIVE_INDEX_SCRIPT)
    process = run_python(script_path, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path))
    assert process.stdout.split() == ["0.0", *["IndexError"] * 6]
