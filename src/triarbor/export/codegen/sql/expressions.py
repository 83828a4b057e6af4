"""SQL expressions with any number of operands, grouped to stay within the limits of the databases."""

from collections.abc import Iterator
from typing import TypeVar

# Databases limit the depth of an expression, and a chain of binary operators is as deep as it is long.
MAX_OPERANDS = 32
_MAX_FUNCTION_ARGUMENTS = 100

Item = TypeVar("Item")


def split_into_chunks(items: list[Item], chunk_size: int) -> Iterator[list[Item]]:
    """Yield consecutive slices of `items` of length `chunk_size`. The last may be shorter."""
    for start in range(0, len(items), chunk_size):
        yield items[start : start + chunk_size]


def join_operands(operator: str, operands: list[str]) -> str:
    """Join `operands` with the associative `operator`, in parenthesized groups of at most `MAX_OPERANDS`."""
    while len(operands) > MAX_OPERANDS:
        operands = [f"({operator.join(chunk)})" for chunk in split_into_chunks(operands, MAX_OPERANDS)]
    return operator.join(operands)


def build_variadic_call(function_name: str, arguments: list[str]) -> str:
    """Apply an associative function such as GREATEST to `arguments`, in nested calls if there are too many for one."""
    while len(arguments) > 1:
        arguments = [
            f"{function_name}({', '.join(chunk)})" if len(chunk) > 1 else chunk[0]
            for chunk in split_into_chunks(arguments, _MAX_FUNCTION_ARGUMENTS)
        ]
    return arguments[0]


def build_coalesce(expressions: list[str]) -> str:
    """Return the first of `expressions` that is not NULL."""
    if len(expressions) == 1:
        return expressions[0]
    return f"COALESCE({', '.join(expressions)})"
