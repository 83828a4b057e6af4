"""Numba's compiler pipeline, reduced to what the engine uses, to shorten the compilation at the first fit.

These classes override private methods of Numba. An override that Numba renames would silently stop running, so each
one has a test in tests/engine/compiler.
"""

import functools
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core import cgutils, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.lowering import Lower
from numba.np.arrayobj import load_item, store_item

from triarbor.engine.compiler.structs import SubroutineType


def _get_element_address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    """Generate the address of `array[offset]` in a contiguous 1-D array, checked only with NUMBA_BOUNDSCHECK=1."""
    data_model = context.data_model_manager[array_type]
    if numba.config.BOUNDSCHECK:
        length = builder.extract_value(data_model.get(builder, array, "shape"), 0)
        cgutils.do_boundscheck(context, builder, offset, length)
    return builder.gep(data_model.get(builder, array, "data"), [offset], inbounds=True)


def generate_python_call(context: Any, builder: Any, function: Any) -> None:
    """Generate a call of the Python object `function` without arguments, and propagate its exception."""
    python_api = context.get_python_api(builder)
    gil_state = python_api.gil_ensure()
    result = python_api.call_function_objargs(function, [])
    python_api.decref(result)
    python_api.gil_release(gil_state)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        context.call_conv.return_exc(builder)


def _is_numeric_builtin(function: Any, argument_types: tuple[Any, ...]) -> bool:
    """Return whether this is a call of `int`, `min` or `max` on numbers, for which Numba would compile a function."""
    if not isinstance(function, types.Function) or function.typing_key not in (int, min, max):
        return False
    return all(isinstance(argument_type, types.Number | types.Boolean) for argument_type in argument_types)


@functools.cache
def _resolve_call(typing_context: Any, function: Any, argument_types: tuple[Any, ...]) -> Any:
    if _is_numeric_builtin(function, argument_types):
        result_type = types.int64 if function.typing_key is int else typing_context.unify_types(*argument_types)
        result_type = types.unliteral(result_type)
        return result_type(*[result_type] * len(argument_types))
    return typing_context.resolve_function_type(function, argument_types, {})


class _CachingTypingContext:
    """Wraps Numba's typing context, which tries every overload of an operator again at each use."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, argument_types: Any, keyword_types: Any) -> Any:
        if keyword_types:
            return self._context.resolve_function_type(function, argument_types, keyword_types)
        return _resolve_call(self._context, function, tuple(argument_types))


class _NoWraparoundLower(Lower):
    """Indexes a contiguous 1-D array with one address calculation. **A negative index does not count from the end.**

    Numba's wraparound check costs time in every loop, and its general indexing code takes ten times as long to compile.
    With NUMBA_BOUNDSCHECK=1, a negative index into any array raises IndexError.
    """

    def lower_getitem(self, result_type: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        address = self._get_direct_address(array, index)
        if address is None:
            return super().lower_getitem(result_type, expression, array, index, signature)
        array_type = self.typeof(array.name)
        item = load_item(self.context, self.builder, array_type, address)
        return self.context.cast(self.builder, item, array_type.dtype, result_type)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        address = self._get_direct_address(array, index)
        if address is None:
            return super().lower_setitem(array, index, value, signature)
        array_type = self.typeof(array.name)
        item = self.context.cast(self.builder, self.loadvar(value.name), self.typeof(value.name), array_type.dtype)
        return store_item(self.context, self.builder, array_type, item, address)

    def lower_binop(self, result_type: Any, expression: Any, operator: Any) -> Any:
        """Skip the search for implementations that take a constant operand, which only powers have."""
        signature = self.fndesc.calltypes[expression]
        operands = [
            self._cast_var(expression.lhs, signature.args[0]),
            self._cast_var(expression.rhs, signature.args[1]),
        ]
        typing_context = self.context.typing_context
        operator_type = typing_context.resolve_value_type(operator)
        implementation = self.context.get_function(
            operator_type, _resolve_call(typing_context, operator_type, signature.args)
        )
        return self.context.cast(
            self.builder, implementation(self.builder, operands), signature.return_type, result_type
        )

    def _lower_call_normal(self, function_type: Any, expression: Any, signature: Any) -> Any:
        if isinstance(function_type, SubroutineType):
            return self._lower_subroutine_call(expression, signature)
        if _is_numeric_builtin(function_type, signature.args):
            return self._lower_numeric_builtin(function_type.typing_key, expression, signature.return_type)
        return super()._lower_call_normal(function_type, expression, signature)

    def _lower_numeric_builtin(self, function: Any, expression: Any, result_type: Any) -> Any:
        """Cast the arguments, which is all that `int` does, and select the first of the smallest or largest."""
        result, *others = (self._cast_var(argument, result_type) for argument in expression.args)
        compare = self.builder.icmp_signed if getattr(result_type, "signed", False) else self.builder.icmp_unsigned
        if isinstance(result_type, types.Float):
            compare = self.builder.fcmp_ordered
        for other in others:
            result = self.builder.select(compare("<" if function is min else ">", other, result), other, result)
        return result

    def _lower_subroutine_call(self, expression: Any, signature: Any) -> Any:
        """Call a subroutine through its link, which is its code's address and the Python function that loads it."""
        builder = self.builder
        calling_convention = self.context.call_conv
        link = builder.bitcast(self.loadvar(expression.func.name), cgutils.voidptr_t.as_pointer())
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(link))):
            generate_python_call(self.context, builder, builder.load(builder.gep(link, [cgutils.intp_t(1)])))
        code_type = calling_convention.get_function_type(signature.return_type, signature.args)
        code = builder.bitcast(builder.load(link), ir.PointerType(code_type))
        arguments = list(map(self._cast_var, expression.args, signature.args))
        status, result = calling_convention.call_function(
            builder, code, signature.return_type, signature.args, arguments
        )
        with cgutils.if_unlikely(builder, status.is_error):
            calling_convention.return_status_propagate(builder, status)
        return result

    def _get_direct_address(self, array: Any, index: Any) -> Any:
        """Generate the address of `array[index]`, or return None if it needs Numba's general indexing code."""
        array_type = self.typeof(array.name)
        index_type = self.typeof(index.name)
        is_array = isinstance(array_type, types.Array)
        is_contiguous_vector = is_array and array_type.ndim == 1 and array_type.layout == "C"
        if is_contiguous_vector and isinstance(index_type, types.Integer):
            offset = self.context.cast(self.builder, self.loadvar(index.name), index_type, types.intp)
            return _get_element_address(self.context, self.builder, array_type, self.loadvar(array.name), offset)
        if numba.config.BOUNDSCHECK and is_array:
            self._reject_negative_indices(index)
        return None

    def _reject_negative_indices(self, index: Any) -> None:
        """Generate a check that `index` is not negative. Numba's bounds check runs after wraparound, and misses it."""
        index_type = self.typeof(index.name)
        index_value = self.loadvar(index.name)
        if isinstance(index_type, types.BaseTuple):
            indices = list(zip(cgutils.unpack_tuple(self.builder, index_value), index_type, strict=True))
        else:
            indices = [(index_value, index_type)]
        for value, value_type in indices:
            if isinstance(value_type, types.Integer) and value_type.signed:
                with cgutils.if_unlikely(self.builder, cgutils.is_neg_int(self.builder, value)):
                    self.return_exception(IndexError, ("index is negative",))


@register_pass(mutates_CFG=True, analysis_only=False)
class _NoWraparoundLoweringPass(typed_passes.NativeLowering):
    _name = "triarbor_lowering"
    lowering_class = _NoWraparoundLower


@functools.cache
def _create_target_machine(codegen: Any) -> Any:
    """Return the optimizer's cost model: this CPU without x86's gathers and scatters, which are slower than loops."""
    options: dict[str, Any] = {}
    codegen._customize_tm_options(options)
    if "+avx2" in options["features"]:
        options["features"] += ",+prefer-no-gather,+prefer-no-scatter"
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**options)


class _KernelLibrary(JITCodeLibrary):
    """Runs LLVM's optimizer once. Numba's earlier runs serve to remove reference counting, which is off."""

    transforms_loops = True

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3 if self.transforms_loops else 2)
        options.loop_vectorization = self.transforms_loops
        options.loop_interleaving = self.transforms_loops
        options.loop_unrolling = self.transforms_loops
        options.slp_vectorization = False
        pass_builder = llvm.create_pass_builder(_create_target_machine(self._codegen), options)
        pass_builder.getModulePassManager().run(self._final_module, pass_builder)


class InlineFunctionLibrary(_KernelLibrary):
    """LLVM IR that is only ever linked into a kernel, and so is neither optimized nor compiled to machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def _create_pass_manager() -> Any:
    """Return the passes that the engine needs. It has no closures, array expressions or reference counts."""
    manager = PassManager("triarbor")
    for pass_class in (
        untyped_passes.TranslateByteCode,
        untyped_passes.FixupArgs,
        untyped_passes.IRProcessing,
        untyped_passes.GenericRewrites,
        untyped_passes.ReconstructSSA,
        typed_passes.NopythonTypeInference,
        typed_passes.PreLowerStripPhis,
        _NoWraparoundLoweringPass,
        typed_passes.NoPythonBackend,
    ):
        manager.add_pass(pass_class, pass_class.name())
    manager.finalize()
    return manager


class KernelCompiler(Compiler):
    """Numba's nopython compiler, with this module's passes, typing context and code library."""

    transforms_loops = True

    def __init__(self, typing_context: Any, *arguments: Any) -> None:
        super().__init__(typing_context, *arguments)
        self.state.typingctx = _CachingTypingContext(typing_context)
        if self.state.library is None:  # an inline function passes in an InlineFunctionLibrary
            self.state.library = _KernelLibrary(self.state.targetctx.codegen(), "kernel")
            self.state.library.transforms_loops = self.transforms_loops
            self.state.library.enable_object_caching()

    def define_pipelines(self) -> Any:
        return [_create_pass_manager()]


class ShortLoopCompiler(KernelCompiler):
    """Neither vectorizes nor unrolls loops. For loops of a few iterations, that is quicker to compile and to run."""

    transforms_loops = False
