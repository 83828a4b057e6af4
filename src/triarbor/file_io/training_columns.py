"""Parsing the columns of a training file by their types, and recording their notation for the files to predict on."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from triarbor.data.columns import RawColumn
from triarbor.data.declarations import declare_missing_category, declare_order
from triarbor.data.roles import MAX_UNGROUPED_CATEGORIES
from triarbor.data.text.notations import match_short_years
from triarbor.data.text.spellings import find_similar_labels, merge_spellings
from triarbor.data.text.type_inference import InferredType
from triarbor.data.text.value_parsing import (
    CellProblem,
    Conventions,
    ParsedValues,
    ParseSettings,
    infer_conventions,
    parse_values,
)
from triarbor.errors import Message, Option
from triarbor.file_io.column_parsers import (
    INVALID_AS_MISSING,
    MISSING_VALUES_ADVICE,
    ColumnReport,
    convert_typed_cells,
    parse_category_column,
    replace_numeric_markers,
    replace_values,
)
from triarbor.file_io.column_types import ColumnTypes
from triarbor.file_io.missing_values import format_sorted
from triarbor.file_io.raw_table import RawTable, ReadOptions
from triarbor.model.serialization.file_format import FileDialect

_COLUMN_OPTIONS = Message(Option("categorical"), " or ", Option("ignore"), " for this column")


class TrainingColumnParser:
    """Parses the columns of `raw_table`. `non_feature_names` are those of the target and the weights."""

    def __init__(
        self,
        raw_table: RawTable,
        options: ReadOptions,
        non_feature_names: Collection[str],
        markers_by_name: dict[str, frozenset[str]],
    ) -> None:
        self._raw_table = raw_table
        self._options = options
        self._non_feature_names = non_feature_names
        self._markers_by_name = markers_by_name
        self.report = ColumnReport(raw_table)
        shared_markers = [
            markers for name, markers in markers_by_name.items() if name not in options.column_missing_values
        ]
        self.dialect = FileDialect(
            encoding=options.encoding or "utf-8",
            separator=raw_table.separator,
            missing_values=None if options.missing_values is None else list(options.missing_values),
            text_missing_values=sorted(set().union(*set(shared_markers))),
            decimal_separators={},
            date_orders={},
            percent_columns=[],
            column_missing_values={name: list(markers) for name, markers in options.column_missing_values.items()},
            invalid_as_missing=options.invalid_as_missing,
            revision=options.revision,
            column_names=None if raw_table.has_header else raw_table.cells.columns,
        )

    def parse_columns(self, cells_by_name: dict[str, pl.Series], types: ColumnTypes) -> dict[str, RawColumn]:
        """Parse each column, whose missing values must already be null."""
        options = self._options
        value_cells = {
            name: self._raw_table.mark_typed_numbers(cells)
            for name, cells in cells_by_name.items()
            if types.type_by_name[name].kind != "category" and cells.count()
        }
        settings = ParseSettings(
            required=Conventions(options.decimal, options.date_order),
            preferred=infer_conventions(list(value_cells.values()), self._raw_table.separator),
            century_start=options.century_start,
        )
        columns = {}
        for name, cells in cells_by_name.items():
            column_type = types.type_by_name[name]
            if name in value_cells:
                column = self._parse_value_column(value_cells[name], column_type, settings)
            else:
                column = self._parse_category_column(cells)
            self._describe_reason(name, column_type)
            columns[name] = declare_missing_category(column) if name in options.missing_as_category else column
        if self.dialect.percent_columns:
            names = format_sorted(self.dialect.percent_columns)
            self.report.notices.append(Message(f"Read the percentages in {names} as they are shown: 12% is 12."))
        return columns

    def _describe_reason(self, name: str, column_type: InferredType) -> None:
        if not column_type.reason:
            return
        if column_type.kind != "category":
            noun, advice = "numbers", Message(Option("categorical", [name]))
        elif column_type.has_words:
            noun, advice = "categories", Message(Option("numeric", [name]), " with ", INVALID_AS_MISSING)
        else:
            noun, advice = "categories", Message(Option("numeric", [name]))
        description = f"Read {name!r} as {noun}, since {column_type.reason}. Pass "
        self.report.notices.append(Message(description, advice, " to override that."))

    def _parse_category_column(self, cells: pl.Series) -> RawColumn:
        name = cells.name
        raw_table = self._raw_table
        column = replace(parse_category_column(cells), declared_labels=raw_table.labels_by_name.get(name, ()))
        order = self._options.ordinal.get(name)
        has_identifiers = len(column.labels) > max(MAX_UNGROUPED_CATEGORIES, len(cells) / 2)  # their case can matter
        if name not in raw_table.categorical_names and not has_identifiers:
            column = merge_spellings(column, order or ())
            self._describe_spellings(column)
        is_ordered_in_file = name in raw_table.ordered_names and name not in self._options.categorical
        return declare_order(column, order) if name in self._options.ordinal or is_ordered_in_file else column

    def _describe_spellings(self, column: RawColumn) -> None:
        if column.spellings:
            spelling, category = column.spellings[0]
            description = (
                f"Merged the spellings of each category in {column.name!r}, such as {spelling!r} and {category!r}."
            )
            self.report.notices.append(Message(description))
        similar_labels = find_similar_labels(column.labels)
        if similar_labels:
            self.report.notices.append(
                Message(
                    f"Column {column.name!r} has categories that differ only in case, spacing or a final period, "
                    f"such as {similar_labels[0]!r} and {similar_labels[1]!r}. They are kept separate."
                )
            )

    def _parse_value_column(self, cells: pl.Series, column_type: InferredType, settings: ParseSettings) -> RawColumn:
        assert column_type.kind != "category"
        if cells.dtype == pl.String:
            parsed = parse_values(cells, column_type.kind, settings._replace(unit=column_type.unit))
        else:  # a CSV file's integers leave the decimal mark open, and its floats had a point
            decimal_mark = (
                "." if cells.dtype.is_float() else settings.required.decimal_mark or settings.preferred.decimal_mark
            )
            parsed = ParsedValues(convert_typed_cells(cells), Conventions(decimal_mark), problems=[])
        self._record_notation(cells, parsed, column_type.unit)
        column = replace_numeric_markers(parsed.column, self._markers_by_name[cells.name])
        if column_type.unit and cells.name not in self._options.numeric:
            self._report_unit(cells, parsed)
            return column

        for problem in parsed.problems:
            self._report_problem(column, problem)
        if column.kind == "number" and (self._non_feature_names or self._options.invalid_as_missing):
            is_infinite = np.isinf(column.data)
            if is_infinite.any():
                self._report_problem(column, CellProblem("infinite", pl.Series(is_infinite), "the value is infinite"))
                column = replace_values(column, is_infinite)
        return column

    def _record_notation(self, cells: pl.Series, parsed: ParsedValues, unit: str) -> None:
        name = cells.name
        dialect = self.dialect
        decimal_mark, date_order = parsed.conventions
        if decimal_mark and dialect.separator:
            dialect.decimal_separators[name] = decimal_mark
        if date_order:
            dialect.date_orders[name] = date_order
        if parsed.has_percentages:
            dialect.percent_columns.append(name)
        if unit:
            dialect.units[name] = unit
        if parsed.column.kind == "date" and cells.dtype == pl.String and match_short_years(cells).any():
            first_year = self._options.century_start
            self.report.notices.append(
                Message(f"Read the two-digit years in {name!r} as {first_year} to {first_year + 99}.")
            )

    def _make_exclusion(self, name: str) -> Option:
        return Option("categorical" if name in self._non_feature_names else "ignore", [name])

    def _report_unit(self, cells: pl.Series, parsed: ParsedValues) -> None:
        """Report cells such as "12 kg". Only the user can say whether they are quantities or labels."""
        problem = CellProblem("invalid", pl.Series(~parsed.column.is_missing), "is a number with a unit")
        if not problem.mask.any():
            problem = problem._replace(mask=cells.is_not_null())
        if parsed.problems:
            advice = Message("Give all cells one unit and move it to the header, or pass ", _COLUMN_OPTIONS, ".")
            self.report.add_problem(cells.name, problem, self._make_exclusion(cells.name), advice)
            return
        remedy = Option("numeric", [cells.name])
        self.report.add_problem(
            cells.name, problem, remedy, "Pass ", remedy, " to drop the unit, or pass ", _COLUMN_OPTIONS, "."
        )

    def _report_problem(self, column: RawColumn, problem: CellProblem) -> None:
        name = column.name
        if problem.cause == "ambiguous":
            self.report.add_ambiguity(column, problem)
        elif problem.cause in ("mixed percentages", "mixed scales"):
            remedy = self._make_exclusion(name)
            self.report.add_problem(name, problem, remedy, "Convert the column to one scale, or pass ", remedy, ".")
        elif self._options.invalid_as_missing:
            self.report.add_invalid_notice(name, problem.mask)
        else:
            if column.kind == "date":
                problem = problem._replace(description=f"{problem.description} like the others")
            is_feature = name not in self._non_feature_names
            options = _COLUMN_OPTIONS if is_feature else Message(Option("categorical"), " for this column")
            advice = Message(
                MISSING_VALUES_ADVICE, options, ". ", INVALID_AS_MISSING, " reads every such cell as missing."
            )
            remedy = Option("categorical", [name]) if column.is_missing.all() else INVALID_AS_MISSING
            self.report.add_problem(name, problem, remedy, advice)
