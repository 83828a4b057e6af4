"""Selecting which strings stand for a missing value in each column of a file."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import polars as pl

from triarbor.data.text.markers import CATEGORY_LIKE_MARKERS, DEFAULT_MARKERS, UNAMBIGUOUS_MARKERS
from triarbor.errors import Message, Option
from triarbor.file_io.raw_table import ReadOptions

# Keeping these as categories needs no notice, unless another column has them as missing.
_MARKERS_KEPT_SILENTLY = frozenset({"none", "无"})
_MAX_MISSING_FRACTION = 0.2  # a category-like marker that fills more of a text column is a category
_OVERRIDE_ADVICE = Message("Pass ", Option("missing_values"), " to override that.")


class MarkerSelection(NamedTuple):
    """The result of `select_markers`."""

    markers_by_name: dict[str, frozenset[str]]  # for each column
    notices: list[Message]


def get_possible_markers(name: str, has_values: bool, options: ReadOptions) -> Collection[str]:
    """Return the markers that may apply to a column. Those of the user for one text column replace all others."""
    file_markers = DEFAULT_MARKERS if options.missing_values is None else options.missing_values
    if name not in options.column_missing_values:
        return file_markers
    return [*options.column_missing_values[name], *(file_markers if has_values else ())]


def select_markers(
    cells_by_name: dict[str, pl.Series],
    observed_by_name: dict[str, frozenset[str]],
    value_names: set[str],
    declared_names: Collection[str],
    categories_by_name: Mapping[str, Collection[str]],
    options: ReadOptions,
) -> MarkerSelection:
    """Select each column's missing value markers: those of the user, or some of `DEFAULT_MARKERS`.

    An ambiguous marker such as "NA" is missing in the columns of numbers or dates, which `value_names` lists. In a text
    column it is a category, unless it also occurs in one of those columns. No default applies to the columns in
    `declared_names`, whose categories the file lists, or to the labels in `categories_by_name`.
    """
    markers_by_name = _infer_markers(cells_by_name, value_names, observed_by_name)
    for name in cells_by_name:
        if options.missing_values is not None or name in options.column_missing_values:
            markers_by_name[name] = frozenset(get_possible_markers(name, name in value_names, options))
        elif name in declared_names:
            markers_by_name[name] = frozenset()
        else:
            markers_by_name[name] = markers_by_name[name].difference(categories_by_name.get(name, ()))
    observed_by_name = {
        name: markers for name, markers in observed_by_name.items() if name not in options.column_missing_values
    }

    applied_markers: set[str] = set()
    for name, observed_markers in observed_by_name.items():
        applied_markers |= observed_markers & markers_by_name[name]
    notices = []
    if options.missing_values is None and applied_markers:
        notices.append(Message(f"Read {format_sorted(applied_markers)} as missing. ", _OVERRIDE_ADVICE))
    silent_markers = _MARKERS_KEPT_SILENTLY - applied_markers
    for name, observed_markers in observed_by_name.items():
        kept_markers = observed_markers - markers_by_name[name] - silent_markers
        if kept_markers and name not in declared_names:
            notice = f"Kept {format_sorted(kept_markers)} as text in {name!r}, not as missing. "
            notices.append(Message(notice, _OVERRIDE_ADVICE))
    return MarkerSelection(markers_by_name, notices)


def format_sorted(strings: Iterable[str]) -> str:
    """Return `strings` sorted, quoted and separated by commas."""
    return ", ".join(map(repr, sorted(strings)))


def _infer_markers(
    cells_by_name: dict[str, pl.Series], value_names: set[str], observed_by_name: dict[str, frozenset[str]]
) -> dict[str, frozenset[str]]:
    """Return each column's markers. `observed_by_name` has the `DEFAULT_MARKERS` that occur in each string column."""
    value_markers = {marker for name in value_names & observed_by_name.keys() for marker in observed_by_name[name]}
    file_markers = frozenset({*UNAMBIGUOUS_MARKERS, *value_markers})
    markers_by_name = dict.fromkeys(cells_by_name, file_markers)
    for name in observed_by_name.keys() - value_names:
        observed_markers = observed_by_name[name]
        candidates = observed_markers.intersection(value_markers, CATEGORY_LIKE_MARKERS)
        categories = {marker for marker in candidates if _is_category(cells_by_name[name], marker, observed_markers)}
        markers_by_name[name] = file_markers - categories
    return markers_by_name


def _is_category(cells: pl.Series, marker: str, observed_markers: frozenset[str]) -> bool:
    """Return True if `marker` is frequent in `cells`, or if `cells` has at most one value that is not a marker."""
    other_category_count = cells.drop_nulls().n_unique() - len(observed_markers)
    return other_category_count < 2 or (cells == marker).sum() > _MAX_MISSING_FRACTION * len(cells)
