"""Reader for JSON Lines. A key may mix types, so values become strings, among which the numbers are marked."""

import json
from dataclasses import replace
from typing import Any

from triarbor.errors import InputError
from triarbor.file_io.problems import make_line_problem
from triarbor.file_io.raw_table import RawTable, ReadOptions, TypedNumber, build_raw_table, require_table_size


def read_json_lines(text: str, options: ReadOptions) -> RawTable:
    """Read one JSON object per line. The columns are all the keys, in order of first appearance."""
    decoder = json.JSONDecoder(parse_float=TypedNumber, parse_int=TypedNumber, parse_constant=str)
    skipped_lines = set(options.skip_lines)
    fields_by_line_number = {}
    invalid_lines = []
    for line_number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line_number in skipped_lines:
            continue
        try:
            fields = decoder.decode(line)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            invalid_lines.append(line_number)
            fields = {}
        fields_by_line_number[line_number] = fields

    problems = []
    if invalid_lines:
        description = f"Line {invalid_lines[0]} is not a JSON object."
        problems.append(make_line_problem(description, invalid_lines, len(fields_by_line_number)))
    header = list(dict.fromkeys(name for fields in fields_by_line_number.values() for name in fields))
    require_table_size(len(fields_by_line_number), len(header), len(text))
    records = [
        (line_number, [_format_value(fields.get(name)) for name in header])
        for line_number, fields in fields_by_line_number.items()
    ]
    try:
        raw_table = build_raw_table(header, records, options)
    except UnicodeError:
        raise InputError("The file has a \\u escape that is not a Unicode character.") from None
    return replace(raw_table, problems=raw_table.problems + problems)


def _format_value(value: Any) -> str:
    """Return a string as it is, None as a blank cell, and any other `value` as JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    return json.dumps(value, ensure_ascii=False)
