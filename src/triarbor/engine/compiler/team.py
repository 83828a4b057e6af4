"""A team of threads that wait for tasks inside compiled code.

Handing a task to a Python thread takes as long as splitting a small node. A team's workers poll shared counters
instead, and start a task within a microsecond. The leader, which is the thread that submits the tasks, takes any that
no worker has claimed. So a worker that the system has not scheduled delays nothing.
"""

import ctypes
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numba.core import types

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import add_atomically, call_python, load_atomically, store_atomically
from triarbor.engine.compiler.structs import Callback, Int64View, Struct, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.utils.parallel import Executor

Task = Callable[[Any, int, int], None]  # (context, thread_index, task_index)

# Offsets into `Team.counters`, far enough apart that the processor never loads two together.
_COUNTER_STRIDE = 16
_IS_CLOSED = 0
_COMPLETED_COUNT = _COUNTER_STRIDE
_FIRST_QUEUE = 2 * _COUNTER_STRIDE  # then, per thread, the number of unclaimed tasks in its queue

_SPIN_COUNT = 4096  # polls before a waiting thread starts to yield its core
_MAX_IDLE_COUNT = _SPIN_COUNT + 4096  # polls before it returns to Python
_IDLE_SLEEP_SECONDS = 2e-4

if sys.platform == "win32":
    _yield_function = ctypes.windll.kernel32.SwitchToThread
else:
    _yield_function = ctypes.CDLL(None).sched_yield
llvm.add_symbol("triarbor_yield_core", ctypes.cast(_yield_function, ctypes.c_void_p).value)
_yield_core = types.ExternalFunction("triarbor_yield_core", types.int32())


@define_struct
class Team(Struct):
    """Thread 0 is the leader. Task i starts in the queue of thread i % n_threads, whose cache may hold its data."""

    n_threads: int
    counters: Int64View
    check_interrupt: Callback  # raises if the job has been interrupted or a thread has failed
    task: Task
    context: Struct
    n_tasks: int


@contextmanager
def start_team(executor: Executor, n_threads: int) -> Iterator[Team]:
    """Return a context with a team of `n_threads` threads of `executor`, counting the calling one."""
    if n_threads == 1:
        yield Team(n_threads=1, check_interrupt=executor.raise_if_cancelled)
        return
    counters = np.zeros(_FIRST_QUEUE + n_threads * _COUNTER_STRIDE, np.int64)

    def check_interrupt() -> None:
        executor.raise_if_cancelled()
        if counters[_IS_CLOSED]:
            raise CancelledError

    def run_worker(thread_index: int) -> None:
        try:
            while not _serve_tasks(team, thread_index):
                time.sleep(_IDLE_SLEEP_SECONDS)
        finally:
            counters[_IS_CLOSED] = 1

    team = Team(n_threads=n_threads, counters=counters, check_interrupt=check_interrupt)
    futures = [executor.submit_task(partial(run_worker, thread_index)) for thread_index in range(1, n_threads)]
    try:
        yield team
    finally:
        counters[_IS_CLOSED] = 1
        errors = [future.exception() for future in futures if not future.cancel()]
        for error in errors:
            if error is not None and not isinstance(error, CancelledError):
                raise error


@inline_function
def _count_queued_tasks(team: Team, queue_index: int) -> int:
    return (team.n_tasks - queue_index + team.n_threads - 1) // team.n_threads


@subroutine
def _run_unclaimed_tasks(team: Team, thread_index: int) -> int:
    """Empty this thread's queue and then the others, and return the number of tasks that it ran."""
    counters = team.counters
    task_count = 0
    for offset in range(team.n_threads):
        queue_index = (thread_index + offset) % team.n_threads
        counter_index = _FIRST_QUEUE + queue_index * _COUNTER_STRIDE
        while load_atomically(counters, counter_index) > 0:
            unclaimed_count = add_atomically(counters, counter_index, -1)
            if unclaimed_count > 0:  # the leader now waits for this task, so the fields of `team` stay valid
                position = _count_queued_tasks(team, queue_index) - unclaimed_count
                team.task(team.context, thread_index, queue_index + position * team.n_threads)
                task_count += 1
    if task_count:
        add_atomically(counters, _COMPLETED_COUNT, task_count)
    return task_count


@subroutine
def _serve_tasks(team: Team, thread_index: int) -> bool:
    """Run tasks as they arrive. Return True when the team is closed, or False after some idle milliseconds."""
    counters = team.counters
    queue_counter_index = _FIRST_QUEUE + thread_index * _COUNTER_STRIDE
    idle_count = 0
    while not load_atomically(counters, _IS_CLOSED):
        idle_count += 1
        if load_atomically(counters, queue_counter_index) > 0:
            _run_unclaimed_tasks(team, thread_index)
            idle_count = 0
        elif idle_count > _MAX_IDLE_COUNT:
            return False
        elif idle_count > _SPIN_COUNT:
            _yield_core()
    return True


@subroutine
def _run_on_team(team: Team, task: Task, context: Struct, n_tasks: int) -> None:
    counters = team.counters
    team.task = task
    team.context = context
    team.n_tasks = n_tasks
    store_atomically(counters, _COMPLETED_COUNT, 0)
    for queue_index in range(team.n_threads):
        store_atomically(counters, _FIRST_QUEUE + queue_index * _COUNTER_STRIDE, _count_queued_tasks(team, queue_index))
    _run_unclaimed_tasks(team, 0)
    wait_count = 0
    while load_atomically(counters, _COMPLETED_COUNT) < n_tasks:
        wait_count += 1
        if wait_count > _MAX_IDLE_COUNT:
            call_python(team.check_interrupt)
            wait_count = _SPIN_COUNT
        elif wait_count > _SPIN_COUNT:
            _yield_core()


@subroutine
def run_team_tasks(team: Team, task: Task, context: Struct, n_tasks: int) -> None:
    """Call `task(context, thread_index, task_index)` for each task index, and wait. Only the leader may call this."""
    if team.n_threads > 1 and n_tasks > 1:
        _run_on_team(team, task, context, n_tasks)
        return
    for task_index in range(n_tasks):
        task(context, 0, task_index)
