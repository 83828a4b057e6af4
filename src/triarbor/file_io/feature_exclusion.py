"""The features that the commands exclude from training: empty columns, identifiers and free text.

Only the command line shows the reasons, so they name its flags.
"""

from collections.abc import Container

from triarbor.data.columns import RawColumn
from triarbor.data.name_hints import is_identifier_name
from triarbor.data.roles import ColumnPosition, find_role
from triarbor.file_io.raw_table import RawTable
from triarbor.utils.arrays import Int64Array

IGNORED_REASON = "--ignore"


def find_uninformative_features(
    features: list[RawColumn], exempt_names: Container[str], raw_table: RawTable, row_indices: Int64Array
) -> dict[str, str]:
    """Return the reason to exclude each uninformative feature, by name.

    `row_indices`, of shape (n_rows,), has each row's index from before the rows without a target were dropped.
    """
    first_name = raw_table.cells.columns[0]
    unnamed_names = {first_name} & {"column 1" if raw_table.has_header else "column_1"}
    reason_by_name = {}
    counter_names = []
    for column in features:
        if column.name in exempt_names:
            continue
        if column.is_missing.all():
            reason_by_name[column.name] = "every cell is missing"
            continue
        is_unnamed = column.name in unnamed_names
        role = find_role(column, ColumnPosition(row_indices, is_unnamed, is_index=is_unnamed and raw_table.has_header))
        if role:
            if role.name == "a row counter" and not is_unnamed and not is_identifier_name(column.name):
                counter_names.append(column.name)
            flag = "--categorical" if column.is_coded else "--numeric"
            reason_by_name[column.name] = f"{role.name}, as {role.reason}; {flag} keeps it"
    if len(reason_by_name) < len(features):
        return reason_by_name
    # The only feature of a small example is often x = 1, 2, 3.
    return {name: reason for name, reason in reason_by_name.items() if name not in counter_names}
