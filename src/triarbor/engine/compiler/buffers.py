"""Buffers: the one-dimensional arrays that compiled code reads from a `Struct`, and can enlarge.

A buffer is a pointer and a length, which compiles much faster than Numba's array type. It supports `len`, slices
without a step, and indices that are not negative. Every integer element is read as an int64, and every float as a
float64. Indices are checked only with NUMBA_BOUNDSCHECK=1.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, models, register_model

from triarbor.utils.arrays import Array

CACHE_LINE_BYTES = 64


class BufferType(types.Type):
    """The Numba type of a buffer whose elements are stored as `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.item_type = widen_type(dtype)
        super().__init__(f"Buffer({dtype})")


def widen_type(stored_type: Any) -> Any:
    """Return the type that a stored value is read as. Mixed widths would compile more variants of each function."""
    if isinstance(stored_type, types.Integer):
        return types.int64
    return types.float64 if isinstance(stored_type, types.Float) else stored_type


@register_model(BufferType)
class _BufferModel(models.PrimitiveModel):
    def __init__(self, manager: Any, buffer_type: BufferType) -> None:
        pointer_type = manager.lookup(buffer_type.dtype).get_data_type().as_pointer()
        super().__init__(manager, buffer_type, ir.LiteralStructType([pointer_type, cgutils.intp_t]))


def get_item_address(context: Any, builder: Any, buffer: Any, index: Any, item_count: Any = 1) -> Any:
    """Generate the address of `buffer[index]`, from which `item_count` elements will be accessed."""
    if numba.config.BOUNDSCHECK:
        stop = builder.add(index, index.type(item_count) if isinstance(item_count, int) else item_count)
        is_negative = builder.icmp_signed("<", index, index.type(0))
        is_beyond_end = builder.icmp_signed(">", stop, builder.extract_value(buffer, 1))
        with cgutils.if_unlikely(builder, builder.or_(is_negative, is_beyond_end)):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    return builder.gep(builder.extract_value(buffer, 0), [index], inbounds=True)


def _make_buffer(builder: Any, template: Any, pointer: Any, length: Any) -> Any:
    return builder.insert_value(builder.insert_value(template, pointer, 0), length, 1)


def _get_byte_count(context: Any, builder: Any, buffer_type: BufferType, item_count: Any) -> Any:
    null_pointer = context.get_data_type(buffer_type.dtype).as_pointer()(None)
    return builder.ptrtoint(builder.gep(null_pointer, [item_count]), item_count.type)


@infer_global(operator.getitem)
class _GetItemTemplate(AbstractTemplate):
    def generic(self, argument_types: tuple[Any, ...], _keyword_types: Any) -> Any:
        buffer_type, index_type = argument_types
        if not isinstance(buffer_type, BufferType):
            return None
        if isinstance(index_type, types.SliceType):
            return buffer_type(buffer_type, index_type)
        return buffer_type.item_type(buffer_type, types.int64)


@infer_global(operator.setitem)
class _SetItemTemplate(AbstractTemplate):
    def generic(self, argument_types: tuple[Any, ...], _keyword_types: Any) -> Any:
        buffer_type = argument_types[0]
        return types.none(buffer_type, types.int64, buffer_type.dtype) if isinstance(buffer_type, BufferType) else None


@infer_global(len)
class _LengthTemplate(AbstractTemplate):
    def generic(self, argument_types: tuple[Any, ...], _keyword_types: Any) -> Any:
        return types.int64(*argument_types) if isinstance(argument_types[0], BufferType) else None


@lower_builtin(operator.getitem, BufferType, types.Integer)
def _load_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    dtype = signature.args[0].dtype
    item = context.unpack_value(builder, dtype, get_item_address(context, builder, *arguments))
    return context.cast(builder, item, dtype, signature.return_type)


@lower_builtin(operator.setitem, BufferType, types.Integer, types.Any)
def _store_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    buffer, index, item = arguments
    context.pack_value(builder, signature.args[0].dtype, item, get_item_address(context, builder, buffer, index))


@lower_builtin(operator.getitem, BufferType, types.SliceType)
def _slice_buffer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    buffer, bounds = arguments
    start = builder.extract_value(bounds, 0)
    stop = builder.extract_value(bounds, 1)
    length = builder.extract_value(buffer, 1)
    stop = builder.select(builder.icmp_signed("<", stop, length), stop, length)
    return _make_buffer(builder, buffer, get_item_address(context, builder, buffer, start, 0), builder.sub(stop, start))


@lower_builtin(len, BufferType)
def _get_length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


def _define_grow_buffer(_typing_context: Any, buffer_type: Any, _length_type: Any) -> Any:
    """Return a buffer of at least `length` elements that starts with those of `buffer`, which it invalidates.

    `buffer` must be an owned field of a struct, and the result must be assigned to that field.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        buffer, length = arguments
        result = cgutils.alloca_once_value(builder, buffer)
        old_pointer = builder.extract_value(buffer, 0)
        old_length = builder.extract_value(buffer, 1)
        with cgutils.if_unlikely(builder, builder.icmp_signed(">", length, old_length)):
            geometric_length = builder.add(old_length, builder.ashr(old_length, length.type(2)))
            length = builder.select(builder.icmp_signed(">", length, geometric_length), length, geometric_length)
            # Python's raw allocator needs no GIL, and tracemalloc sees it.
            function_type = ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t, cgutils.intp_t])
            reallocate = cgutils.get_or_insert_function(builder.module, function_type, "PyMem_RawRealloc")
            byte_count = _get_byte_count(context, builder, buffer_type, length)
            pointer = builder.call(reallocate, [builder.bitcast(old_pointer, cgutils.voidptr_t), byte_count])
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, pointer)):
                context.call_conv.return_user_exc(builder, MemoryError, ("cannot allocate a buffer",))
            builder.store(_make_buffer(builder, buffer, builder.bitcast(pointer, old_pointer.type), length), result)
        return builder.load(result)

    return buffer_type(buffer_type, types.int64), generate_code


def _define_align_buffer(_typing_context: Any, buffer_type: Any) -> Any:
    """Return the part of `buffer` from its first cache line boundary on."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (buffer,) = arguments
        pointer = builder.extract_value(buffer, 0)
        address = builder.ptrtoint(pointer, cgutils.intp_t)
        skipped_bytes = builder.and_(builder.neg(address), address.type(CACHE_LINE_BYTES - 1))
        skipped_items = builder.udiv(skipped_bytes, _get_byte_count(context, builder, buffer_type, address.type(1)))
        length = builder.sub(builder.extract_value(buffer, 1), skipped_items)
        return _make_buffer(builder, buffer, builder.gep(pointer, [skipped_items]), length)

    return buffer_type(buffer_type), generate_code


def _define_copy_items(
    _typing_context: Any, buffer_type: Any, _source_start: Any, _destination: Any, _destination_start: Any, _count: Any
) -> Any:
    """Copy `count` elements from `source[source_start:]` to `destination[destination_start:]`. They may overlap."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, source_start, destination, destination_start, count = arguments
        source_address = get_item_address(context, builder, source, source_start, count)
        destination_address = get_item_address(context, builder, destination, destination_start, count)
        byte_count = _get_byte_count(context, builder, buffer_type, count)
        cgutils.raw_memmove(builder, destination_address, source_address, byte_count, 1)
        return context.get_dummy_value()

    return types.none(buffer_type, types.int64, buffer_type, types.int64, types.int64), generate_code


def _define_clear_items(_typing_context: Any, buffer_type: Any, _count_type: Any) -> Any:
    """Set the first `count` elements of `buffer` to 0."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        buffer, count = arguments
        address = get_item_address(context, builder, buffer, count.type(0), count)
        cgutils.memset(builder, address, _get_byte_count(context, builder, buffer_type, count), 0)
        return context.get_dummy_value()

    return types.none(buffer_type, types.int64), generate_code


grow_buffer: Callable[[Array, int], Array] = intrinsic(_define_grow_buffer)
align_buffer: Callable[[Array], Array] = intrinsic(_define_align_buffer)
copy_items: Callable[[Array, int, Array, int, int], None] = intrinsic(_define_copy_items)
clear_items: Callable[[Array, int], None] = intrinsic(_define_clear_items)
