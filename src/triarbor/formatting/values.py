"""Formatting of numbers, labels and split conditions."""

import math
import unicodedata
from bisect import bisect_left
from functools import lru_cache

import numpy as np

from triarbor.model.base import Model
from triarbor.model.ensemble import Ensemble
from triarbor.model.float_widths import PRINTED_ULPS, floor_to_float32
from triarbor.model.schema import INFREQUENT_LABEL, Column, to_datetime
from triarbor.model.traversal import CategorySet, Condition, Interval, Missing
from triarbor.model.tree_model import TreeModel

FLOAT64_MAX_DIGITS = 17  # this many significant digits identify any float64

_SAFE_FLOAT32_MAGNITUDE = 1e38  # below this, conversion to float32 cannot overflow
_MAX_FULL_THRESHOLD_LENGTH = 14  # in characters; a threshold between two measured values is not longer
_MIN_ABBREVIATED_DIGITS = 6
_MIN_FIXED_POINT_COUNT = 0.1
_MAX_FIXED_POINT_COUNT = 1e15
_MIN_FIXED_POINT_STATISTIC = 0.001
_MAX_FIXED_POINT_STATISTIC = 1e6
_MAX_ROUNDING_ERROR = 1e-12  # a statistic of smaller magnitude prints as zero
_ROUNDING_OFFSET = 1e-15  # so that rounding error neither prints as -0.000 nor rounds a half down
_ALLOWED_SPACES = "\u00a0\u3000"  # the no-break space and the ideographic space, which isprintable() rejects
_LIST_SEPARATOR = ", "
_MAX_UNSHORTENED_CATEGORIES = 20
_SHORTENED_LIST_WIDTH = 100


def escape_text(label: object) -> str:
    """Return `str(label)` with non-printable characters escaped, so that user data cannot control a terminal."""
    text = str(label)
    if text.isprintable():
        return text
    return "".join(map(_escape_character, text))


def _escape_character(character: str) -> str:
    if character.isprintable() or character in _ALLOWED_SPACES:
        return character
    return ascii(character)[1:-1]  # without the quotes


def get_display_width(text: str) -> int:
    """Return the number of terminal cells that `text` occupies."""
    if text.isascii():
        return len(text)
    return sum(map(_get_character_width, text))


def _get_character_width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    is_wide = unicodedata.east_asian_width(character) in ("W", "F")
    return 2 if is_wide else 1


def truncate_text(text: str, max_width: int) -> str:
    """Shorten `text` to about `max_width` terminal cells.

    The middle is removed, because names with a common prefix tend to differ at the end.
    """
    width = get_display_width(text)
    if width <= max_width:
        return text
    side_length = (max_width - 1) * len(text) // (2 * width)
    return f"{text[:side_length]}…{text[-side_length:]}"


def truncate_list(items: list[str], max_width: int) -> str:
    """Join the leading `items` that fit in `max_width` terminal cells, and append the number of omitted items.

    The first item is always included, and is truncated to `2 * max_width`.
    """
    included_count = 0
    width = -len(_LIST_SEPARATOR)
    for item in items:
        width += len(_LIST_SEPARATOR) + get_display_width(item)
        if width > max_width:
            break
        included_count += 1
    included_count = max(included_count, 1)
    text = _LIST_SEPARATOR.join(truncate_text(item, 2 * max_width) for item in items[:included_count])
    if included_count < len(items):
        text += f" + {len(items) - included_count:,} more"
    return text


def format_decimal(value: float, digits: int) -> str:
    """Return `value` rounded to `digits` significant digits, without trailing zeros."""
    rounded = float(f"{value:.{digits}g}") + 0.0  # adding 0.0 converts -0.0 to 0.0
    return repr(rounded).removesuffix(".0")


def format_count(count: float) -> str:
    """Return a row count or a weight to two decimals, or to two significant digits if it is very small or large."""
    if _MIN_FIXED_POINT_COUNT <= count < _MAX_FIXED_POINT_COUNT:
        return f"{count:,.2f}".rstrip("0").rstrip(".")
    return format_decimal(count, digits=2)


def format_statistic(value: float) -> str:
    """Return `value` to three decimals, to three significant digits if it is very small or large, or "-" for NaN."""
    if math.isnan(value):
        return "-"
    magnitude = abs(value)
    if _MIN_FIXED_POINT_STATISTIC <= magnitude < _MAX_FIXED_POINT_STATISTIC or magnitude < _MAX_ROUNDING_ERROR:
        return f"{value + _ROUNDING_OFFSET:.3f}"
    return format_decimal(value, digits=3)


def format_score(score: float, scoring: str = "accuracy") -> str:
    """Return the `score` of the metric named `scoring`, or "-" for NaN."""
    if math.isnan(score):
        return "-"
    if scoring in ("rmse", "mae"):  # in the target's unit, so of any magnitude
        return format_decimal(score, digits=4)
    return f"{score:.3f}"


def format_mean_and_std(mean_and_std: tuple[float, float], scoring: str) -> str:
    """Return "mean ± std" for the metric named `scoring`, or only the mean if the standard deviation is NaN."""
    mean, std = mean_and_std
    if math.isnan(std):
        return format_score(mean, scoring)
    return f"{format_score(mean, scoring)} ± {format_score(std, scoring)}"


def format_quantity(count: int, noun: str, plural: str = "") -> str:
    """Return text such as "1 row" or "1,200 rows". `plural` defaults to `noun` with an "s"."""
    if count == 1:
        return f"{count:,} {noun}"
    plural = plural or f"{noun}s"
    return f"{count:,} {plural}"


def format_threshold(threshold: float, column: Column, abbreviate: bool = False) -> str:
    """Return `threshold` as a category, a date, a time, or the shortest equivalent decimal in the column's precision.

    With `abbreviate`, a long decimal is rounded, and is then no longer exact.
    """
    if column.kind == "ordinal":
        return _format_category(column.decode_value(threshold))
    if column.kind == "time" or column.period:
        return str(column.decode_value(threshold))
    if column.kind == "date":
        return to_datetime(threshold).date().isoformat()
    if column.kind == "datetime":
        return _append_time_zone(to_datetime(threshold).isoformat(" "), column)
    text = _format_shortest_threshold(threshold, column.single_precision)
    if abbreviate and len(text) > _MAX_FULL_THRESHOLD_LENGTH:
        integer_digits = len(f"{abs(threshold):.0f}")
        return format_decimal(threshold, digits=max(_MIN_ABBREVIATED_DIGITS, integer_digits + 2))
    return text


@lru_cache(maxsize=1024)  # a threshold is formatted again for every leaf below it
def _format_shortest_threshold(threshold: float, single_precision: bool) -> str:
    """Return the shortest decimal that equals `threshold` up to rounding error.

    The printed value never exceeds `threshold`, so it satisfies the condition `value <= threshold` itself.
    """
    if single_precision and abs(threshold) < _SAFE_FLOAT32_MAGNITUDE:
        float32_text = str(np.float32(floor_to_float32(threshold)))
        return format_decimal(float(float32_text), FLOAT64_MAX_DIGITS)
    min_printed_value = threshold - PRINTED_ULPS * math.ulp(threshold)

    def has_enough_digits(digits: int) -> bool:
        return min_printed_value <= float(f"{threshold:.{digits}g}") <= threshold

    return format_decimal(threshold, bisect_left(range(FLOAT64_MAX_DIGITS), True, lo=1, key=has_enough_digits))


def format_value(value: float, column: Column) -> str:
    """Return the number, date or category that the encoded `value` represents in `column`."""
    if column.kind != "number":
        return _append_time_zone(escape_text(column.decode_value(value)), column)
    if column.single_precision and abs(value) < _SAFE_FLOAT32_MAGNITUDE and np.float32(value) == np.float64(value):
        return str(np.float32(value))
    return format_decimal(value, FLOAT64_MAX_DIGITS)


def _append_time_zone(text: str, column: Column) -> str:
    return f"{text} UTC" if column.in_utc else text


def format_categories(condition: CategorySet) -> list[str]:
    """Return the text of each category in `condition`, with `INFREQUENT_LABEL` last if it is included."""
    texts = [_format_category(label) for label in condition.labels]
    if condition.includes_infrequent:
        texts.append(INFREQUENT_LABEL)
    return texts


def _format_category(label: object) -> str:
    """Return the escaped `label`, in quotes if it would otherwise be ambiguous in a list of categories."""
    text = escape_text(label)
    is_ambiguous = not text or text != text.strip() or _LIST_SEPARATOR in text or text == INFREQUENT_LABEL
    return f'"{text}"' if is_ambiguous else text


def format_bounds(condition: Interval, abbreviate: bool = False) -> list[str | None]:
    """Return the lower and the upper bound of `condition` as in `format_threshold`, with None for an infinite one."""
    return [
        format_threshold(bound, condition.column, abbreviate) if math.isfinite(bound) else None
        for bound in (condition.lower, condition.upper)
    ]


def format_condition(condition: Condition, all_categories: bool = False) -> str:
    """Return text such as "age <= 30" or "color in {blue, red}". A long list is shortened, unless `all_categories`."""
    name = escape_text(condition.column.name)
    if isinstance(condition, Missing):
        return f"{name} is missing"
    if isinstance(condition, CategorySet):
        labels = format_categories(condition)
        if len(labels) == 1:
            return f"{name} = {labels[0]}"
        if all_categories or len(labels) <= _MAX_UNSHORTENED_CATEGORIES:
            return f"{name} in {{{_LIST_SEPARATOR.join(labels)}}}"
        return f"{name} in {{{truncate_list(labels, _SHORTENED_LIST_WIDTH)}}}"
    lower, upper = format_bounds(condition)
    if lower is None and upper is None:
        return f"{name} is known"
    if lower is None:
        return f"{name} <= {upper}"
    if upper is None:
        return f"{name} > {lower}"
    return f"{lower} < {name} <= {upper}"


def make_infrequent_label(column: Column) -> str:
    """Return a label for the infrequent categories of `column` that differs from all its `categories`."""
    label = INFREQUENT_LABEL
    while label in column.categories:
        label += "_"
    return label


def format_model_size(model: Model) -> str:
    """Return a sentence with the number of trees, rules or leaves in `model`."""
    if isinstance(model, Ensemble):
        mean_leaf_count = np.mean([tree.n_leaves for tree in model.trees])
        return f"{format_quantity(len(model.trees), 'tree')} of {mean_leaf_count:,.1f} leaves on average."
    if not isinstance(model, TreeModel):
        return f"{format_quantity(model.n_leaves - 1, 'rule')} and a default."
    size = format_quantity(model.tree.n_leaves, "leaf", "leaves")
    empty_branch_count = model.n_leaves - model.tree.n_leaves
    if empty_branch_count:
        size += f" (and {format_quantity(empty_branch_count, 'empty branch', 'empty branches')}, not shown)"
    return f"{size}, depth {model.depth}."
