"""Structs: mutable records that Python and compiled code share by address.

Passing one costs the same whatever it holds, and its type never varies, so a function that takes structs is compiled
once. The annotation of a field determines its layout:

| Annotation | Field |
| --- | --- |
| `int`, `float`, `bool` | A scalar, initially 0 |
| `Annotated[Array, View(dtype)]` | A buffer over a NumPy array, or over part of another buffer |
| `Annotated[Array, Owned(dtype)]` | A buffer that compiled code enlarges with `grow_buffer`, freed with the struct |
| A `Struct` class, or a `list` of one | Other structs. `Struct` or `Any` accepts any class |
| `Callable[[...], ...]` | A `Subroutine` |
| `Callback` | A Python function without arguments, for `call_python` |

A store to any buffer may change a field, for all that the compiler knows. So a hot loop reads fields into locals first.
"""

import ctypes
import typing
from collections import abc
from typing import Annotated, Any, ClassVar, NamedTuple

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox

from triarbor.engine.compiler.buffers import BufferType
from triarbor.utils.arrays import Array


class View(NamedTuple):
    dtype: Any


class Owned(NamedTuple):
    dtype: Any


BoolView = Annotated[Array, View(np.bool_)]
UInt8View = Annotated[Array, View(np.uint8)]
UInt16View = Annotated[Array, View(np.uint16)]
Int32View = Annotated[Array, View(np.int32)]
Int64View = Annotated[Array, View(np.int64)]
Float64View = Annotated[Array, View(np.float64)]
UInt8Buffer = Annotated[Array, Owned(np.uint8)]
Int32Buffer = Annotated[Array, Owned(np.int32)]
Int64Buffer = Annotated[Array, Owned(np.int64)]
Float64Buffer = Annotated[Array, Owned(np.float64)]
Callback = Annotated[Any, "callback"]

_SCALAR_TYPES = {int: types.int64, float: types.float64, bool: types.boolean}
_SCALAR_CTYPES = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}

# An array's data pointer follows its object header. Reading it there is ten times as quick as `array.ctypes.data`.
_ARRAY_DATA_OFFSET = object.__basicsize__
_read_word = ctypes.c_size_t.from_address

_free_memory = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))


class StructType(types.Type):
    """The Numba type of the address of a `struct_class` instance."""

    def __init__(self, struct_class: type["Struct"]) -> None:
        self.struct_class = struct_class
        super().__init__(f"Struct({struct_class.__module__}.{struct_class.__qualname__})")


class SubroutineType(types.Callable):
    """The Numba type of a `Subroutine`. In `signature`, every struct has the type of the base class."""

    def __init__(self, signature: Any) -> None:
        self.signature = signature
        super().__init__(f"Subroutine({signature})")

    def get_call_type(self, context: Any, argument_types: tuple[Any, ...], _keyword_types: Any) -> Any:
        parameter_types = [
            actual if isinstance(actual, StructType) and isinstance(declared, StructType) else declared
            for declared, actual in zip(self.signature.args, argument_types, strict=True)
        ]
        return self.signature.return_type(*parameter_types)

    def get_call_signatures(self) -> Any:
        return [self.signature], False

    def get_impl_key(self, signature: Any) -> Any:
        return self


register_model(StructType)(models.OpaqueModel)
register_model(SubroutineType)(models.OpaqueModel)


def get_numba_type(annotation: Any) -> Any:
    """Return the Numba type of a field or parameter. `Any` or an annotation in quotes stands for any struct."""
    if annotation in _SCALAR_TYPES:
        return _SCALAR_TYPES[annotation]
    if annotation is None or annotation is type(None):
        return types.none
    if annotation is Any or isinstance(annotation, str | typing.ForwardRef):
        return StructType(Struct)
    if annotation == Callback:
        return types.voidptr
    origin = typing.get_origin(annotation)
    if origin is Annotated:
        specification = annotation.__metadata__[0]
        if isinstance(specification, np.dtype):
            return numba.from_dtype(specification)
        return BufferType(numba.from_dtype(np.dtype(specification.dtype)))
    if origin is list:
        return BufferType(get_numba_type(typing.get_args(annotation)[0]))
    if origin is abc.Callable:
        parameters, result = typing.get_args(annotation)
        return make_subroutine_type(get_numba_type(result), [get_numba_type(parameter) for parameter in parameters])
    return StructType(annotation)


def make_subroutine_type(return_type: Any, parameter_types: list[Any]) -> SubroutineType:
    erased_types = [
        StructType(Struct) if isinstance(parameter_type, StructType) else parameter_type
        for parameter_type in parameter_types
    ]
    return SubroutineType(return_type(*erased_types))


class Struct(ctypes.Structure):
    """The base of struct classes, each of which needs the decorator `define_struct`. Keywords initialize fields."""

    _field_layouts: ClassVar[dict[str, tuple[int, Any]]] = {}  # (byte offset, Numba type) by name
    _owned_address_names: ClassVar[tuple[str, ...]] = ()

    @property
    def address(self) -> int:
        return ctypes.addressof(self)

    def __del__(self, free_memory: Any = _free_memory) -> None:  # globals may be gone when the interpreter exits
        for name in self._owned_address_names:
            address = getattr(self, name)
            if address:
                free_memory(address)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle a struct that has only scalars, views that Python assigned, and other such structs."""
        return _rebuild_struct, (type(self), {name: getattr(self, name) for name in self._field_layouts})


def _rebuild_struct(struct_class: type[Struct], values: dict[str, Any]) -> Struct:
    return struct_class(**{name: value for name, value in values.items() if value is not None})


class _ReferenceField:
    """The Python side of a field that points to an object, which the struct's `__dict__` keeps alive."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.address_name = f"_{name}_address"
        self.length_name = f"_{name}_length"

    def __get__(self, struct: Any, _owner: type) -> Any:
        return self if struct is None else struct.__dict__.get(self.name)

    def __set__(self, struct: Struct, value: Any) -> None:
        struct.__dict__[self.name] = value
        setattr(struct, self.address_name, value.address)


class _CallbackField(_ReferenceField):
    def __set__(self, struct: Struct, value: Any) -> None:
        struct.__dict__[self.name] = value
        setattr(struct, self.address_name, id(value))


class _StructListField(_ReferenceField):
    def __set__(self, struct: Struct, value: list[Struct]) -> None:
        addresses = (ctypes.c_void_p * len(value))(*map(ctypes.addressof, value))
        struct.__dict__[self.name] = value
        struct.__dict__[f"{self.name}_addresses"] = addresses
        setattr(struct, self.address_name, ctypes.addressof(addresses))
        setattr(struct, self.length_name, len(value))


class _ViewField(_ReferenceField):
    def __init__(self, name: str, dtype: Any) -> None:
        super().__init__(name)
        self.dtype = np.dtype(dtype)

    def __set__(self, struct: Struct, value: Array) -> None:
        if value.dtype != self.dtype or not value.flags.c_contiguous:
            raise TypeError(f"{self.name} must be a contiguous array of {self.dtype}, but has dtype {value.dtype}.")
        struct.__dict__[self.name] = value
        setattr(struct, self.address_name, _read_word(id(value) + _ARRAY_DATA_OFFSET).value)
        setattr(struct, self.length_name, value.size)


class _OwnedMemory:
    """Exposes an owned buffer to NumPy, and keeps its struct alive."""

    def __init__(self, struct: Struct, address: int, byte_count: int) -> None:
        self._struct = struct
        self.__array_interface__ = {"version": 3, "data": (address, False), "shape": (byte_count,), "typestr": "|u1"}


class _OwnedField(_ViewField):
    """Reading gives an array over the whole capacity, which is valid until compiled code enlarges the buffer."""

    def __get__(self, struct: Any, _owner: type) -> Any:
        if struct is None:
            return self
        byte_count = getattr(struct, self.length_name) * self.dtype.itemsize
        if not byte_count:
            return np.empty(0, self.dtype)
        return np.asarray(_OwnedMemory(struct, getattr(struct, self.address_name), byte_count)).view(self.dtype)

    def __set__(self, struct: Struct, value: Array) -> None:
        raise AttributeError(f"Only compiled code can assign the owned buffer {self.name}.")


def _make_descriptor(name: str, annotation: Any) -> _ReferenceField:
    if annotation == Callback:
        return _CallbackField(name)
    origin = typing.get_origin(annotation)
    if origin is list:
        return _StructListField(name)
    if origin is not Annotated:
        return _ReferenceField(name)
    specification = annotation.__metadata__[0]
    return (_OwnedField if isinstance(specification, Owned) else _ViewField)(name, specification.dtype)


StructClass = typing.TypeVar("StructClass", bound=type[Struct])


def define_struct(cls: StructClass) -> StructClass:
    """Lay out the annotated fields of `cls`, and make them accessible from Python and from compiled code."""
    ctypes_fields: list[tuple[str, Any]] = []
    layouts = {}
    owned_address_names = []
    for name, annotation in cls.__annotations__.items():
        field_type = get_numba_type(annotation)
        if annotation in _SCALAR_CTYPES:
            ctypes_fields.append((name, _SCALAR_CTYPES[annotation]))
            layouts[name] = (name, field_type)
            continue
        descriptor = _make_descriptor(name, annotation)
        setattr(cls, name, descriptor)
        ctypes_fields.append((descriptor.address_name, ctypes.c_size_t))
        layouts[name] = (descriptor.address_name, field_type)
        if isinstance(field_type, BufferType):
            ctypes_fields.append((descriptor.length_name, ctypes.c_int64))
        if isinstance(descriptor, _OwnedField):
            owned_address_names.append(descriptor.address_name)

    cls._fields_ = ctypes_fields
    cls._field_layouts = {
        name: (getattr(cls, ctypes_name).offset, field_type) for name, (ctypes_name, field_type) in layouts.items()
    }
    cls._owned_address_names = tuple(owned_address_names)
    return cls


@infer_getattr
class _FieldTemplate(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct_type: StructType, name: str) -> Any:
        _, field_type = struct_type.struct_class._field_layouts.get(name, (None, None))
        return field_type


def get_field_address(context: Any, builder: Any, struct_type: StructType, struct: Any, name: str) -> tuple[Any, Any]:
    """Generate the address of a field, and return it with the field's type."""
    offset, field_type = struct_type.struct_class._field_layouts[name]
    address = builder.gep(struct, [cgutils.intp_t(offset)], inbounds=True)
    return builder.bitcast(address, context.get_data_type(field_type).as_pointer()), field_type


@lower_getattr_generic(StructType)
def _load_field(context: Any, builder: Any, struct_type: StructType, struct: Any, name: str) -> Any:
    address, field_type = get_field_address(context, builder, struct_type, struct, name)
    return context.unpack_value(builder, field_type, address)


@lower_setattr_generic(StructType)
def _store_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    struct_type, value_type = signature.args
    address, field_type = get_field_address(context, builder, struct_type, arguments[0], name)
    context.pack_value(builder, field_type, context.cast(builder, arguments[1], value_type, field_type), address)


@unbox(StructType)
@unbox(SubroutineType)
def _unbox_address(_type: Any, instance: Any, unboxer: Any) -> Any:
    address = unboxer.pyapi.object_getattr_string(instance, "address")
    with cgutils.if_unlikely(unboxer.builder, cgutils.is_null(unboxer.builder, address)):
        unboxer.builder.ret(unboxer.pyapi.get_null_object())
    pointer = unboxer.pyapi.long_as_voidptr(address)
    unboxer.pyapi.decref(address)
    return NativeValue(pointer)
