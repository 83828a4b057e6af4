"""Missing value markers: the strings, such as "NA", that stand for a missing value."""

from collections.abc import Collection
from functools import lru_cache

import polars as pl

# These are missing in every column.
UNAMBIGUOUS_MARKERS = (
    *("N/A", "n/a", "#N/A", "#NA", "<NA>"),
    *("NaN", "nan", "NAN", "NaT"),
    *("NULL", "null", "\\N", "?", "？"),
)
# These are often categories, as beside "Severe", "有" and "+".
CATEGORY_LIKE_MARKERS = ("None", "none", "无", "-", "--", "–", "—")
# These are missing among numbers and dates, but may be categories in a text column.
_AMBIGUOUS_MARKERS = ("NA", "na", ".", "missing", "缺失", *CATEGORY_LIKE_MARKERS)
DEFAULT_MARKERS = UNAMBIGUOUS_MARKERS + _AMBIGUOUS_MARKERS


def find_default_markers(cells: pl.Series) -> frozenset[str]:
    """Return those of `DEFAULT_MARKERS` that occur in the strings `cells`."""
    return frozenset(cells.filter(cells.is_in(DEFAULT_MARKERS)).unique())


def replace_markers(cells: pl.Series, markers: Collection[str]) -> pl.Series:
    """Return `cells` with null in place of `markers`. In a numeric column, a marker such as "-999" matches by value."""
    if cells.dtype == pl.String and markers:
        is_marker = cells.is_in(list(markers))
    elif cells.dtype.is_numeric() and parse_numeric_markers(frozenset(markers)):
        is_marker = cells.cast(pl.Float64).is_in(parse_numeric_markers(frozenset(markers)))
    else:
        return cells
    if not is_marker.any():
        return cells
    return cells.set(is_marker.fill_null(False), None)


@lru_cache(maxsize=64)
def parse_numeric_markers(markers: frozenset[str]) -> list[float]:
    """Return the values of those `markers` that are numbers."""
    numbers = pl.Series(list(markers), dtype=pl.String).cast(pl.Float64, strict=False)
    return numbers.drop_nulls().drop_nans().to_list()
