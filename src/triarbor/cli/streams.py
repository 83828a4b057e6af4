"""Standard output and error, guarded so that a failed write is neither silent nor fatal to a command's files."""

import contextlib
import errno
import io
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO


class OutputAborted(Exception):
    """Standard output has failed, and the command has nothing else to write."""


class GuardedWriter(io.RawIOBase):
    """Writes to the binary layer of `stream`. It records the first error, and discards everything after it."""

    def __init__(self, stream: TextIO | None) -> None:
        self.error: OSError | None = None
        self.aborts_on_error = False  # whether the first error also raises `OutputAborted`
        self._stream = stream

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()

    def fileno(self) -> int:
        return super().fileno() if self._stream is None else self._stream.fileno()

    def write(self, content: Any) -> int:
        if self.error is not None:
            return len(content)
        try:
            if self._stream is None:
                raise OSError(errno.EBADF, os.strerror(errno.EBADF))
            # Bypass the stream's own buffer, which would retry the failed write when Python exits.
            raw_stream = getattr(self._stream.buffer, "raw", self._stream.buffer)
            written_count = raw_stream.write(content)
            return int(written_count or 0)  # the BufferedWriter above retries after a partial write
        except OSError as error:
            self.error = error
            if self.aborts_on_error:
                raise OutputAborted from None
            return len(content)


@contextlib.contextmanager
def guard_standard_streams() -> Iterator[GuardedWriter]:
    """Replace `sys.stdout` and `sys.stderr` by guarded streams, and yield the writer of the former."""
    stdout_writer = GuardedWriter(sys.stdout)
    stderr_writer = GuardedWriter(sys.stderr)
    with (
        contextlib.redirect_stdout(_wrap_writer(stdout_writer, sys.stdout)),
        contextlib.redirect_stderr(_wrap_writer(stderr_writer, sys.stderr)),
    ):
        yield stdout_writer
        sys.stderr.flush()


def _wrap_writer(writer: GuardedWriter, stream: TextIO | None) -> TextIO:
    """Return a text stream that behaves as `stream` does. One without a binary layer cannot fail, and is kept."""
    if stream is None:
        return io.TextIOWrapper(io.BufferedWriter(writer), encoding="utf-8", errors="backslashreplace")
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    stream.flush()
    is_interactive = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(
        io.BufferedWriter(writer), encoding=stream.encoding, errors="backslashreplace", line_buffering=is_interactive
    )
