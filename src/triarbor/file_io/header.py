"""Finding the header of a text file or a sheet: below a title, in the lower of two rows, or not at all."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from triarbor.errors import InputError, Message, Option
from triarbor.file_io.header_evidence import VALUE_PATTERN, compare_with_rows, looks_like_names
from triarbor.file_io.raw_table import LineUnit, ReadOptions, Record, normalize_name

_GENERATED_NAME_PATTERN = re.compile(r"column_\d+")
_PLACEHOLDER_PATTERN = re.compile(r"([A-Za-z]{1,3}|Column ?|Unnamed: )\d+")  # such as "X1"
_UNIT_PATTERN = re.compile(r"[(\[（].*|%|[kmcµ]?[glms]|h|min|°?[CF]|kW|years?|days?|USD|EUR|万?元|岁")


class Header(NamedTuple):
    """The result of `find_header`."""

    names: list[str]  # as the file has them, or generated
    record_index: int  # in the sample: that of the header or, if there is none, of the first row
    is_present: bool
    notices: list[Message]


def find_header(sample: list[Record], line_unit: LineUnit, options: ReadOptions) -> Header:
    """Find the header in `sample`, the first non-blank records."""
    if not sample:
        raise InputError("The file is empty.")
    rows = [[normalize_name(cell) for cell in cells] for _, cells in sample]
    index = _skip_title(rows)
    rows_below = rows[index + 1 :]
    is_certain = options.header if options.header is not None else _has_evident_names(rows[index], rows_below, options)
    notices = []
    if not is_certain:
        if options.header is False or _expects_no_header(rows[index], options):
            return _make_generated_header(sample, rows, index, line_unit, options)
        evidence = compare_with_rows(rows[index], [row for row in rows_below if row != rows[index]])
        if not looks_like_names(rows[index], evidence, rows_below):
            return _make_generated_header(sample, rows, index, line_unit, options)
        if evidence.values:
            description = f"Took {line_unit} {sample[index][0]} as the header, although it has values. Pass "
            notices.append(Message(description, Option("header", False), " if it is data."))

    names = sample[index][1]
    combined_names = _combine_header_rows(rows[index], rows_below, options)
    if combined_names:
        index += 1
        names = combined_names
        notices.append(Message(f"The file has two header rows. Took the lower one, {line_unit} {sample[index][0]}."))
    elif index > 0:
        notices.append(Message(f"Took {line_unit} {sample[index][0]} as the header, and the text above it as a title."))
    return Header(
        names if options.names is None else _get_user_names(options.names, rows[index:]), index, True, notices
    )


def _skip_title(rows: list[list[str]]) -> int:
    """Return the index of the first row that is wide enough to be a header."""
    nonblank_counts = [sum(map(bool, row)) for row in rows]
    max_count = max(nonblank_counts)
    modal_length = Counter(map(len, rows)).most_common(1)[0][0]
    # A title fills one or two cells. A header may leave one blank, as above a column of row names.
    return next(
        index
        for index, (row, count) in enumerate(zip(rows, nonblank_counts, strict=True))
        if count == max_count or (count > max_count / 2 and len(row) >= modal_length - 1)
    )


def _has_evident_names(row: list[str], rows_below: list[list[str]], options: ReadOptions) -> bool:
    """Return whether `row` has names that are expected, or words above values."""
    rows_below = [other for other in rows_below if other != row]  # files that were concatenated repeat the header
    expected_names = set(options.expected_names)
    found_names = expected_names.intersection(row)
    if row == list(options.names or ()) or (len(found_names) > 1 and found_names == expected_names):
        return True
    data_cells = {cell for other in rows_below for cell in other}
    if any(not VALUE_PATTERN.fullmatch(name) for name in found_names - data_cells):
        return True
    return compare_with_rows(row, rows_below).has_names_above_values


def _expects_no_header(row: list[str], options: ReadOptions) -> bool:
    expects_generated_names = any(map(_GENERATED_NAME_PATTERN.fullmatch, options.expected_names))
    return options.names is not None or expects_generated_names or len(row) in map(len, options.names_without_header)


def _combine_header_rows(upper_row: list[str], rows_below: list[list[str]], options: ReadOptions) -> list[str] | None:
    """Return the names if the first of `rows_below` has better ones than `upper_row`. A row of units does not.

    A name that the lower row lacks comes from the upper one, and a repeated name gets its group as a prefix.
    """
    if len(rows_below) < 2 or len(rows_below[0]) != len(upper_row):
        return None
    lower_row, *data_rows = rows_below
    evidence = compare_with_rows(lower_row, data_rows)
    if not evidence.word_count or evidence.values or evidence.recurring_count:
        return None
    groups = list(upper_row)
    for index in range(1, len(groups)):
        groups[index] = groups[index] or groups[index - 1]
    count_by_name = Counter(lower_row)
    names = [
        lower if lower and count_by_name[lower] == 1 else f"{group if lower else upper} {lower}".strip()
        for upper, group, lower in zip(upper_row, groups, lower_row, strict=True)
    ]

    expected_names = set(options.expected_names)
    is_expected_above = expected_names <= set(upper_row)
    if is_expected_above != (expected_names <= set(names)):
        return None if is_expected_above else names
    lower_cells = list(filter(None, lower_row))
    if 2 * sum(_UNIT_PATTERN.fullmatch(cell) is not None for cell in lower_cells) > len(lower_cells):
        return None
    placeholder_count = sum(_PLACEHOLDER_PATTERN.fullmatch(cell) is not None for cell in upper_row)
    has_placeholders = 2 * placeholder_count > len(upper_row) and all(lower_row)
    has_groups = len(set(groups)) < len(groups) or (all(lower_row) and not upper_row[0]) or upper_row == lower_row
    is_complete = len(set(names) - {""}) == len(names)
    return names if evidence.word_count > 1 and is_complete and (has_placeholders or has_groups) else None


def _make_generated_header(
    sample: list[Record], rows: list[list[str]], widest_index: int, line_unit: LineUnit, options: ReadOptions
) -> Header:
    """Return the header of a file that has none. Rows above `widest_index` are data, unless they are one word."""
    index = 0
    while index < widest_index and not any(rows[index][1:]) and not VALUE_PATTERN.fullmatch(rows[index][0]):
        index += 1
    notices = [Message(f"Took the text above {line_unit} {sample[index][0]} as a title.")] if index else []
    if options.names is not None:
        return Header(_get_user_names(options.names, rows[index:]), index, False, notices)

    width = _count_columns(rows[index:])
    known_names = next((list(names) for names in options.names_without_header if len(names) == width), None)
    names = known_names or [f"column_{number}" for number in range(1, width + 1)]
    if options.header is None and not known_names:
        description = f"The file seems to have no header, so its columns are named column_1 to column_{width}. Pass "
        notices.append(Message(description, Option("header", True), " or ", Option("names"), " to override that."))
    return Header(names, index, False, notices)


def _count_columns(rows: list[list[str]]) -> int:
    """Return the usual length of `rows`, without the blank cell that a trailing separator adds to each."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    while width > 1 and not any(len(row) >= width and row[width - 1] for row in rows):
        width -= 1
    return width


def _get_user_names(names: Sequence[str], rows: list[list[str]]) -> list[str]:
    width = _count_columns(rows)
    if not width <= len(names) <= max(map(len, rows)):
        raise InputError(Option("names"), f" lists {len(names):,} names, but the file has {width:,} columns.")
    return list(names)
