"""What a user should know about how the columns of a training table were read."""

from triarbor.data.columns import CATEGORICAL_FEATURES_OPTION
from triarbor.data.name_hints import is_identifier_name
from triarbor.data.roles import find_role
from triarbor.data.table import Table
from triarbor.errors import Message, Option
from triarbor.model.schema import Column, Schema

_MIN_CATEGORIES_OF_A_ROLE = 5


def describe_training_columns(schema: Schema, table: Table | None) -> list[Message]:
    """Return a message for each column that was parsed from text, is no feature, or lost all its categories.

    Roles are examined only if the training `table` is given.
    """
    messages = []
    for feature, column in enumerate(schema.columns):
        role = find_role(table.get_column(feature)) if table and _may_have_role(column) else None
        if role:
            messages.append(
                Message(
                    f"Column {column.name!r} looks like {role.name}, as {role.reason}. A tree cannot generalize from "
                    "it, and may memorize the rows by it. Drop it from X."
                )
            )
        elif column.text_notation:
            noun = column.period or column.kind.removesuffix("time") or "time"
            messages.append(
                Message(
                    f"Column {column.name!r} is text, and was read as {noun}s. Convert it, or list it in ",
                    CATEGORICAL_FEATURES_OPTION,
                    " to keep it as categories.",
                )
            )
        elif column.has_infrequent and not column.categories:
            messages.append(
                Message(
                    f"Every category of column {column.name!r} is infrequent, so they were all grouped as one. Lower ",
                    Option("min_category_count"),
                    " to keep them apart, or leave the column out.",
                )
            )
    return messages


def _may_have_role(column: Column) -> bool:
    """A quick test, which spares a small fit the conversion and a pass over most columns."""
    if column.kind == "category":
        return column.has_infrequent or len(column.categories) >= _MIN_CATEGORIES_OF_A_ROLE
    return column.kind == "number" and not column.text_notation and is_identifier_name(column.name)
