"""The interface of a SQL dialect, with the implementations that several databases have in common."""

import math
from abc import ABC, abstractmethod

from triarbor.errors import InputError
from triarbor.formatting.values import make_infrequent_label
from triarbor.model.float_widths import widen_float32_threshold
from triarbor.model.schema import Column, Label, format_time, to_datetime

# A SQL string literal: the regular expression for a time that ends in a time zone or a UTC offset.
TIME_ZONE_PATTERN = "':[0-9.]+ ?(Z|UTC|[-+][0-9]{2}(:?[0-9]{2})?)$'"
# The regular expression for a time of day that every database reads alike.
TIME_PATTERN = "'^[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?$'"
TIME_MESSAGE = "not a 24-hour time: "
_TIME_ZONE_MESSAGE = (
    "the model was fitted on times without a zone, so cast this column to one without, or use a UTC session: "
)


class Dialect(ABC):
    """Generates the SQL fragments that differ between databases.

    Parameters named `source` are SQL references to a column of the user's table, whose type is unknown. Parameters
    named `expression` are any SQL expression.
    """

    display_name: str
    max_columns: int  # in one SELECT list
    max_name_bytes: int | None = None  # the database silently truncates a longer identifier
    greatest_function = "GREATEST"
    least_function = "LEAST"
    optimization_barrier = ""  # ends a subquery so that its expressions are not inlined wherever they are used
    recursion_hint = ""  # follows the outermost SELECT keyword of a recursive query
    parses_boolean_strings = True  # whether a literal such as 'yes' can be compared with a boolean column

    # Identifiers

    def quote_name(self, name: str) -> str:
        """Return the column or table name `name` as a quoted identifier."""
        if not name:
            raise InputError("SQL does not support an empty column or table name.")
        return self._quote_text(name, '"')

    def truncate_name(self, name: str, reserved_bytes: int = 0) -> str:
        """Return `name` truncated as the database would, and by `reserved_bytes` more to allow for a suffix."""
        if self.max_name_bytes is None:
            return name
        return name.encode()[: self.max_name_bytes - reserved_bytes].decode(errors="ignore")

    def normalize_name(self, name: str) -> str:
        """Return a key that is equal for two names if the database cannot distinguish them."""
        return name.encode().lower().decode()  # only ASCII letters are case-insensitive

    # Literals

    def format_string(self, text: str) -> str:
        return self._quote_text(text, "'")

    def format_double(self, number: float) -> str:
        """Return `number` with an exponent, since a literal without one is a decimal and not a double."""
        text = repr(float(number))
        if "e" in text:
            return text
        return text.removesuffix(".0") + "e0"

    def format_exact_double(self, number: float) -> str:
        """Return an expression that the database evaluates to exactly `number`, for use in comparisons."""
        return self.format_double(number)

    def format_timestamp(self, iso_text: str) -> str:
        return f"TIMESTAMP '{iso_text}'"

    def format_label(self, label: Label) -> str:
        """Return the literal for a string, boolean, integer or float `label`."""
        if isinstance(label, str):
            return self.format_string(label)
        if isinstance(label, int):
            return str(label).upper()  # a bool becomes TRUE or FALSE
        return self.format_exact_double(label)

    def format_threshold(self, threshold: float, column: Column) -> str:
        """Return the literal for a split threshold on the numeric, date or time column `column`."""
        if column.kind == "number":
            if column.single_precision:
                threshold = widen_float32_threshold(threshold)
            return self.format_exact_double(threshold)
        if column.kind == "time":
            return f"{self.format_exact_double(threshold)} /* {format_time(threshold)} */"
        # Far from 1970, several microseconds round to the same float. Find the last that rounds to `threshold` or less.
        last_microsecond = math.floor(threshold) + int(math.ulp(threshold)) // 2
        if float(last_microsecond) > threshold:
            last_microsecond -= 1
        return self.format_timestamp(to_datetime(last_microsecond).isoformat(" ", "microseconds"))

    def format_category(self, column: Column, code: int) -> str:
        """Return the string literal for the category `code` of `column`, which may be the infrequent category."""
        if code < len(column.categories):
            return self.format_string(str(column.categories[code]))
        return self.format_string(make_infrequent_label(column))

    def format_typed_literal(self, category: str, number: float | None) -> str:
        """Return a literal for comparing `category` with a column that is not text.

        `number` is the numeric value of `category`, or None if it has none.
        """
        return self.format_string(category)

    # Reading the user's columns

    @abstractmethod
    def build_non_text_condition(self, source: str) -> str:
        """Return a condition that holds if `source` has a numeric, boolean or time type."""

    def read_number(self, source: str) -> str:
        """Return `source` as a double, with NULL for a missing value."""
        return f"NULLIF(CAST({source} AS DOUBLE PRECISION), 'NaN')"

    def read_integer(self, source: str) -> str:
        """Return `source` as a number, without rounding it to a double."""
        return f"CAST({source} AS DECIMAL(38, 0))"

    def read_time(self, source: str) -> str:
        """Return a time of day as a double in seconds. Text with a digit that is not a 24-hour time is an error."""
        text = self.collate_binary(self.cast_to_text(source))
        seconds = self.cast_to_double(f"EXTRACT(EPOCH FROM CAST({self.cast_to_text(source)} AS TIME))")
        error = f"LENGTH({self.cast_to_text(self._build_error(TIME_MESSAGE, source))})"
        return f"CASE WHEN {text} ~ {TIME_PATTERN} THEN {seconds} WHEN {text} ~ '.*[0-9].*' THEN {error} END"

    def read_timestamp(self, source: str, in_utc: bool) -> str:
        """Return `source` as a timestamp without a time zone, which does not depend on the session's time zone.

        A value with a time zone is converted to UTC. If the training data had none (`in_utc` is False), that is
        ambiguous unless the session shows the same time, so the query fails.
        """
        local_time = self._cast_to_timestamp(source)
        utc_time = self._convert_to_utc(source)
        if not in_utc:
            error = self._build_error(_TIME_ZONE_MESSAGE, source)
            utc_time = f"CASE WHEN {utc_time} <> {local_time} THEN {error} ELSE {local_time} END"
        return f"CASE WHEN {self._build_time_zone_condition(source)} THEN {utc_time} ELSE {local_time} END"

    # Conversions

    @abstractmethod
    def collate_binary(self, expression: str) -> str:
        """Return the text `expression` in a form that is compared byte by byte."""

    @abstractmethod
    def convert_to_microseconds(self, expression: str) -> str:
        """Return a result of `read_timestamp` as microseconds since 1970."""

    def concatenate(self, first: str, second: str) -> str:
        return f"{first} || {second}"

    def cast_to_text(self, expression: str) -> str:
        return f"CAST({expression} AS TEXT)"

    def cast_to_double(self, expression: str) -> str:
        return f"CAST({expression} AS DOUBLE PRECISION)"

    def ensure_double(self, expression: str) -> str:
        """Return an expression of `format_double` literals as a double, which it already is in most databases."""
        return expression

    # Tables of constants

    def define_table(self, name: str, type_by_column: dict[str, type], rows: list[list[str]]) -> str:
        """Return a common table expression called `name` that holds `rows` of int and float literals."""
        # One string is parsed many times faster than the same rows as literals.
        csv_text = "\n".join(map(",".join, rows))
        lines = f"(SELECT unnest(string_to_array('{csv_text}', chr(10))) AS line) AS lines"
        fields = []
        for field_index, column_type in enumerate(type_by_column.values(), start=1):
            sql_type = "INTEGER" if column_type is int else "DOUBLE PRECISION"
            fields.append(f"CAST(split_part(line, ',', {field_index}) AS {sql_type})")
        return f"{name} ({', '.join(type_by_column)}) AS MATERIALIZED (SELECT {', '.join(fields)} FROM {lines})"

    # Helpers for subclasses

    @abstractmethod
    def _build_error(self, message: str, source: str) -> str:
        """Return an expression whose evaluation raises an error with `message` and the value of `source`."""

    def _build_time_zone_condition(self, source: str) -> str:
        """Return a condition that holds if `source` has a time zone. Only the base `read_timestamp` requires it."""
        raise NotImplementedError

    def _convert_to_utc(self, source: str) -> str:
        """Return `source`, which has a time zone, as a UTC timestamp. Only the base `read_timestamp` requires it."""
        raise NotImplementedError

    def _cast_to_timestamp(self, expression: str) -> str:
        return f"CAST({expression} AS TIMESTAMP)"

    def _quote_text(self, text: str, quote: str) -> str:
        """Enclose `text` in the character `quote`, which is escaped by doubling it."""
        if "\0" in text:
            raise InputError(f"SQL does not support the NUL character in {text!r}.")
        return quote + text.replace(quote, quote + quote) + quote
