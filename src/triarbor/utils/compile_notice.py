"""The notice that a job is waiting for the compiler."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_MAX_PAUSE_SECONDS = 1.0  # between two compilations of one wait

_CACHED_NOTICE = (
    "triarbor: compiling the code that this job needs, which can take some seconds. It is cached for later runs; "
    "`triarbor precompile` compiles everything at once."
)
_UNCACHED_NOTICE = (
    "triarbor: compiling the code that this job needs, which can take some seconds. No cache directory is writable, so "
    "the next run will compile it again; set NUMBA_CACHE_DIR to one that is."
)


class CompileNotice:
    """Announces every wait on a terminal or in a notebook. A log gets only the first. Compilations never overlap."""

    def __init__(self) -> None:
        self.is_enabled = True
        self._last_stop_time: float | None = None

    @contextmanager
    def announce_wait(self, is_cache_writable: Callable[[], bool]) -> Iterator[None]:
        """Return a context for one compilation, which prints to standard error unless it continues a wait."""
        if self.is_enabled and sys.stderr is not None and self._starts_visible_wait():
            print(_CACHED_NOTICE if is_cache_writable() else _UNCACHED_NOTICE, file=sys.stderr, flush=True)
        self._last_stop_time = time.monotonic()
        yield
        self._last_stop_time = time.monotonic()

    def _starts_visible_wait(self) -> bool:
        if self._last_stop_time is None:
            return True
        is_interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
        return is_interactive and time.monotonic() - self._last_stop_time > _MAX_PAUSE_SECONDS


COMPILE_NOTICE = CompileNotice()
