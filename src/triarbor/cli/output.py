"""Writing a command's result to a file or standard output, and its notices to standard error."""

import csv
import io
import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence

from triarbor.errors import InputError, Message, MessagePart, Option
from triarbor.formatting.values import escape_text
from triarbor.utils.atomic_write import probe_writable, write_atomically


def format_flag_name(name: str) -> str:
    """Return the flag for a keyword argument, such as `--max-depth` for `max_depth`."""
    return "--" + name.replace("_", "-")


def format_flag(option: Option) -> str:
    """Return `option` as it is written on the command line, such as `--skip-lines 3,4`."""
    if option.flag:
        return option.flag
    flag = format_flag_name(option.name)
    if option.value is None or option.value is True:
        return flag
    if option.value is False:
        return format_flag_name(f"no_{option.name}")
    if not isinstance(option.value, list):
        return f"{flag} {option.value}"
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(option.value)
    return f"{flag}{'=' if line.getvalue().startswith('-') else ' '}{_quote_argument(line.getvalue())}"


def format_command(arguments: Sequence[str], options: Sequence[Option]) -> str:
    """Return the command line with `arguments`, followed by the flags for `options`."""
    return " ".join(["triarbor", *map(_quote_argument, arguments), *map(format_flag, options)])


def _quote_argument(argument: str) -> str:
    """Quote `argument` for a POSIX shell. Unlike `shlex.quote`, this leaves Chinese text as it is."""
    return argument if re.fullmatch(r"[\w@%+=:,./-]+", argument) else shlex.quote(argument)


def print_notices(*messages: MessagePart) -> None:
    """Print each message on its own line of standard error, with its options written as flags."""
    for message in messages:
        text = Message(message).format_text(format_flag)
        print(f"triarbor: {escape_text(text)}", file=sys.stderr)


def require_writable(flag: str, path: str | None, other_paths: Iterable[str | None]) -> None:
    """Raise an `InputError` if `path`, the value of `flag`, is not writable or is one of the command's `other_paths`.

    Commands call this before they do any work. A path of None means that its flag was not given.
    """
    if path is None:
        return
    for other_path in other_paths:
        if other_path and os.path.realpath(path) == os.path.realpath(other_path):
            raise InputError(f"{flag} would overwrite {path}, which this command also uses. Specify a different file.")
    try:
        probe_writable(path)
    except OSError as error:
        raise InputError(f"{flag}: cannot write {path}: {error.strerror}.") from None


def write_output(content: bytes, path: str | None) -> None:
    """Write `content` to `path` atomically, or to standard output if `path` is None."""
    if path is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
    else:
        write_atomically(path, content)
        print_notices(f"Wrote {path}.")
