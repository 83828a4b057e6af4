"""Running tasks on the current Dask cluster, and the size limits that follow from its workers' memory."""

import pkgutil
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
from dask.delayed import Delayed
from dask.sizeof import sizeof
from distributed import Client, Future, KilledWorker, get_client

from triarbor import __version__
from triarbor.errors import InputError

# Fractions of a worker thread's memory.
_LOCAL_SUBTREE_MEMORY_FRACTION = 1 / 16  # growing a subtree takes several times the size of its rows
_TABLE_MEMORY_FRACTION = 1 / 8
_HISTOGRAM_MEMORY_FRACTION = 1 / 32

# A local subtree is also limited to a fraction of the rows, so that there are enough subtrees to occupy the threads.
_MIN_SUBTREES_PER_THREAD = 0.8
_MIN_SUBTREES = 1.5

_DEFAULT_WORKER_MEMORY = 1 << 34  # bytes, for a worker without a memory limit
_FLOAT_SIZE = 8  # bytes
_REDUCTION_FAN_IN = 16
_WORKER_TIMEOUT_SECONDS = 10


class Cluster:
    """The cluster of the current Dask client. The constructor raises InputError if there is none, or it is unusable.

    Tasks have no side effects and no data is scattered, so Dask can recompute any result that a lost worker held.
    """

    def __init__(self) -> None:
        try:
            self.client: Client = get_client()
        except ValueError:
            raise InputError("A Dask table needs a cluster. Start one first, with dask.distributed.Client().") from None
        self._require_workers()
        self._require_same_version()
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        self.n_threads = sum(worker["nthreads"] for worker in workers)
        self._memory_per_thread = min(
            (worker["memory_limit"] or _DEFAULT_WORKER_MEMORY) / worker["nthreads"] for worker in workers
        )

    def _require_workers(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The Dask scheduler at {self.client.scheduler.address} has had no workers for "
                f"{_WORKER_TIMEOUT_SECONDS} seconds. Start one, or call client.wait_for_workers(1) before fitting."
            ) from None

    def _require_same_version(self) -> None:
        """Raise InputError unless the scheduler and all workers have the client's version of triarbor."""
        for process_name, version in self._get_versions().items():
            if version != __version__:
                problem = f"has triarbor {version}" if isinstance(version, str) else "cannot import triarbor"
                raise InputError(
                    f"{process_name} {problem}. Install triarbor {__version__} on the scheduler and every worker."
                )

    def _get_versions(self) -> dict[str, str | Exception]:
        """Return triarbor's version, or the import error, by the name of each process."""
        # A function of the standard library can be unpickled without triarbor. Package metadata is unreliable:
        # a copy on PYTHONPATH has none, and a broken installation has it.
        attribute_name = "triarbor:__version__"
        try:
            scheduler_version = self.client.run_on_scheduler(pkgutil.resolve_name, attribute_name)
        except ImportError as error:
            scheduler_version = error
        version_by_process = {"The Dask scheduler": scheduler_version}
        for address, version in self.client.run(pkgutil.resolve_name, attribute_name, on_error="return").items():
            version_by_process[f"The Dask worker at {address}"] = version
        return version_by_process

    def get_local_subtree_max_rows(self, n_rows: int, n_features: int) -> int:
        """Return the row count up to which a node's subtree is grown on one worker. It is less than `n_rows`."""
        max_rows = dask.config.get("triarbor.hand-off-rows", None)
        if not max_rows:
            max_rows_in_memory = self._memory_per_thread * _LOCAL_SUBTREE_MEMORY_FRACTION / _get_row_size(n_features)
            min_subtrees = max(_MIN_SUBTREES_PER_THREAD * self.n_threads, _MIN_SUBTREES)
            max_rows = min(max_rows_in_memory, n_rows / min_subtrees)
        return int(min(max_rows, n_rows - 1))

    def get_max_histogram_rows(self, floats_per_row: int) -> int:
        """Return how many distinct values of a feature one task may merge and scan."""
        max_rows = dask.config.get("triarbor.detail-rows", None)
        if not max_rows:
            max_rows = self._memory_per_thread * _HISTOGRAM_MEMORY_FRACTION / (_FLOAT_SIZE * floats_per_row)
        return int(max_rows)

    def get_max_table_rows(self, n_features: int) -> int:
        """Return the row count of the largest table that may be copied to every worker."""
        return int(self._memory_per_thread * _TABLE_MEMORY_FRACTION / _get_row_size(n_features))

    def persist_if_small(self, partitions: list[Delayed]) -> list[Delayed]:
        """Keep `partitions` in the workers' memory if they fit, so that they are not read again at every pass.

        Their total size is estimated from the first partition.
        """
        first_partition = self.client.persist(partitions[0])
        partition_size = self.gather_results(self.client.compute(dask.delayed(sizeof)(first_partition)))
        if partition_size * len(partitions) > self._memory_per_thread * self.n_threads * _TABLE_MEMORY_FRACTION:
            return partitions
        return self.client.persist([first_partition, *partitions[1:]])

    def submit_task(self, function: Callable[..., Any], *futures: Future) -> Future:
        """Submit one task, which calls `function` with the results of `futures`."""
        return self.client.submit(function, *futures, pure=False)

    def map_futures(self, function: Callable[..., Any], futures: Sequence[Future]) -> list[Future]:
        """Submit one task per future, which calls `function` with its result."""
        return list(self.client.map(function, futures, pure=False))

    def broadcast_value(self, value: Any) -> Future:
        """Return a future of `value`, so that it is sent once however many tasks use it."""
        return self.submit_task(partial(_return_value, value))

    def reduce_futures(self, combine: Callable[..., Any], futures: list[Future]) -> Future:
        """Submit a tree reduction of `futures`. `combine` takes any number of results, and returns one."""
        while len(futures) > 1:
            futures = [
                self.submit_task(combine, *futures[start : start + _REDUCTION_FAN_IN])
                for start in range(0, len(futures), _REDUCTION_FAN_IN)
            ]
        return futures[0]

    def gather_results(self, futures: Any) -> Any:
        """Wait for a future, or for nested lists and tuples of them, and return the results in the same structure."""
        try:
            return self.client.gather(futures)
        except KilledWorker:
            raise InputError(
                "Workers repeatedly die on the same task, probably because they run out of memory. Give them more "
                "memory, or use smaller partitions."
            ) from None

    def resolve_future(self, value: Any) -> Any:
        """Return the result of `value` if it is a future, and otherwise `value` itself."""
        return self.gather_results(value) if isinstance(value, Future) else value


def _get_row_size(n_features: int) -> int:
    """Return the bytes of an encoded row: a float and a one-byte bin code per feature, the target and the weight."""
    return (_FLOAT_SIZE + 1) * n_features + 2 * _FLOAT_SIZE


def _return_value(value: Any) -> Any:
    return value
