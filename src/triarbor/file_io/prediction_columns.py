"""Parsing the columns of a file as the features of a fitted model, in the notation of its training file."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from triarbor.data.columns import RawColumn
from triarbor.data.text.markers import DEFAULT_MARKERS, replace_markers
from triarbor.data.text.notations import TYPED_NUMBER_PREFIX, match_percentages, match_times, parse_numbers
from triarbor.data.text.spellings import make_spelling_keys
from triarbor.data.text.value_parsing import (
    CellProblem,
    Conventions,
    ParseSettings,
    get_value_kind,
    infer_conventions,
    parse_values,
)
from triarbor.errors import CellError, Message, Option
from triarbor.file_io.column_parsers import (
    INVALID_AS_MISSING,
    MISSING_VALUES_ADVICE,
    ColumnReport,
    convert_typed_cells,
    describe_conventions,
    parse_category_column,
    replace_numeric_markers,
    replace_values,
)
from triarbor.file_io.missing_values import get_possible_markers
from triarbor.file_io.raw_table import RawTable, ReadOptions
from triarbor.model.schema import Column, Label, Schema, format_label
from triarbor.model.serialization.file_format import FileDialect


class PredictionColumnParser:
    """Parses columns of `raw_table`. `dialect` is None if the model was fitted on a table in memory."""

    def __init__(self, raw_table: RawTable, schema: Schema, dialect: FileDialect | None, options: ReadOptions) -> None:
        self._raw_table = raw_table
        self._schema = schema
        self._dialect = dialect
        self._options = options
        self.report = ColumnReport(raw_table)

    def parse_features(self, feature_cells: list[pl.Series]) -> list[RawColumn]:
        """Parse the cells of each column of the schema."""
        pairs = list(zip(feature_cells, self._schema.columns, strict=True))
        value_cells = {
            feature.name: self._raw_table.mark_typed_numbers(
                replace_markers(cells, self._get_value_markers(cells.name))
            )
            for cells, feature in pairs
            if not feature.has_categories and not feature.is_empty
        }
        preferred = infer_conventions(list(value_cells.values()), self._raw_table.separator)
        columns = []
        for cells, feature in pairs:
            if feature.is_empty:
                column = RawColumn(cells.name, "number", np.full(len(cells), np.nan))
            elif feature.has_categories:
                column = self._parse_category_feature(cells, feature)
                self._describe_unseen_categories(column, feature)
            else:
                column = self._parse_value_feature(value_cells[feature.name], feature, preferred)
            columns.append(replace(column, name=feature.name))
        return columns

    def _get_value_markers(self, name: str) -> frozenset[str]:
        return frozenset(get_possible_markers(name, True, self._options))

    def _get_required_conventions(self, feature: Column) -> Conventions:
        """Return the conventions of the options, completed by those that `feature` had in training.

        A training file's decimal mark applies only to delimited text.
        """
        decimal_mark = self._options.decimal
        date_order = self._options.date_order
        if self._dialect is not None:
            if decimal_mark is None and self._raw_table.separator:
                decimal_mark = self._dialect.decimal_separators.get(feature.name)
            date_order = date_order or self._dialect.date_orders.get(feature.name)
        if feature.text_notation == "dmy" or feature.text_notation == "mdy":
            date_order = date_order or feature.text_notation
        return Conventions(decimal_mark, date_order)

    def _parse_value_feature(self, cells: pl.Series, feature: Column, preferred: Conventions) -> RawColumn:
        dialect = self._dialect
        kind = get_value_kind(feature)
        if dialect is not None and kind == "number":
            _require_same_scale(cells, trained_on_percentages=feature.name in dialect.percent_columns)
        if cells.dtype != pl.String:
            column = convert_typed_cells(cells)
        else:
            if kind == "number" and self._raw_table.line_unit == "row" and match_times(cells).all():
                kind = "time"  # a workbook's times of day, which are seconds to a numeric feature
            unit = dialect.units.get(feature.name, "") if dialect else ""
            settings = ParseSettings(
                self._get_required_conventions(feature), preferred, self._schema.century_start, unit
            )
            parsed = parse_values(cells, kind, settings)
            column = parsed.column
            if parsed.problems:
                unconstrained = parse_values(cells, kind, settings._replace(required=Conventions()))
                valid_conventions = Conventions() if unconstrained.problems else unconstrained.conventions
                for problem in parsed.problems:
                    self._report_problem(column, problem, valid_conventions)
        if self._options.invalid_as_missing and column.kind == "number":
            column = replace_values(column, np.isinf(column.data))
        return replace_numeric_markers(column, self._get_value_markers(cells.name))

    def _report_problem(self, column: RawColumn, problem: CellProblem, valid_conventions: Conventions) -> None:
        """Report `problem`. `valid_conventions` are those, if any, under which every cell would parse."""
        name = column.name
        if problem.cause == "ambiguous":
            self.report.add_ambiguity(column, problem)
        elif problem.cause == "mixed scales":
            _reject_cells(self._raw_table.cells[name], problem.mask, f"{problem.description}.")
        elif problem.cause == "invalid":
            remedy = INVALID_AS_MISSING
            if valid_conventions.decimal_mark:
                remedy = Option("decimal", valid_conventions.decimal_mark)
            elif valid_conventions.date_order:
                remedy = Option("date_order", valid_conventions.date_order)
            if remedy is INVALID_AS_MISSING and self._options.invalid_as_missing:
                self.report.add_invalid_notice(name, problem.mask)
                return
            problem = problem._replace(description=f"{problem.description} like those in training")
            alternative = remedy if remedy is INVALID_AS_MISSING else describe_conventions(column)
            self.report.add_problem(name, problem, remedy, MISSING_VALUES_ADVICE, alternative, " for this file.")

    def _parse_category_feature(self, cells: pl.Series, feature: Column) -> RawColumn:
        """Match `cells` with the categories of `feature`, which may be numbers, booleans, or padded with spaces."""
        category_by_text = {format_label(category).strip(): category for category in feature.categories}
        category_by_text |= {text: feature.categories[code] for text, code in feature.boolean_codes.items()}
        category_by_text |= dict(feature.spellings)
        column = parse_category_column(replace_markers(cells, self._get_category_markers(cells.name, category_by_text)))

        # A label that matches no category as text may still match by value, as "1.00" does 1, or as a new spelling.
        fallback_labels: list[Label] = list(column.labels)
        if category_by_text and not feature.has_text_categories:
            numbers = pl.Series(column.labels, dtype=pl.String).cast(pl.Float64, strict=False).to_list()
            fallback_labels = [
                text if value is None else value for text, value in zip(column.labels, numbers, strict=True)
            ]
        elif self._dialect and self._dialect.revision > 1 and not category_by_text.keys() >= set(column.labels):
            texts = list(category_by_text)
            keys = make_spelling_keys([*texts, *column.labels])
            category_by_key = dict(zip(keys, category_by_text.values(), strict=False))
            fallback_labels = [
                category_by_key.get(key, text) for key, text in zip(keys[len(texts) :], column.labels, strict=True)
            ]
        labels = [
            category_by_text.get(text, fallback) for text, fallback in zip(column.labels, fallback_labels, strict=True)
        ]
        return replace(column, labels=labels)

    def _get_category_markers(self, name: str, categories: Collection[str]) -> Collection[str]:
        if self._options.missing_values is not None or name in self._options.column_missing_values:
            return get_possible_markers(name, False, self._options)
        markers = DEFAULT_MARKERS if self._dialect is None else self._dialect.text_missing_values
        return [marker for marker in markers if marker not in categories]

    def _describe_unseen_categories(self, column: RawColumn, feature: Column) -> None:
        """Add a notice if `column` has categories that `feature` lacks and treats as missing."""
        if feature.has_infrequent or feature.omitted_category_type:
            return
        categories = set(feature.categories)
        is_unseen_label = [label not in categories for label in column.labels]
        is_unseen_row = np.array([*is_unseen_label, False])[column.data]  # the last entry is for the missing code, -1
        if is_unseen_row.any():
            row_index = int(is_unseen_row.argmax())
            label = column.labels[column.data[row_index]]
            location = self._raw_table.format_location(row_index)
            self.report.notices.append(
                Message(
                    f"Column {feature.name!r} has categories not seen in training, which count as missing: in "
                    f"{is_unseen_row.sum():,} of the rows, the first being {label!r} on {location}."
                )
            )


def _require_same_scale(cells: pl.Series, trained_on_percentages: bool) -> None:
    """Reject 0.12 for a model that was trained on 12%, and 12% for one that may have been trained on 0.12."""
    if cells.dtype == pl.String:
        is_percentage = match_percentages(cells)
        if not trained_on_percentages:
            problem = "has a percent sign, and training had none. Write the numbers as in the training file."
            _reject_cells(cells, is_percentage, problem)
        if is_percentage.any():
            return
    if not trained_on_percentages:
        return

    if cells.dtype == pl.String:
        numbers = parse_numbers(cells.str.replace(",", "."), ".")
    else:
        numbers = cells.cast(pl.Float64, strict=False)
    magnitudes = numbers.abs()
    if (magnitudes <= 1).all():
        problem = "may be a fraction, and training had percentages. Write it with a percent sign."
        _reject_cells(cells, (magnitudes > 0) & (magnitudes < 1), problem)


def _reject_cells(cells: pl.Series, is_invalid: pl.Series, problem: str) -> None:
    """Raise a `CellError` for the first cell where `is_invalid` is true, if there is one."""
    if is_invalid.any():
        row_index = is_invalid.fill_null(False).arg_true()[0]
        cell = cells[row_index]
        cell = cell.removeprefix(TYPED_NUMBER_PREFIX) if isinstance(cell, str) else cell
        raise CellError(f"Column {cells.name!r}", row_index, f"{cell!r} {problem}")
