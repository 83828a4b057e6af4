"""Text columns of a table in memory that hold numbers, dates or times. Each distinct label is parsed once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from triarbor.data.columns import CATEGORICAL_FEATURES_OPTION, RawColumn
from triarbor.data.text.markers import DEFAULT_MARKERS, replace_markers
from triarbor.data.text.notations import TYPED_NUMBER_PREFIX
from triarbor.data.text.type_inference import infer_type
from triarbor.data.text.value_parsing import Conventions, ParseSettings, get_value_kind, parse_values
from triarbor.errors import InputError
from triarbor.model.schema import Column, TextNotation, format_label

_PREFERRED_CONVENTIONS = Conventions(decimal_mark=".")  # as in a file that has commas between its cells
_REQUIRED_BY_NOTATION = {
    ".": Conventions(decimal_mark="."),
    ",": Conventions(decimal_mark=","),
    "dmy": Conventions(date_order="dmy"),
    "mdy": Conventions(date_order="mdy"),
}


def parse_labels(name: str, labels: Sequence[str], row_count: int) -> tuple[RawColumn, TextNotation] | None:
    """Return the value of each of a column's distinct `labels`, and their notation, or None if they are categories."""
    cells = _to_cells(name, labels)
    inferred_type = infer_type(cells, row_count)
    if inferred_type.kind == "category":
        return None
    parsed = parse_values(cells, inferred_type.kind, ParseSettings(preferred=_PREFERRED_CONVENTIONS))
    if parsed.problems:
        problem = parsed.problems[0]
        raise InputError(
            f"Column {name!r} is text that mostly holds {inferred_type.kind}s, but {cells.filter(problem.mask)[0]!r} "
            f"{problem.description}. Convert the column, or list it in ",
            CATEGORICAL_FEATURES_OPTION,
            ".",
        )
    return replace(
        parsed.column, name=name
    ), parsed.conventions.decimal_mark or parsed.conventions.date_order or "unambiguous"


def parse_text_column(raw_column: RawColumn, column: Column, century_start: int) -> RawColumn:
    """Return the values of the coded `raw_column`, parsed as the training text of `column` was."""
    texts = [
        (TYPED_NUMBER_PREFIX if isinstance(label, float) else "") + format_label(label) for label in raw_column.labels
    ]
    cells = _to_cells(raw_column.name, texts)
    required = _REQUIRED_BY_NOTATION.get(column.text_notation or "", Conventions())
    parsed = parse_values(cells, get_value_kind(column), ParseSettings(required, century_start=century_start))
    for problem in parsed.problems:
        is_invalid = np.append(problem.mask.fill_null(False).to_numpy(), False)[raw_column.data]
        if is_invalid.any():
            raise raw_column.make_cell_error(is_invalid, "{} ", problem.description, ".")
    return replace(parsed.column, data=np.append(parsed.column.data, np.nan)[raw_column.data])


def _to_cells(name: str, labels: Sequence[str]) -> pl.Series:
    cells = pl.Series(name.lstrip("^"), labels, pl.String)  # Polars takes a name such as "^a$" for a pattern
    return replace_markers(cells.str.strip_chars(), ("", *DEFAULT_MARKERS))
