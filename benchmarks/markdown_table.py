"""Printing results incrementally as the Markdown tables of docs/benchmarks.md."""

from typing import Any


def print_row(*cells: Any) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*column_names: str) -> None:
    """Start a new table."""
    separators = ["---"] * len(column_names)
    print()
    print_row(*column_names)
    print_row(*separators)
