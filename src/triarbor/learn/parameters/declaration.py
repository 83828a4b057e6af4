"""Declaring a parameter with its default, constraint, help and parser, and validating its value."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields
from difflib import get_close_matches
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal, dataclass_transform, get_args, get_origin

import numpy as np

from triarbor.errors import InputError

_MAX_COUNT = 1 << 40  # above any number of samples, and far from overflowing an int64
# The built-in types come first, because a check against an abstract class is slow.
_INTEGER_TYPES = (int, Integral)
_REAL_TYPES = (float, int, Real)
_CONSTANT_BY_TEXT = {"None": None, "True": True, "true": True, "False": False, "false": False}


@dataclass(frozen=True)
class Constraint:
    """The valid values of a parameter. `first | second` accepts the values of either."""

    description: str  # completes "<name> must be ..."
    accepts: Callable[[Any], bool]
    options: tuple[str, ...] = ()  # the accepted strings, from which a correction is suggested

    def __or__(self, other: "Constraint") -> "Constraint":
        return Constraint(
            description=f"{self.description} or {other.description}",
            accepts=lambda value: self.accepts(value) or other.accepts(value),
            options=self.options + other.options,
        )


def is_count(value: object) -> bool:
    """Return whether `value` is an integer. A size limit that is not an integer is a fraction."""
    return isinstance(value, _INTEGER_TYPES) and not isinstance(value, bool)


def _is_real(value: object) -> bool:
    return isinstance(value, _REAL_TYPES) and not isinstance(value, bool)


def integer_interval(min_value: int, max_value: float = math.inf) -> Constraint:
    """Return the constraint for an integer in the closed interval."""
    return Constraint(
        f"an integer {_describe_interval(min_value, max_value)}",
        lambda value: is_count(value) and min_value <= value <= max_value,
    )


def real_interval(min_value: float, max_value: float = math.inf) -> Constraint:
    """Return the constraint for an integer or a float in the closed interval."""
    return Constraint(
        f"a number {_describe_interval(min_value, max_value)}",
        lambda value: _is_real(value) and min_value <= value <= max_value,
    )


def _describe_interval(min_value: float, max_value: float) -> str:
    if max_value == math.inf:
        return f">= {min_value}"
    return f"in [{min_value}, {max_value}]"


def string_options(*options: str) -> Constraint:
    """Return the constraint for one of `options`."""
    description = " or ".join(map(repr, options))
    return Constraint(description, lambda value: isinstance(value, str) and value in options, options)


def literal_options(annotation: object) -> Constraint:
    """Return the constraint for the strings in `annotation`, which is a `Literal` or a union that contains one."""
    members = (annotation, *get_args(annotation))
    (literal,) = (member for member in members if get_origin(member) is Literal)
    return string_options(*get_args(literal))


def make_collection_constraint(description: str) -> Constraint:
    """Return the constraint for any iterable except a string. Its items are validated against the data, in `fit`."""
    return Constraint(description, lambda value: isinstance(value, Iterable) and not isinstance(value, str))


NONE = Constraint("None", lambda value: value is None)
BOOLEAN = Constraint("True or False", lambda value: isinstance(value, bool | np.bool_))
FRACTION = Constraint("a float in (0, 1)", lambda value: _is_real(value) and 0 < value < 1)
FRACTION_UP_TO_ONE = Constraint(
    "a float in (0, 1]", lambda value: _is_real(value) and not is_count(value) and 0 < value <= 1
)
WEIGHT_BY_CLASS = Constraint("a dict of weights by class label", lambda value: isinstance(value, Mapping))


def parse_scalar(text: str) -> Any:
    """Parse a command-line value as an int, a float, a bool or None. Any other text is returned unchanged."""
    for number_type in (int, float):
        try:
            return number_type(text)
        except ValueError:
            continue
    return _CONSTANT_BY_TEXT.get(text, text)


def parse_by_class(text: str) -> Any:
    """Parse `CLASS=NUMBER,...` as a dict, `NUMBER,...` as a list in class order, and any other text as a scalar."""
    if "=" in text:
        value_by_label = {}
        for item in text.split(","):
            label, _, value = item.rpartition("=")
            value_by_label[label.strip()] = parse_scalar(value)
        return value_by_label
    if "," in text:
        return [parse_scalar(item) for item in text.split(",")]
    return parse_scalar(text)


def parse_loss(text: str) -> Any:
    """Parse `TRUE:PREDICTED=NUMBER,...` as a dict of costs by pair of labels. Any other text is returned unchanged."""
    cost_by_pair = parse_by_class(text)
    if not isinstance(cost_by_pair, dict):
        return text
    return {tuple(pair.split(":")): cost for pair, cost in cost_by_pair.items()}


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
def params_class(cls: type) -> Any:
    """Make `cls` a keyword-only dataclass. The order of its fields is the order of the keys in a model file."""
    # The estimators inherit from these classes, and keep scikit-learn's equality and repr.
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


def declare_parameter(
    default: Any,
    constraint: Constraint,
    help: str,
    parser: Callable[[str], Any] | None = parse_scalar,
    flag_name: str = "",
) -> Any:
    """Return a field of a `params_class`.

    `help` is shown both in the estimator's docstring and by --help. `parser` converts the value of the command-line
    flag, and None means that there is no flag. `flag_name` is needed only if it differs from the field's name.
    """
    metadata = {"constraint": constraint, "help": help, "parser": parser, "flag_name": flag_name}
    return field(default=default, metadata=metadata)


@cache
def _get_fields(params_type: type) -> tuple[Field[Any], ...]:
    return fields(params_type)


def get_parameter_values(params: Any) -> dict[str, Any]:
    """Return the value of each declared parameter, by name."""
    return {parameter.name: getattr(params, parameter.name) for parameter in _get_fields(params.__class__)}


def check_parameters(params: Any, format_flag: Callable[[str], str] | None = None) -> None:
    """Raise InputError unless every parameter is valid. With `format_flag`, the message names the parameter's flag."""
    for parameter in _get_fields(params.__class__):
        value = getattr(params, parameter.name)
        if value is parameter.default:
            continue
        display_name = parameter.name
        if format_flag:
            display_name = format_flag(parameter.metadata["flag_name"] or parameter.name)
        check_parameter(display_name, value, parameter.metadata["constraint"])


def check_parameter(name: str, value: Any, constraint: Constraint) -> None:
    """Raise InputError unless `constraint` accepts `value`. For a mistyped option, the message suggests the closest."""
    if constraint.accepts(value):
        return
    message = f"{name} must be {constraint.description}, not {value!r}."
    if isinstance(value, str | None):  # None is a common mistake for the option "none"
        message += format_suggestion(str(value), constraint.options)
    raise InputError(message)


def format_suggestion(text: str, candidates: Iterable[str]) -> str:
    """Return the sentence " Did you mean ...?" for the candidate closest to `text`, or "" if none is close."""
    matches = get_close_matches(text.lower(), candidates, n=1)
    if not matches:
        return ""
    return f" Did you mean {matches[0]!r}?"


def to_count(limit: float, total: float) -> int:
    """Return the size limit `limit`, which is either a count or a fraction of `total`, as a count."""
    if is_count(limit):
        return int(min(limit, _MAX_COUNT))
    return math.ceil(limit * total)


def resolve_max_features(max_features: str | float | None, feature_count: int) -> int | None:
    """Return how many features each node samples, or None if it uses all of them."""
    if max_features is None:
        return None
    if isinstance(max_features, str):
        sampled_count = int(math.sqrt(feature_count) if max_features == "sqrt" else math.log2(feature_count))
    elif isinstance(max_features, Integral):
        sampled_count = int(max_features)
    else:
        sampled_count = int(max_features * feature_count)
    sampled_count = max(sampled_count, 1)
    return sampled_count if sampled_count < feature_count else None
