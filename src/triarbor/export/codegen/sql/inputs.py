"""SQL that reads a database column as `predict` would: a missing value as NULL, and a category as exact text."""

import re

from triarbor.export.codegen.sql.dialects.base import Dialect
from triarbor.export.codegen.sql.expressions import build_coalesce
from triarbor.model.float_widths import Aliases
from triarbor.model.schema import Column

_MAX_EXACT_INTEGER = 2**53  # of a double
_DATE_OR_TIME_PATTERN = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?|\d\d:\d\d(:[\d.]+)?")
_BOOLEAN_STRING_PAIRS = ({"t", "f"}, {"y", "n"}, {"yes", "no"}, {"on", "off"})


def read_column(source: str, column: Column, dialect: Dialect, as_number: bool = False) -> str:
    """Return the expression that reads the database column `source` as the model's `column`.

    With `as_number`, it gives the double that the model stores: a category's code, or a time in microseconds.
    """
    if column.kind == "number":
        return dialect.read_number(source)

    if column.kind == "time":
        return dialect.read_time(source)

    if column.has_categories:
        codes = range(len(column.categories) + column.has_infrequent)
        if as_number:
            code_literals = [str(code) for code in codes]
            return dialect.cast_to_double(_match_categories(source, column, code_literals, dialect))
        category_literals = [dialect.format_category(column, code) for code in codes]
        return dialect.collate_binary(_match_categories(source, column, category_literals, dialect))

    if column.period:
        source = _append_first_day(source, dialect)
    timestamp = dialect.read_timestamp(source, column.in_utc)
    if as_number:
        return dialect.cast_to_double(dialect.convert_to_microseconds(timestamp))
    return timestamp


def _append_first_day(source: str, dialect: Dialect) -> str:
    """Return `source` as text, in which a month such as 2024-03 or a quarter such as 2024Q1 is its first day."""
    text = dialect.cast_to_text(source)
    quarter_text = f"REPLACE({text}, '-Q', 'Q')"
    for quarter in range(1, 5):
        quarter_text = f"REPLACE({quarter_text}, 'Q{quarter}', '-{3 * quarter - 2:02}-01')"
    month_text = dialect.concatenate(text, "'-01'")
    return f"(CASE WHEN LENGTH({text}) = 7 AND {text} = {quarter_text} THEN {month_text} ELSE {quarter_text} END)"


def replace_aliases(name: str, aliases: Aliases, dialect: Dialect) -> str:
    """Return the numeric column `name` with the float32 value of each threshold replaced by that threshold."""
    when_clauses = " ".join(
        f"WHEN {dialect.format_exact_double(alias)} THEN {dialect.format_exact_double(threshold)}"
        for alias, threshold in aliases.to_dict().items()
    )
    return f"/* a threshold stored in single precision */ CASE {name} {when_clauses} ELSE {name} END"


def _match_categories(source: str, column: Column, results: list[str], dialect: Dialect) -> str:
    """Return an expression for `results[code]`, where `code` is the category code of `source`, or NULL if none."""
    if not column.categories:
        # Every category is infrequent, so it is unknown whether they were text or numbers.
        matches = []
        is_non_text = dialect.build_non_text_condition(source)
        is_nan = f"{is_non_text} AND LOWER({dialect.cast_to_text(source)}) IN ('nan', '-nan')"
        nullable_value = f"CASE WHEN {is_nan} THEN NULL ELSE {source} END"
    elif column.boolean_codes or column.has_text_categories:
        matches = _match_text_categories(source, column, results, dialect)
        nullable_value = source
    else:
        matches = [_match_numeric_categories(source, column, results, dialect)]
        nullable_value = dialect.read_number(source)

    if column.missing_code is not None:
        matches.append(f"CASE WHEN {nullable_value} IS NULL THEN {results[column.missing_code]} END")
    if column.has_infrequent:
        matches.append(f"CASE WHEN {nullable_value} IS NOT NULL THEN {results[-1]} END")
    return build_coalesce(matches)


def _match_text_categories(source: str, column: Column, results: list[str], dialect: Dialect) -> list[str]:
    """Return expressions for `results[code]` or NULL: one by text, then one by value if `source` is not text."""
    code_by_category = column.boolean_codes or column.code_by_category
    code_by_literal = {dialect.format_string(str(category)): code for category, code in code_by_category.items()}
    source_text = dialect.collate_binary(dialect.cast_to_text(source))
    matches = [_build_lookup_case(source_text, code_by_literal, results)]

    code_by_typed_literal = _collect_typed_literals(column, dialect)
    if code_by_typed_literal:
        match_by_value = _build_lookup_case(source, code_by_typed_literal, results)
        matches.append(f"CASE WHEN {dialect.build_non_text_condition(source)} THEN {match_by_value} END")
    return matches


def _collect_typed_literals(column: Column, dialect: Dialect) -> dict[str, int]:
    """Return the code, by literal, of each text category that also denotes a boolean, a number, a date or a time."""
    number_by_code = {code: number for number, code in column.code_by_number.items()}
    # Three categories suffice to show that there are more than two.
    lowercase_categories = {str(category).lower() for category in column.categories[:3]}
    is_boolean = dialect.parses_boolean_strings and any(lowercase_categories <= pair for pair in _BOOLEAN_STRING_PAIRS)

    code_by_literal = {}
    for code, category in enumerate(column.categories):
        if not isinstance(category, str):
            continue
        if is_boolean or code in number_by_code or _DATE_OR_TIME_PATTERN.fullmatch(category):
            literal = dialect.format_typed_literal(category, number_by_code.get(code))
            code_by_literal[literal] = code
    return code_by_literal


def _match_numeric_categories(source: str, column: Column, results: list[str], dialect: Dialect) -> str:
    """Return an expression for `results[code]` or NULL. Integers too large for a double are compared exactly."""
    number = dialect.read_number(source)
    integers = [category for category in column.categories if isinstance(category, int)]
    if len(integers) == len(column.categories) and max(map(abs, integers)) >= _MAX_EXACT_INTEGER:
        integer = f"CASE WHEN {number} IS NOT NULL THEN {dialect.read_integer(source)} END"
        code_by_literal = {str(category): code for code, category in enumerate(integers)}
        return _build_lookup_case(integer, code_by_literal, results)
    code_by_literal = {
        dialect.format_exact_double(float(category)): code for category, code in column.code_by_category.items()
    }
    return _build_lookup_case(number, code_by_literal, results)


def _build_lookup_case(operand: str, code_by_literal: dict[str, int], results: list[str]) -> str:
    """Return a CASE that gives `results[code]` where `operand` equals the code's literal, and otherwise NULL."""
    when_clauses = " ".join(f"WHEN {literal} THEN {results[code]}" for literal, code in code_by_literal.items())
    return f"CASE {operand} {when_clauses} END"
