"""The SQLite dialect."""

import math
from decimal import Decimal

from triarbor.export.codegen.sql.dialects.base import TIME_MESSAGE, Dialect
from triarbor.export.codegen.sql.expressions import split_into_chunks

_CHUNK_SIZE = 200  # rows in one VALUES list, and queries in one UNION ALL
_SIGNIFICAND_BITS = 53  # of a double
_MAX_FACTOR_BITS = 62  # 2**62 is the largest power of two that is an integer literal
_MAX_DIVISOR_DIGITS = 15  # the largest n for which a quotient by 1en is written
_MAX_LITERAL_DECIMALS = 4  # digits after the decimal point in a plain literal


class SQLiteDialect(Dialect):
    """SQL for SQLite, where a column can hold values of any type and a timestamp is ISO text."""

    display_name = "SQLite"
    max_columns = 2_000
    greatest_function = "MAX"
    least_function = "MIN"
    optimization_barrier = " LIMIT -1 OFFSET 0"
    parses_boolean_strings = False

    def format_exact_double(self, number: float) -> str:
        """SQLite may parse a decimal literal one bit off, so write an expression that it evaluates exactly."""
        shortest_decimal = Decimal(repr(number))
        is_negative, digits, exponent = shortest_decimal.normalize().as_tuple()
        decimal_count = -int(exponent)
        numerator = int("".join(map(str, digits)))
        if is_negative:
            numerator = -numerator

        has_exact_numerator = abs(number) < 2**_SIGNIFICAND_BITS and abs(numerator) < 2**_SIGNIFICAND_BITS
        if not has_exact_numerator or decimal_count > _MAX_DIVISOR_DIGITS:
            return _format_scaled_significand(number)
        if shortest_decimal == Decimal(number) and decimal_count <= _MAX_LITERAL_DECIMALS:
            return repr(number)
        return f"({numerator} / 1e{decimal_count})"

    def format_timestamp(self, iso_text: str) -> str:
        return f"'{iso_text}'"

    def format_typed_literal(self, category: str, number: float | None) -> str:
        return self.format_string(category) if number is None else self.format_label(number)

    def build_non_text_condition(self, source: str) -> str:
        return f"typeof({source}) IN ('integer', 'real')"

    def read_number(self, source: str) -> str:
        """Non-numeric text, such as an empty cell of an imported file, is a missing value. A cast would give 0."""
        return f"CASE WHEN CAST({source} AS NUMERIC) = {source} THEN CAST({source} AS REAL) END"

    def read_integer(self, source: str) -> str:
        return f"CAST({source} AS NUMERIC)"

    def read_time(self, source: str) -> str:
        colon = f"instr({source}, ':')"
        is_time = f"{source} GLOB '[0-9]*:[0-9][0-9]*' AND {source} NOT GLOB '*[^0-9:.]*'"
        # A cast reads the leading number, and gives 0 if there is none.
        hours = f"CAST({source} AS INTEGER)"
        minutes = f"CAST(substr({source}, {colon} + 1) AS INTEGER)"
        seconds = f"CAST(substr({source}, {colon} + 4) AS REAL)"
        return (
            f"CASE WHEN {is_time} THEN {hours} * 3600 + {minutes} * 60 + {seconds}"
            f" WHEN {source} GLOB '*[0-9]*' THEN {self._build_error(TIME_MESSAGE, source)} END"
        )

    def read_timestamp(self, source: str, in_utc: bool) -> str:
        """Return `source` as the text `YYYY-MM-DD HH:MM:SS.ffffff`. Any other value with a digit is an error.

        SQLite's date functions round to milliseconds, so the fraction of a second is removed and appended afterwards.
        """
        # `YYYY-MM-DD HH:MM:SS` has 19 characters.
        has_fraction = f"substr({source}, 20, 1) = '.'"
        suffix = f"CASE WHEN {has_fraction} THEN substr({source}, 20) ELSE '' END"
        time_zone = f"ltrim({suffix}, '.0123456789')"
        fraction = f"substr(substr({suffix}, 1, length({suffix}) - length({time_zone})), 2)"
        text = f"CASE WHEN {has_fraction} THEN substr({source}, 1, 19) || {time_zone} ELSE {source} END"
        # `datetime` parses an offset only as Z or +HH:MM, so +HH, +HHMM and UTC are rewritten.
        truncated_time = (
            f"CASE WHEN {source} GLOB '*:*[-+][0-9][0-9]' THEN datetime({text} || ':00')"
            f" WHEN {source} GLOB '*:*[-+][0-9][0-9][0-9][0-9]'"
            f" THEN datetime(substr({text}, -2, -99) || ':' || substr({source}, -2))"
            f" WHEN {source} GLOB '[0-9][0-9][0-9][0-9]-*' THEN datetime(replace({text}, 'UTC', '')) END"
        )
        error = f"CASE WHEN {source} GLOB '*[0-9]*' THEN {self._build_error('not an ISO date: ', source)} END"
        return f"COALESCE({truncated_time} || '.' || substr({fraction} || '000000', 1, 6), {error})"

    def collate_binary(self, expression: str) -> str:
        return f"{expression} COLLATE BINARY"

    def convert_to_microseconds(self, expression: str) -> str:
        return f"strftime('%s', substr({expression}, 1, 19)) * 1000000 + substr({expression}, 21)"

    def define_table(self, name: str, type_by_column: dict[str, type], rows: list[list[str]]) -> str:
        # The planner misestimates the length of a long VALUES list, and then scans it for every visit.
        queries = [
            "VALUES " + ",\n".join(f"({','.join(row)})" for row in chunk)
            for chunk in split_into_chunks(rows, _CHUNK_SIZE)
        ]
        while len(queries) > 1:
            queries = [
                " UNION ALL ".join(f"SELECT * FROM ({query})" for query in chunk)
                for chunk in split_into_chunks(queries, _CHUNK_SIZE)
            ]
        return f"{name} ({', '.join(type_by_column)}) AS MATERIALIZED ({queries[0]})"

    def _build_error(self, message: str, source: str) -> str:
        """SQLite has no function that raises an error, but json_extract quotes an invalid path in its error."""
        return f"json_extract('{{}}', {self.format_string(message)} || {source})"


def _format_scaled_significand(number: float) -> str:
    """Return `number` as its integer significand, multiplied or divided by powers of two."""
    fraction, exponent = math.frexp(number)
    significand = int(fraction * 2**_SIGNIFICAND_BITS)
    shift = exponent - _SIGNIFICAND_BITS
    full_factor_count, remaining_bits = divmod(abs(shift), _MAX_FACTOR_BITS)
    factors = [2**_MAX_FACTOR_BITS] * full_factor_count + [2**remaining_bits]
    operator = " * " if shift > 0 else " / "
    return f"(CAST({significand} AS REAL){operator}{operator.join(map(str, factors))} /* {number!r} */)"
