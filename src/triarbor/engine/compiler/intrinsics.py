"""Intrinsics for memory access, bit manipulation and synchronization. Only compiled code can call them.

Each `_define_*` function takes the Numba types of the arguments, and returns a signature and a code generator.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from triarbor.engine.compiler.buffers import BufferType, get_item_address
from triarbor.engine.compiler.pipeline import generate_python_call
from triarbor.engine.compiler.vectors import LANE_COUNT, VECTOR, broadcast_value, convert_integers
from triarbor.utils.arrays import Array

WORD_BYTES = 4
RANKED_LANE_COUNT = 16

# The arguments of llvm.prefetch.
_PREFETCH_FOR_READ = 0
_PREFETCH_MAX_LOCALITY = 3
_PREFETCH_DATA_CACHE = 1


def _define_prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    """Start to load `array[index]` into the CPU cache. `index` may be out of bounds."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array_value, index_value = arguments
        if isinstance(array, BufferType):
            data = builder.extract_value(array_value, 0)
        else:
            data = context.make_array(array)(context, builder, array_value).data
        address = builder.bitcast(builder.gep(data, [index_value]), cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (_PREFETCH_FOR_READ, _PREFETCH_MAX_LOCALITY, _PREFETCH_DATA_CACHE)]
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(flag.type for flag in flags)])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, *flags])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate_code


def _define_select_branchless(_typing_context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Select one of two integers without a branch, which would be mispredicted half of the time."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        instruction = builder.select(*arguments)
        instruction.set_metadata("unpredictable", builder.module.add_metadata([]))
        return instruction

    return types.int64(types.boolean, types.int64, types.int64), generate_code


def _define_add_pair(_typing_context: Any, buffer_type: Any, _index: Any, _first: Any, _second: Any) -> Any:
    """Add `first` to `buffer[index]` and `second` to the next element, with one instruction. `buffer` holds int64."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        buffer, index, *addends = arguments
        vector_type = ir.VectorType(ir.IntType(64), 2)
        address = builder.bitcast(get_item_address(context, builder, buffer, index, 2), vector_type.as_pointer())
        pair = vector_type(None)
        for lane, addend in enumerate(addends):
            pair = builder.insert_element(pair, addend, cgutils.int32_t(lane))
        builder.store(builder.add(builder.load(address, align=8), pair), address, align=8)
        return context.get_dummy_value()

    return types.none(buffer_type, types.int64, types.int64, types.int64), generate_code


def _define_load_packed_pairs(_typing_context: Any, buffer_type: Any, _index: Any, _low_bits: Any) -> Any:
    """Return three vectors from four pairs of int64 at `buffer[index]`, each part of magnitude below 2 ** 51.

    They hold the first elements, the second elements without their `low_bits` low bits, and those low bits.
    """
    result_type = types.UniTuple(VECTOR, 3)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        buffer, index, low_bits = arguments
        address = get_item_address(context, builder, buffer, index, 2 * LANE_COUNT)
        pairs_type = ir.VectorType(ir.IntType(64), 2 * LANE_COUNT)
        pairs = builder.load(builder.bitcast(address, pairs_type.as_pointer()), align=8)
        lanes_type = ir.VectorType(cgutils.int32_t, LANE_COUNT)
        first, second = (
            builder.shuffle_vector(pairs, pairs, lanes_type(list(range(start, 2 * LANE_COUNT, 2)))) for start in (0, 1)
        )
        high = builder.lshr(second, broadcast_value(builder, low_bits))
        low_mask = builder.sub(builder.shl(low_bits.type(1), low_bits), low_bits.type(1))
        low = builder.and_(second, broadcast_value(builder, low_mask))
        return context.make_tuple(
            builder, result_type, [convert_integers(builder, part) for part in (first, high, low)]
        )

    return result_type(buffer_type, types.int64, types.int64), generate_code


def _get_word_address(context: Any, builder: Any, byte_buffer: Any, offset: Any) -> Any:
    address = get_item_address(context, builder, byte_buffer, offset, WORD_BYTES)
    return builder.bitcast(address, cgutils.int32_t.as_pointer())


def _define_load_word(_typing_context: Any, buffer_type: Any, _offset: Any) -> Any:
    """Return the unsigned, little-endian integer in the `WORD_BYTES` bytes of `buffer` from `offset` on."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.load(_get_word_address(context, builder, *arguments), align=1), ir.IntType(64))

    return types.int64(buffer_type, types.int64), generate_code


def _define_store_word(_typing_context: Any, buffer_type: Any, _offset: Any, _word: Any) -> Any:
    """Write `word` so that `load_word` returns it."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        buffer, offset, word = arguments
        builder.store(word, _get_word_address(context, builder, buffer, offset), align=1)
        return context.get_dummy_value()

    return types.none(buffer_type, types.int64, types.uint32), generate_code


def _define_count_smaller(_typing_context: Any, buffer_type: Any, _key_count: Any, _start: Any, _counts: Any) -> Any:
    """Write how many of the first `key_count` `keys` are below each of `RANKED_LANE_COUNT` keys from `start` on.

    `keys` and `counts` are buffers of int32, which must extend to `start + RANKED_LANE_COUNT`.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        keys, key_count, start, counts = arguments
        vector_type = ir.VectorType(cgutils.int32_t, RANKED_LANE_COUNT)
        keys_address, counts_address = (
            builder.bitcast(
                get_item_address(context, builder, buffer, start, RANKED_LANE_COUNT), vector_type.as_pointer()
            )
            for buffer in (keys, counts)
        )
        key_lanes = builder.load(keys_address, align=4)
        count_lanes = cgutils.alloca_once_value(builder, vector_type(None))
        with cgutils.for_range(builder, key_count) as loop:
            key = builder.load(get_item_address(context, builder, keys, loop.index))
            repeated_key = builder.insert_element(vector_type(None), key, cgutils.int32_t(0))
            repeated_key = builder.shuffle_vector(repeated_key, repeated_key, vector_type(None))
            is_smaller = builder.sext(builder.icmp_signed("<", repeated_key, key_lanes), vector_type)
            builder.store(builder.sub(builder.load(count_lanes), is_smaller), count_lanes)
        builder.store(builder.load(count_lanes), counts_address, align=4)
        return context.get_dummy_value()

    return types.none(buffer_type, types.int64, types.int64, buffer_type), generate_code


def _define_count_bits(_typing_context: Any, _value: Any) -> Any:
    """Return `value.bit_length()` for an integer that is not negative."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (value,) = arguments
        return builder.sub(value.type(64), builder.ctlz(value, cgutils.false_bit))

    return types.int64(types.int64), generate_code


def _define_get_bits(_typing_context: Any, _value: Any) -> Any:
    """Return the bits of a float64 as an int64."""
    return types.int64(types.float64), lambda _, builder, __, arguments: builder.bitcast(arguments[0], ir.IntType(64))


def _define_add_atomically(_typing_context: Any, buffer_type: Any, _index: Any, _amount: Any) -> Any:
    """Add `amount` to the int64 `buffer[index]`, and return its previous value. It orders all memory accesses."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        buffer, index, amount = arguments
        return builder.atomic_rmw("add", get_item_address(context, builder, buffer, index), amount, "seq_cst")

    return types.int64(buffer_type, types.int64, types.int64), generate_code


def _define_load_atomically(_typing_context: Any, buffer_type: Any, _index: Any) -> Any:
    """Return the int64 `buffer[index]`. Later loads see what its last writer had written before it."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(get_item_address(context, builder, *arguments), "acquire", 8)

    return types.int64(buffer_type, types.int64), generate_code


def _define_store_atomically(_typing_context: Any, buffer_type: Any, _index: Any, _value: Any) -> Any:
    """Set the int64 `buffer[index]`, after all earlier stores."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        buffer, index, value = arguments
        builder.store_atomic(value, get_item_address(context, builder, buffer, index), "release", 8)
        return context.get_dummy_value()

    return types.none(buffer_type, types.int64, types.int64), generate_code


def _define_call_python(_typing_context: Any, _callback: Any) -> Any:
    """Call a struct's `Callback` field with the GIL held. An exception, such as KeyboardInterrupt, propagates."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        generate_python_call(context, builder, arguments[0])
        return context.get_dummy_value()

    return types.none(types.voidptr), generate_code


add_pair: Callable[[Array, int, int, int], None] = intrinsic(_define_add_pair)
load_packed_pairs: Callable[[Array, int, int], tuple[Any, Any, Any]] = intrinsic(_define_load_packed_pairs)
select_branchless: Callable[[Any, int, int], int] = intrinsic(_define_select_branchless)
prefetch: Callable[[Array, int], None] = intrinsic(_define_prefetch)
load_word: Callable[[Array, int], int] = intrinsic(_define_load_word)
store_word: Callable[[Array, int, int], None] = intrinsic(_define_store_word)
count_smaller: Callable[[Array, int, int, Array], None] = intrinsic(_define_count_smaller)
count_bits: Callable[[int], int] = intrinsic(_define_count_bits)
get_bits: Callable[[float], int] = intrinsic(_define_get_bits)
add_atomically: Callable[[Array, int, int], int] = intrinsic(_define_add_atomically)
load_atomically: Callable[[Array, int], int] = intrinsic(_define_load_atomically)
store_atomically: Callable[[Array, int, int], None] = intrinsic(_define_store_atomically)
call_python: Callable[[Any], None] = intrinsic(_define_call_python)
