"""Matching the columns of a table to the features of a schema."""

from collections.abc import Iterable, Sequence

from triarbor.data.table import Table
from triarbor.errors import InputError
from triarbor.model.schema import Schema

_MAX_LISTED_NAMES = 10


def match_columns(table: Table, schema: Schema, model_name: str = "the model") -> Sequence[int]:
    """Return the index in `table` of each column of `schema`, as a `range` if the columns are the same.

    Columns are matched by name if both have names, and otherwise by position. Error messages use `model_name`.
    """
    feature_count = len(schema.columns)
    if not (schema.has_names and table.has_names):
        if len(table.names) != feature_count:
            # scikit-learn's estimator checks match this wording.
            raise InputError(
                f"X has {len(table.names)} features, but {model_name} is expecting {feature_count} features as input."
            )
        return range(feature_count)

    feature_names = [column.name for column in schema.columns]
    if feature_names == table.names:
        return range(feature_count)
    index_by_name = {name: index for index, name in enumerate(table.names)}
    absent_names = [name for name in feature_names if name not in index_by_name]
    if absent_names:
        raise InputError(f"The table lacks columns that {model_name} was fitted on: {format_names(absent_names)}.")
    return [index_by_name[name] for name in feature_names]


def format_names(names: Iterable[object]) -> str:
    """Return `names` quoted and comma-separated for a message, truncated after `_MAX_LISTED_NAMES`."""
    quoted_names = [repr(name) for name in names]
    text = ", ".join(quoted_names[:_MAX_LISTED_NAMES])
    if len(quoted_names) > _MAX_LISTED_NAMES:
        text += f" and {len(quoted_names) - _MAX_LISTED_NAMES} more"
    return text
