"""Checking the options that name columns against the columns of a file."""

import difflib
from collections.abc import Collection, Iterable

from triarbor.errors import InputError, Message, MessagePart, Option
from triarbor.file_io.raw_table import RawTable, ReadOptions

_MAX_LISTED_COLUMNS = 20


def require_column(context: MessagePart, name: str, column_names: Collection[str], has_header: bool = True) -> None:
    """Raise an `InputError` unless `name` is in `column_names`. `context`, such as an option, starts the message."""
    if name in column_names:
        return
    name_by_casefold = {column_name.casefold(): column_name for column_name in column_names}
    close_matches = difflib.get_close_matches(name.casefold(), name_by_casefold, n=1)
    listed_names = [repr(column_name) for column_name in list(column_names)[:_MAX_LISTED_COLUMNS]]
    if len(column_names) > _MAX_LISTED_COLUMNS:
        listed_names.append("...")
    if not has_header:
        description = f"The file seems to have no header, so its columns are {', '.join(listed_names)}. "
        hint = Message(
            description, "Name them with ", Option("names"), ", or pass ", Option("header", True), " if it has one."
        )
    elif close_matches:
        hint = Message(f"Did you mean {name_by_casefold[close_matches[0]]!r}?")
    else:
        hint = Message(f"The header has {', '.join(listed_names)}.")
    raise InputError(context, f": there is no column {name!r}. ", hint)


def validate_column_options(
    raw_table: RawTable, options: ReadOptions, target_name: str | None, weight_name: str | None
) -> None:
    """Check that the columns that the arguments name exist, and that none is given two types."""
    column_names = dict.fromkeys(raw_table.cells.columns)  # ordered, with constant-time lookup
    names_by_option: dict[Option, Iterable[str]] = {
        Option("target_name", flag="--target"): [] if target_name is None else [target_name],
        Option("weight_name", flag="--weight"): [] if weight_name is None else [weight_name],
        Option("categorical"): options.categorical,
        Option("numeric"): options.numeric,
        Option("ignore"): options.ignore,
        Option("ordinal"): options.ordinal,
        Option("missing_as_category"): options.missing_as_category,
        Option("missing_values"): options.column_missing_values,
    }
    for option, names in names_by_option.items():
        for name in names:
            require_column(option, name, column_names, raw_table.has_header)
    for option_name in ("categorical", "ordinal"):
        conflicting_names = set(names_by_option[Option(option_name)]).intersection(options.numeric)
        if conflicting_names:
            raise InputError(
                Option(option_name), " and ", Option("numeric"), f" both list the column {min(conflicting_names)!r}."
            )
