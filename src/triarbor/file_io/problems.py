"""The problems of a file, which are collected so that one message can list them all with their remedies."""

from collections.abc import Sequence
from typing import NamedTuple

from triarbor.errors import FileProblemsError, InputError, Message, MessagePart, Option

_MAX_LISTED_PROBLEMS = 20
_MAX_SKIPPED_LINES = 100  # more invalid lines have a common cause, which skipping them would hide


class Problem(NamedTuple):
    """Something that prevents reading a file."""

    message: Message  # with its own advice
    remedy: Option  # an option that settles it


def make_line_problem(description: str, line_numbers: list[int], row_count: int, *advice: MessagePart) -> Problem:
    """Return the problem of lines that are no valid rows, or raise it if too many of `row_count` rows have it.

    `description` is about the first of them, and `advice` continues the sentence with the remedy.
    """
    if len(line_numbers) > 1:
        description += f" In all, {len(line_numbers):,} lines have such a problem."
    if len(line_numbers) > min(_MAX_SKIPPED_LINES, max(row_count / 2, 1)):
        raise InputError(f"{description} Correct the file", *advice, ".")
    remedy = Option("skip_lines", line_numbers)
    return Problem(Message(f"{description} Correct it, or pass ", remedy, *advice, "."), remedy)


def raise_problems(problems: Sequence[Problem]) -> None:
    """Raise a `FileProblemsError` for `problems`, if there are any."""
    if not problems:
        return
    remedy_by_name: dict[str, Option] = {}
    for _, remedy in problems:
        earlier_remedy = remedy_by_name.get(remedy.name)
        if earlier_remedy and isinstance(remedy.value, list):
            remedy = Option(remedy.name, sorted({*earlier_remedy.value, *remedy.value}))
        remedy_by_name[remedy.name] = remedy
    messages = [problem.message for problem in problems[:_MAX_LISTED_PROBLEMS]]
    if len(problems) > _MAX_LISTED_PROBLEMS:
        messages.append(Message(f"There are {len(problems) - _MAX_LISTED_PROBLEMS:,} more."))
    raise FileProblemsError(messages, list(remedy_by_name.values()))
