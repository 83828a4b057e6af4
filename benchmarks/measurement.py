"""How a call is timed: the number of repetitions, and the wait for the idle threads of the previous library."""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

_MIN_REPEAT_COUNT = 3
_MIN_TOTAL_SECONDS = 0.15  # gives a sub-millisecond call hundreds of repetitions
_MAX_TOTAL_SECONDS = 0.6
_IDLE_POLL_SECONDS = 0.01
_IDLE_TIMEOUT_SECONDS = 1.0
_MAX_IDLE_CPU_FRACTION = 0.1


class Measurement(NamedTuple):
    """The time of an operation, and the size and quality of the model that it used."""

    seconds: float
    leaf_count: int | None = None
    test_score: float | None = None  # accuracy or R²


class PeerUnavailableError(Exception):
    """A peer cannot run on the given data. The message gives the reason."""


def wait_until_idle() -> None:
    """Wait until this process uses no CPU time. OpenMP and TBB threads spin for a while after their work ends."""
    deadline = time.perf_counter() + _IDLE_TIMEOUT_SECONDS
    while time.perf_counter() < deadline:
        start_cpu_seconds = time.process_time()
        time.sleep(_IDLE_POLL_SECONDS)
        if time.process_time() - start_cpu_seconds < _MAX_IDLE_CPU_FRACTION * _IDLE_POLL_SECONDS:
            return


def measure_seconds(function: Callable[[], Any]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_min_seconds(function: Callable[[], Any], repeat_limit_seconds: float = math.inf) -> float:
    """Return the minimum time of repeated calls to `function`.

    The first call may load or compile code, so it is repeated at least once, unless it exceeds `repeat_limit_seconds`.
    """
    wait_until_idle()
    first_seconds = measure_seconds(function)
    if first_seconds > repeat_limit_seconds:
        return first_seconds
    durations: list[float] = []
    while _should_repeat(durations):
        durations.append(measure_seconds(function))
    return min(first_seconds, *durations)


def _should_repeat(durations: list[float]) -> bool:
    if len(durations) < _MIN_REPEAT_COUNT:
        return sum(durations) < _MAX_TOTAL_SECONDS
    return sum(durations) < _MIN_TOTAL_SECONDS
