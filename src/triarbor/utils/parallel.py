"""The executor, which runs the tasks of one job on a thread pool, and its cancellation."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from functools import cached_property, partial
from itertools import count
from typing import Any, Self, TypeVar

from triarbor.utils.progress import Progress, ProgressTracker

Result = TypeVar("Result")
Job = Callable[[Any, "Executor"], Result]

# Set on the Dask worker that coordinates a fit. It maps a job over items on the other workers.
REMOTE_EXECUTOR: ContextVar[Callable[[Any, Sequence[Any]], list[Any]] | None] = ContextVar(
    "remote_executor", default=None
)

# The cost of a task is measured in table cells.
_MIN_PARALLEL_COST = 100_000  # a cheaper job ends before a thread has started
_MAX_TASK_COST = 1 << 22  # so that a task ends well within a second, and Ctrl-C is handled between tasks
_TASKS_PER_THREAD = 2


def get_effective_n_jobs(n_jobs: int | None) -> int:
    """Return the thread count for `n_jobs`, as joblib does, except that None means every core outside a worker."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    if n_jobs is None and _is_inside_worker():
        return 1
    import joblib  # slow to import

    core_count = int(joblib.cpu_count())  # respects CPU affinity and container quotas
    if n_jobs is None:
        return core_count
    return max(core_count + 1 + n_jobs, 1)


def _is_inside_worker() -> bool:
    """Return whether this is a joblib or Dask worker. A library that has not been imported has no workers."""
    joblib = sys.modules.get("joblib.parallel")
    if joblib and joblib.get_active_backend()[0].nesting_level:
        return True
    dask_worker = sys.modules.get("distributed.worker")
    return bool(dask_worker and hasattr(dask_worker.thread_state, "execution_state"))


class CancellationToken:
    """Tells the worker threads of a job that it has been interrupted or has failed."""

    def __init__(self) -> None:
        self._is_cancelled = False

    def set_cancelled(self) -> None:
        self._is_cancelled = True

    def raise_if_cancelled(self) -> None:
        if self._is_cancelled:
            raise CancelledError


class Executor:
    """Runs the tasks of one job on `n_jobs` threads. As a context manager, it cancels the remaining tasks on exit."""

    def __init__(self, n_jobs: int | None = 1) -> None:
        self._n_jobs = n_jobs
        self._pool: ThreadPoolExecutor | None = None
        self._progress = ProgressTracker()
        self._cancellation = CancellationToken()

    @cached_property
    def n_threads(self) -> int:
        """Computed on first use, because counting the cores takes longer than a small job."""
        return get_effective_n_jobs(self._n_jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cancellation.set_cancelled()
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        self._progress.close()

    def get_thread_count(self, total_cost: int) -> int:
        """Return how many threads a job of `total_cost` cells justifies."""
        return 1 if total_cost < _MIN_PARALLEL_COST else self.n_threads

    def submit_task(self, task: Callable[[], Result]) -> Future[Result]:
        """Start `task` on one of the `n_threads` - 1 other threads."""
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self.n_threads - 1, "triarbor")
        return self._pool.submit(task)

    def raise_if_cancelled(self) -> None:
        """On a worker thread, raise CancelledError if the job has been interrupted or has failed."""
        self._cancellation.raise_if_cancelled()

    def get_task_size(self, total_cost: int) -> int:
        """Return the cost of one task, for a job of `total_cost` cells."""
        min_task_cost = _MIN_PARALLEL_COST // 2
        task_cost = total_cost
        if total_cost > min_task_cost and self.n_threads > 1:
            task_count = _TASKS_PER_THREAD * self.n_threads
            task_cost = max(-(-total_cost // task_count), min_task_cost)
        return max(min(task_cost, _MAX_TASK_COST), 1)

    def generate_slices(self, item_count: int, total_cost: int) -> list[slice]:
        """Split `item_count` items, which cost `total_cost` cells together, into one contiguous slice per task."""
        slice_count = min(-(-total_cost // self.get_task_size(total_cost)), item_count)
        return [
            slice(item_count * index // slice_count, item_count * (index + 1) // slice_count)
            for index in range(slice_count)
        ]

    def run_tasks(self, tasks: Sequence[Callable[[], Result]], total_cost: int) -> list[Result]:
        """Return the results of `tasks` in order. They run in parallel if `total_cost` cells justify it."""
        if len(tasks) < 2 or self.get_thread_count(total_cost) == 1:
            return [task() for task in tasks]
        futures = [self.submit_task(task) for task in tasks]
        # This thread takes the tasks that no other has started: it is running, and the data is in its cache.
        results = {index: tasks[index]() for index, future in enumerate(futures) if future.cancel()}
        return [results[index] if index in results else future.result() for index, future in enumerate(futures)]

    def map_sequential(self, job: Job[Result], items: Sequence[Any]) -> list[Result]:
        """Call `job(item, executor)` for one item at a time with every thread, or in parallel on a cluster."""
        remote_executor = REMOTE_EXECUTOR.get()
        if remote_executor:
            return remote_executor(job, items)
        return [job(item, self) for item in items]

    def map_parallel(self, job: Job[Result], items: Sequence[Any], description: str) -> list[Result]:
        """Call `job(item, executor)` on one thread per item. `description` names the items in progress reports."""
        completed_counts = count(1)

        def run_job(item: Any) -> Result:
            result = job(item, _WorkerExecutor(self._cancellation))
            fraction = next(completed_counts) / len(items)
            self.report_progress(f"{fraction:.0%} of {description}", fraction)
            return result

        return self.run_tasks([partial(run_job, item) for item in items], _MIN_PARALLEL_COST)

    def map_jobs(self, job: Job[Result], items: Sequence[Any], description: str) -> list[Result]:
        """Use `map_parallel` if `items` can occupy every local thread, and `map_sequential` otherwise."""
        if REMOTE_EXECUTOR.get() or len(items) == 1 or len(items) < self.n_threads:
            return self.map_sequential(job, items)
        return self.map_parallel(job, items, description)

    def track_stage(self, description: str, fraction: float | None = None) -> AbstractContextManager[None]:
        """Return a context in which progress reports start with `description`. `fraction` is completed so far."""
        return self._progress.track_stage(Progress(description, fraction))

    def report_progress(self, status: str, fraction: float | None = None) -> None:
        """Report `status`. On a worker thread, raise CancelledError instead if the job has been cancelled."""
        self._progress.update(Progress(status, fraction))


class _WorkerExecutor(Executor):
    """The single-threaded executor for one item of `map_parallel`. Only the parent job reports progress."""

    def __init__(self, cancellation: CancellationToken) -> None:
        super().__init__()
        self._cancellation = cancellation

    def track_stage(self, description: str, fraction: float | None = None) -> AbstractContextManager[None]:
        return nullcontext()

    def report_progress(self, status: str, fraction: float | None = None) -> None:
        self.raise_if_cancelled()
