"""Text tables, aligned by display width, and the base class of results that print as one."""

from collections.abc import Sequence
from typing import Any, Literal

from triarbor.formatting.values import escape_text, get_display_width

_INDENT = "  "
_COLUMN_SEPARATOR = "  "


def format_table(rows: Sequence[Sequence[object]], left_aligned_count: int = 1, left_align_last: bool = False) -> str:
    """Return `rows` as indented lines with aligned columns.

    The first `left_aligned_count` columns are left-aligned, as is the last column if `left_align_last` is true.
    The others are right-aligned.
    """
    text_rows = [[escape_text(cell) for cell in row] for row in rows]
    column_widths = [max(map(get_display_width, column)) for column in zip(*text_rows, strict=True)]
    last_column_index = len(column_widths) - 1
    lines = []
    for row in text_rows:
        cells = []
        for column_index, text in enumerate(row):
            padding = " " * (column_widths[column_index] - get_display_width(text))
            is_left_aligned = column_index < left_aligned_count or (
                left_align_last and column_index == last_column_index
            )
            cells.append(text + padding if is_left_aligned else padding + text)
        line = _INDENT + _COLUMN_SEPARATOR.join(cells)
        lines.append(line.rstrip())
    return "\n".join(lines)


class TabularResult:
    """A result that displays as text, in a notebook too, and converts to a dataframe."""

    def __repr__(self) -> str:
        return str(self)

    def to_records(self) -> list[dict[str, Any]]:
        """Return one dict per row, keyed by column name."""
        raise NotImplementedError

    def to_frame(self, library: Literal["pandas", "polars", "pyarrow"] = "pandas") -> Any:
        """Convert the result to a dataframe.

        Parameters
        ----------
        library : {"pandas", "polars", "pyarrow"}, default="pandas"
            The dataframe library, which must be installed.

        Returns
        -------
        pandas.DataFrame, polars.DataFrame or pyarrow.Table
            The rows of the result.
        """
        from triarbor.data.frames import make_frame  # deferred, because the dataframe libraries are slow to import

        records = self.to_records()
        columns = {name: [record[name] for record in records] for name in records[0]}
        return make_frame(columns, library)
