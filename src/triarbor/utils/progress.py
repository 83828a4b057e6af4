"""Progress reporting. Nothing is reported unless a callback is installed with `report_progress`."""

import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

_INITIAL_DELAY_SECONDS = 1.5  # shorter jobs report nothing
_REFRESH_SECONDS = 0.2
_BAR_WIDTH = 12


class Progress(NamedTuple):
    """The state of a running job."""

    message: str
    fraction: float | None  # the completed fraction of the outermost stage that knows its size


ProgressCallback = Callable[[Progress | None], None]

_CALLBACK: ContextVar[ProgressCallback | None] = ContextVar("progress_callback", default=None)


@contextmanager
def report_progress(callback: ProgressCallback | None = None) -> Iterator[None]:
    """Report the progress of long fits and predictions within a `with` block.

    Parameters
    ----------
    callback : callable, default=None
        Called at most 5 times per second, once a job has run for 1.5 seconds, and possibly from a worker thread. Its
        argument has `message`, and `fraction` (from 0 to 1, or None if unknown). It is called with None when such a
        job ends. By default, a progress bar is drawn on standard error if that is a terminal.

    Examples
    --------
    >>> from triarbor import CARTClassifier, report_progress
    >>> with report_progress():
    ...     model = CARTClassifier().fit([[0], [1]], ["a", "b"])
    """
    token = _CALLBACK.set(callback or _TerminalProgressBar())
    try:
        yield
    finally:
        _CALLBACK.reset(token)


class ProgressTracker:
    """The nested stages of one job. It throttles the calls to the callback that was installed when it was created."""

    def __init__(self) -> None:
        self._callback = _CALLBACK.get()
        self._stages: list[Progress] = []
        self._next_update_time = time.monotonic() + _INITIAL_DELAY_SECONDS
        self._has_reported = False

    @contextmanager
    def track_stage(self, stage: Progress) -> Iterator[None]:
        """Prefix `stage` to the updates within the block."""
        self._stages.append(stage)
        yield
        self._stages.pop()

    def update(self, status: Progress) -> None:
        if self._callback is None or time.monotonic() < self._next_update_time:
            return
        self._next_update_time = time.monotonic() + _REFRESH_SECONDS
        self._has_reported = True
        stages = [*self._stages, status]
        message = ", ".join(stage.message for stage in stages)
        fraction = next((stage.fraction for stage in stages if stage.fraction is not None), None)
        self._callback(Progress(message, fraction))

    def close(self) -> None:
        if self._callback is not None and self._has_reported:
            self._callback(None)


class _TerminalProgressBar:
    """A progress callback that redraws one line of standard error, and erases it when the job ends."""

    def __init__(self) -> None:
        self._line_width = 0

    def __call__(self, progress: Progress | None) -> None:
        if not (sys.stderr and sys.stderr.isatty()):
            return
        if progress is None:
            print("\r" + " " * self._line_width, end="\r", file=sys.stderr, flush=True)
            self._line_width = 0
            return
        line = f"triarbor: {_format_bar(progress.fraction)}{progress.message}"
        line = line[: shutil.get_terminal_size().columns - 1].ljust(self._line_width)
        self._line_width = len(line)
        print("\r" + line, end="", file=sys.stderr, flush=True)


def _format_bar(fraction: float | None) -> str:
    if fraction is None:
        return ""
    filled_width = round(fraction * _BAR_WIDTH)
    return f"[{'#' * filled_width:<{_BAR_WIDTH}}] "
