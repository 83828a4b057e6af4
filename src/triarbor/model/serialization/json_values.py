"""Conversion of parameters and class labels to and from JSON values.

A value of a type that JSON lacks is written as an object with one key, the type tag, such as {"tuple": [1, 2]}.
"""

import datetime as dt
import math
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from triarbor.errors import InputError

_DECODER_BY_TAG: dict[str, Callable[[Any], Any]] = {
    "tuple": lambda items: tuple(from_json_value(items)),
    "array": lambda items: np.array(from_json_value(items)),
    "dict": lambda pairs: dict(from_json_value(pairs)),
    "float": float,
    "decimal": Decimal,
    "date": dt.date.fromisoformat,
    "datetime": dt.datetime.fromisoformat,
}


def to_json_value(value: Any) -> Any:
    """Return `value` as JSON types. An iterable other than a mapping, a tuple or an array becomes a list."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Decimal):
        return {"decimal": str(value)}
    if isinstance(value, dt.datetime):  # a subclass of date
        return {"datetime": value.isoformat()}
    if isinstance(value, dt.date):
        return {"date": value.isoformat()}
    if isinstance(value, Mapping):
        return {"dict": [[to_json_value(key), to_json_value(item)] for key, item in value.items()]}
    if isinstance(value, np.ndarray):
        return {"array": [to_json_value(item) for item in value.tolist()]}
    if isinstance(value, tuple):
        return {"tuple": [to_json_value(item) for item in value]}
    if isinstance(value, Iterable):
        return [to_json_value(item) for item in value]
    raise InputError(f"Cannot save {value!r} in a model file: its type is not supported.")


def from_json_value(value: Any) -> Any:
    """Invert `to_json_value`."""
    if isinstance(value, list):
        return [from_json_value(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    return _DECODER_BY_TAG[tag](content)
