"""Reader for Weka's ARFF format, dense or sparse."""

import re
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from triarbor.data.text.notations import parse_datetimes
from triarbor.errors import InputError, Message, Option
from triarbor.file_io.problems import Problem, make_line_problem
from triarbor.file_io.raw_table import RawTable, ReadOptions, Record, build_raw_table, require_table_size

# A quoted string, a brace, a comment, or a bare word.
_TOKEN_PATTERN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[{}]|%.*|[^\s,{}%]+""")
_CHARACTER_BY_ESCAPE = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC_TYPES = ("numeric", "real", "integer")

# A date format is that of Java: runs of letters, and literal text in quotes.
_DATE_FIELD_PATTERN = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_DIRECTIVE_BY_FIELD = {"yy": "%y", "MMM": "%B", "MMMM": "%B", "%": "%%"}
_DIRECTIVE_BY_LETTER = {
    "y": "%Y",
    "M": "%m",
    "d": "%d",
    "E": "%A",
    "H": "%H",
    "h": "%I",
    "m": "%M",
    "s": "%S",
    "S": "%3f",
    "a": "%p",
    "Z": "%#z",
    "X": "%#z",
}


class _Attribute(NamedTuple):
    name: str
    type_name: str  # in lowercase, or "{" for a nominal attribute
    arguments: list[str]  # the categories, or the date format

    @property
    def sparse_default(self) -> str:
        """The value in a sparse row that omits the attribute."""
        return self.arguments[0] if self.type_name == "{" and self.arguments else "0"


def read_arff(text: str, options: ReadOptions) -> RawTable:
    """Read an ARFF file, whose attributes have the types that it declares."""
    attributes: list[_Attribute] = []
    records: list[Record] = []
    invalid_lines: dict[int, int] = {}  # the number of values, by line number
    skipped_lines = set(options.skip_lines)
    is_in_data_section = False
    for line_number, line in enumerate(text.split("\n"), 1):
        tokens = [token for token in _TOKEN_PATTERN.findall(line) if token[0] != "%"]
        if not tokens or line_number in skipped_lines:
            continue
        keyword = tokens[0].lower()
        if is_in_data_section:
            cells = _parse_row(tokens, attributes)
            if len(cells) != len(attributes):
                invalid_lines[line_number] = len(cells)
                cells = []
            records.append((line_number, cells))
        elif keyword == "@data":
            require_table_size(text.count("\n") - line_number, len(attributes), len(text))
            is_in_data_section = True
        elif keyword == "@attribute" and len(tokens) > 2 and tokens[2].lower() != "relational":
            arguments = [_parse_token(token) for token in tokens[3:] if token != "}"]
            attributes.append(_Attribute(_parse_token(tokens[1]), tokens[2].lower(), arguments))
        elif keyword != "@relation":
            raise InputError(f"Line {line_number} is not @relation, @data, or an @attribute of a supported type.")
    if not all(attribute.name.strip() for attribute in attributes):
        raise InputError("An @attribute has no name.")

    raw_table = build_raw_table([attribute.name for attribute in attributes], records, options)
    if invalid_lines:
        line_number, value_count = next(iter(invalid_lines.items()))
        description = (
            f"Line {line_number} has {value_count} values, but there are {len(attributes)} attributes. "
            "A value with a space needs quotes, and a weight needs a column."
        )
        raw_table.problems.append(make_line_problem(description, list(invalid_lines), len(records)))
    return _apply_types(raw_table, dict(zip(raw_table.cells.columns, attributes, strict=True)), options)


def _parse_row(tokens: list[str], attributes: list[_Attribute]) -> list[str]:
    """Return the cells of a dense row, or of a sparse one of the form {index value, ...}."""
    cells = [_parse_token(token) for token in tokens]
    is_sparse = tokens[0] == "{" and tokens[-1] == "}" and len(tokens) % 2 == 0
    if is_sparse:
        cell_by_index = dict(zip(tokens[1:-1:2], cells[2:-1:2], strict=True))
        cells = [cell_by_index.pop(str(index), attribute.sparse_default) for index, attribute in enumerate(attributes)]
        cells.extend(cell_by_index)  # any index that is left is invalid, and fails the length check
    return cells


def _apply_types(raw_table: RawTable, attributes: dict[str, _Attribute], options: ReadOptions) -> RawTable:
    """Declare the type of each column. `attributes` are by column name."""
    numeric_names = [name for name, attribute in attributes.items() if attribute.type_name in _NUMERIC_TYPES]
    categorical_names = [name for name, attribute in attributes.items() if attribute.type_name in ("{", "string")]
    iso_dates = [
        _convert_dates(raw_table, name, attribute.arguments[0], options)
        for name, attribute in attributes.items()
        if options.revision > 1
        and attribute.type_name == "date"
        and attribute.arguments
        and name not in {*options.categorical, *options.ignore}
    ]
    return replace(
        raw_table,
        cells=raw_table.cells.with_columns(iso_dates),
        typed_masks={
            name: raw_table.cells[name].cast(pl.Float64, strict=False).is_not_null() for name in numeric_names
        },
        categorical_names=frozenset(categorical_names),
        numeric_names=frozenset(numeric_names),
        labels_by_name={
            name: attribute.arguments for name, attribute in attributes.items() if attribute.type_name == "{"
        },
    )


def _convert_dates(raw_table: RawTable, name: str, java_format: str, options: ReadOptions) -> pl.Series:
    """Return the column `name` as ISO text. A cell that does not match `java_format` adds to `raw_table.problems`."""
    cells = raw_table.cells[name]
    try:
        date_format = _DATE_FIELD_PATTERN.sub(_convert_date_field, java_format)
        if "%d" not in date_format:  # a month or a time of day, which its text identifies
            return cells
        datetimes = parse_datetimes(cells, date_format, options.century_start)
    except (KeyError, pl.exceptions.PolarsError):
        raise InputError(
            f"The date format {java_format!r} of {name!r} is not supported. Pass ", Option("ignore", [name]), "."
        ) from None

    is_invalid = datetimes.is_null() & cells.is_not_null()
    if is_invalid.any() and not options.invalid_as_missing:
        row_index = is_invalid.arg_true()[0]
        remedy = Option("invalid_as_missing", True)
        location = f"Column {name!r}, {raw_table.format_location(row_index)}"
        description = f"{cells[row_index]!r} is not a date of the declared format {java_format!r}"
        raw_table.problems.append(
            Problem(Message(f"{location}: {description}. Correct it, or pass ", remedy, "."), remedy)
        )
    return datetimes.dt.to_string("%Y-%m-%d %H:%M:%S%.f" + ("Z" if "%#z" in date_format else ""))


def _convert_date_field(match: re.Match[str]) -> str:
    """Return the strptime directive for a match of `_DATE_FIELD_PATTERN`, or raise KeyError."""
    if match[1] is not None:
        return match[1].replace("%", "%%")
    return _DIRECTIVE_BY_FIELD.get(match[0]) or _DIRECTIVE_BY_LETTER[match[2]]


def _parse_token(token: str) -> str:
    """Return `token` without its quotes and escapes. An unquoted "?" is a missing value, and becomes ""."""
    is_quoted = len(token) >= 2 and token[0] in "'\"" and token[-1] == token[0]
    if is_quoted:
        return re.sub(r"\\(.)", lambda match: _CHARACTER_BY_ESCAPE.get(match[1], match[1]), token[1:-1])
    return "" if token == "?" else token
