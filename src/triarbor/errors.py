"""Errors caused by the input, and messages that name options as each front end spells them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Option:
    """A reference to an option within a message: a keyword argument in Python, and a flag on the command line."""

    name: str  # the keyword argument
    value: Any = None  # a value to suggest, as Python takes it
    flag: str = ""  # the whole command-line form, if it does not follow from `name` and `value`


OptionFormatter = Callable[[Option], str]


def format_keyword(option: Option) -> str:
    """Return `option` as a Python caller writes it, such as `skip_lines=[3]`."""
    if option.value is None:
        return f"{option.name}="
    return f"{option.name}={option.value!r}"


class Message:
    """The text of an error or a notice. Options stay separate parts, so users' text is never parsed."""

    def __init__(self, *parts: "MessagePart") -> None:
        self.parts = parts

    def format_text(self, format_option: OptionFormatter) -> str:
        """Join the parts, writing each option with `format_option`."""
        texts = []
        for part in self.parts:
            if isinstance(part, Option):
                texts.append(format_option(part))
            elif isinstance(part, Message):
                texts.append(part.format_text(format_option))
            else:
                texts.append(part)
        return "".join(texts)

    def __str__(self) -> str:
        return self.format_text(format_keyword)


MessagePart = str | Option | Message


class InputError(ValueError):
    """The data or a parameter cannot be used. The message names the cause and the remedy."""

    def __init__(self, *parts: MessagePart) -> None:
        super().__init__(*parts)

    @property
    def message(self) -> Message:
        return Message(*self.args)

    def __str__(self) -> str:
        return str(self.message)


class InputTypeError(InputError, TypeError):
    """The input has an unsupported type."""


class CellError(InputError):
    """One cell is invalid. A file reader uses the attributes to report the line number in place of `row`."""

    def __init__(self, location: str, row: int, problem: MessagePart) -> None:
        super().__init__(f"{location}, row {row} (counting from 0): ", problem)
        self.location = location
        self.row = row
        self.problem = problem

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.location, self.row, self.problem)


class FileProblemsError(InputError):
    """A file has one or more `problems`. Adding all of `remedies` to the options settles them."""

    def __init__(self, problems: Sequence[Message], remedies: Sequence[Option]) -> None:
        parts = _join_parts(problems, "\n")
        if len(problems) > 1:
            parts = ["The file has several problems.\n", *parts, "\nTo settle them all, pass "]
            parts += _join_parts(remedies, ", ")
        super().__init__(*parts)
        self.problems = problems
        self.remedies = remedies

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problems, self.remedies)


def _join_parts(parts: Sequence[MessagePart], separator: str) -> list[MessagePart]:
    separated_parts: list[MessagePart] = []
    for part in parts:
        separated_parts += [separator, part]
    return separated_parts[1:]


class MissingExtraError(InputError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def require_extra(extra: str, feature: str) -> Iterator[None]:
    """Convert a failed import in the block to an error that says to install `extra` in order to use `feature`."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'In the directory that triarbor was installed from, run: pip install ".[{extra}]"'
        raise MissingExtraError(f"{feature} needs the package {error.name}. {advice}") from None
