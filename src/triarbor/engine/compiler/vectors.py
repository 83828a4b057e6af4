"""Vectors of four floats, which compiled code processes with one instruction each.

The loops of a split search are mostly too short for LLVM's own vectorizer, whose checks would cost more than it saves.
A vector supports + - * /, and mixes with numbers, which stand for four equal lanes. Comparisons give masks, which
support & and |. The functions that have a Python body also run uncompiled, on numbers or NumPy arrays.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin, lower_cast
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, models, register_model

from triarbor.engine.compiler.buffers import BufferType, get_item_address
from triarbor.utils.arrays import Array

Vector = Any
Mask = Any
Function = TypeVar("Function", bound=Callable[..., Any])

LANE_COUNT = 4

FLOAT_LANES = ir.VectorType(ir.DoubleType(), LANE_COUNT)
INTEGER_LANES = ir.VectorType(ir.IntType(64), LANE_COUNT)

_MANTISSA_BITS = 52
_ROUNDING_FLOAT = 1.5 * 2.0**_MANTISSA_BITS  # adding it leaves the nearest integer in the low bits


class _VectorType(types.Type):
    def __init__(self, name: str, lane_bits: int) -> None:
        self.lane_bits = lane_bits
        super().__init__(name)


VECTOR = _VectorType("Vector", 64)
_MASK = _VectorType("Mask", 1)
_FLOAT_BUFFER = BufferType(types.float64)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        llvm_type = FLOAT_LANES if vector_type == VECTOR else ir.VectorType(ir.IntType(1), LANE_COUNT)
        super().__init__(manager, vector_type, llvm_type)


def _compile_as(signature: Any, generate_code: Callable[..., Any]) -> Callable[[Function], Function]:
    """Make compiled calls of the decorated function run `generate_code(builder, *arguments)` in place of its body."""

    def register(function: Function) -> Function:
        # An operator keeps its meaning for other types.
        is_operator = function.__module__ == operator.add.__module__

        class CallTemplate(AbstractTemplate):
            key = staticmethod(function)

            def generic(self, argument_types: tuple[Any, ...], _keyword_types: Any) -> Any:
                return None if is_operator and signature.args[0] not in argument_types else signature

        infer_global(function, types.Function(CallTemplate))
        lower_builtin(function, *map(type, signature.args))(
            lambda _context, builder, _signature, arguments: generate_code(builder, *arguments)
        )
        return function

    return register


def _fill_lanes(value: float) -> Any:
    return (INTEGER_LANES if isinstance(value, int) else FLOAT_LANES)([value] * LANE_COUNT)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, len(lanes))(lanes))


def _pack_lanes(builder: Any, *values: Any) -> Any:
    vector = ir.VectorType(values[0].type, LANE_COUNT)(ir.Undefined)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, cgutils.int32_t(lane))
    return vector


def broadcast_value(builder: Any, value: Any) -> Any:
    """Generate a vector with `value`, a float or an integer, in every lane."""
    return _shuffle(builder, _pack_lanes(builder, value), [0] * LANE_COUNT)


def convert_integers(builder: Any, integers: Any) -> Any:
    """Generate floats from `integers` of magnitude below 2 ** 51. AVX2 has no instruction for that."""
    offset = _fill_lanes(_ROUNDING_FLOAT)
    shifted = builder.add(integers, builder.bitcast(offset, INTEGER_LANES))
    return builder.fsub(builder.bitcast(shifted, FLOAT_LANES), offset)


def _call_llvm(builder: Any, name: str, *arguments: Any) -> Any:
    function_type = ir.FunctionType(FLOAT_LANES, [FLOAT_LANES] * len(arguments))
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v4f64"), arguments)


@lower_cast(types.Boolean, _VectorType)
@lower_cast(types.Number, _VectorType)
def _cast_number(context: Any, builder: Any, number_type: Any, _vector_type: Any, number: Any) -> Any:
    return broadcast_value(builder, context.cast(builder, number, number_type, types.float64))


def _register_operators() -> None:
    instruction_by_operator = {
        (operator.add, operator.iadd): "fadd",
        (operator.sub, operator.isub): "fsub",
        (operator.mul, operator.imul): "fmul",
        (operator.truediv, operator.itruediv): "fdiv",
    }
    for functions, instruction in instruction_by_operator.items():
        for function in functions:
            _compile_as(VECTOR(VECTOR, VECTOR), getattr(ir.IRBuilder, instruction))(function)
    _compile_as(VECTOR(VECTOR), ir.IRBuilder.fneg)(operator.neg)
    _compile_as(_MASK(_MASK, _MASK), ir.IRBuilder.and_)(operator.and_)
    _compile_as(_MASK(_MASK, _MASK), ir.IRBuilder.or_)(operator.or_)
    for comparison, symbol in ((operator.lt, "<"), (operator.le, "<="), (operator.gt, ">"), (operator.ge, ">=")):

        def compare(builder: Any, left: Any, right: Any, symbol: str = symbol) -> Any:
            return builder.fcmp_ordered(symbol, left, right)

        _compile_as(_MASK(VECTOR, VECTOR), compare)(comparison)


_register_operators()


def _generate_maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _generate_minimum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


def _reduce_lanes(builder: Any, vector: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    halves = combine(builder, _shuffle(builder, vector, [0, 1]), _shuffle(builder, vector, [2, 3]))
    return combine(builder, *(builder.extract_element(halves, cgutils.int32_t(lane)) for lane in range(2)))


def _evaluate_polynomial(builder: Any, x: Any, coefficients: Sequence[float]) -> Any:
    """Generate the polynomial by Horner's rule. `coefficients` start with the constant term."""
    result = _fill_lanes(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = _call_llvm(builder, "fmuladd", result, x, _fill_lanes(coefficient))
    return result


def _generate_log2(builder: Any, x: Any) -> Any:
    """Write x as 2 ** exponent * mantissa, with the mantissa near 1, and sum the series of atanh for its logarithm."""
    bits = builder.bitcast(x, INTEGER_LANES)
    min_mantissa_bits = builder.bitcast(_fill_lanes(math.sqrt(0.5)), INTEGER_LANES)
    exponent = builder.ashr(builder.sub(bits, min_mantissa_bits), _fill_lanes(_MANTISSA_BITS))
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, _fill_lanes(_MANTISSA_BITS))), FLOAT_LANES)
    ratio = builder.fdiv(builder.fsub(mantissa, _fill_lanes(1.0)), builder.fadd(mantissa, _fill_lanes(1.0)))
    coefficients = [2 / math.log(2) / power for power in range(1, 21, 2)]
    series = _evaluate_polynomial(builder, builder.fmul(ratio, ratio), coefficients)
    return _call_llvm(builder, "fmuladd", ratio, series, convert_integers(builder, exponent))


def _generate_exp(builder: Any, x: Any) -> Any:
    """Write x as exponent * log(2) + remainder, with an integer exponent, and sum the remainder's Taylor series."""
    shifted = builder.fadd(builder.fmul(x, _fill_lanes(1 / math.log(2))), _fill_lanes(_ROUNDING_FLOAT))
    exponent = builder.fsub(shifted, _fill_lanes(_ROUNDING_FLOAT))
    remainder = _call_llvm(builder, "fmuladd", exponent, _fill_lanes(-math.log(2)), x)
    series = _evaluate_polynomial(builder, remainder, [1 / math.factorial(power) for power in range(13)])
    exponent_bits = builder.shl(builder.bitcast(shifted, INTEGER_LANES), _fill_lanes(_MANTISSA_BITS))
    return builder.bitcast(builder.add(builder.bitcast(series, INTEGER_LANES), exponent_bits), FLOAT_LANES)


@_compile_as(VECTOR(*[types.float64] * LANE_COUNT), _pack_lanes)
def make_vector(lane0: float, lane1: float, lane2: float, lane3: float) -> Vector:
    return np.array([lane0, lane1, lane2, lane3])


@_compile_as(VECTOR(types.float64), broadcast_value)
def broadcast(value: float) -> Vector:
    return np.full(LANE_COUNT, value)


@_compile_as(types.float64(VECTOR, types.int64), ir.IRBuilder.extract_element)
def get_lane(vector: Vector, lane: int) -> float:
    return vector[lane]


@_compile_as(VECTOR(VECTOR), lambda builder, vector: _shuffle(builder, vector, [1, 0, 3, 2]))
def swap_pairs(vector: Vector) -> Vector:
    return vector[[1, 0, 3, 2]]


@_compile_as(types.float64(VECTOR), lambda builder, vector: _reduce_lanes(builder, vector, ir.IRBuilder.fadd))
def sum_lanes(vector: Vector) -> float:
    return vector.sum()


@_compile_as(types.float64(VECTOR), lambda builder, vector: _reduce_lanes(builder, vector, _generate_maximum))
def get_max_lane(vector: Vector) -> float:
    return vector.max()


@_compile_as(VECTOR(_MASK, VECTOR, VECTOR), ir.IRBuilder.select)
def select_lanes(mask: Mask, if_true: Vector, if_false: Vector) -> Vector:
    return np.where(mask, if_true, if_false)


@_compile_as(VECTOR(VECTOR, VECTOR), _generate_maximum)
def maximum(first: Vector, second: Vector) -> Vector:
    """Return the larger value in each lane, or that of `second` if either is NaN."""
    return np.where(first > second, first, second)


@_compile_as(VECTOR(VECTOR, VECTOR), _generate_minimum)
def minimum(first: Vector, second: Vector) -> Vector:
    """Return the smaller value in each lane, or that of `second` if either is NaN."""
    return np.where(first < second, first, second)


@_compile_as(VECTOR(VECTOR), lambda builder, vector: _call_llvm(builder, "fabs", vector))
def absolute(vector: Vector) -> Vector:
    return np.abs(vector)


@_compile_as(VECTOR(VECTOR), lambda builder, vector: _call_llvm(builder, "sqrt", vector))
def sqrt(vector: Vector) -> Vector:
    return np.sqrt(vector)


@_compile_as(VECTOR(VECTOR), _generate_log2)
def log2(vector: Vector) -> Vector:
    """Return the logarithms of positive, normal floats, within a few units in the last place."""
    return np.log2(vector)


@_compile_as(VECTOR(VECTOR), _generate_exp)
def exp(vector: Vector) -> Vector:
    """Return the exponentials of floats from -700 to 700, with a relative error below 1e-13."""
    return np.exp(vector)


def _get_vector_address(context: Any, builder: Any, buffer: Any, index: Any) -> Any:
    return builder.bitcast(get_item_address(context, builder, buffer, index, LANE_COUNT), FLOAT_LANES.as_pointer())


def _define_load_vector(_typing_context: Any, _buffer: Any, _index: Any) -> Any:
    """Return `buffer[index : index + LANE_COUNT]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_get_vector_address(context, builder, *arguments), align=8)

    return VECTOR(_FLOAT_BUFFER, types.int64), generate_code


def _define_store_vector(_typing_context: Any, _buffer: Any, _index: Any, _vector: Any) -> Any:
    """Set `buffer[index : index + LANE_COUNT]` to `vector`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        buffer, index, vector = arguments
        builder.store(vector, _get_vector_address(context, builder, buffer, index), align=8)
        return context.get_dummy_value()

    return types.none(_FLOAT_BUFFER, types.int64, VECTOR), generate_code


load_vector: Callable[[Array, int], Vector] = intrinsic(_define_load_vector)
store_vector: Callable[[Array, int, Vector], None] = intrinsic(_define_store_vector)
