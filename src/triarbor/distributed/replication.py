"""Jobs on a table that fits in each worker's memory.

One worker, the coordinator, runs the in-memory code, and submits its trees or folds as tasks to all the workers.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from distributed import worker_client

from triarbor.distributed.cluster import Cluster
from triarbor.distributed.pairing import concatenate_rows, pair_partitions
from triarbor.errors import InputError
from triarbor.utils.parallel import REMOTE_EXECUTOR, Executor

Result = TypeVar("Result")


def run_on_whole_table(
    function: Callable[[Any, Any, Any], Result], X: Any, y: Any, sample_weight: Any, operation_name: str
) -> Result:
    """Load the Dask collections into one worker's memory, and return `function(X, y, sample_weight)` from there.

    `operation_name` is used in the error message if the table is too large.
    """
    cluster = Cluster()
    partitions, n_rows = pair_partitions(cluster, X, y, sample_weight)
    max_rows = cluster.get_max_table_rows(n_features=X.shape[1])
    if n_rows > max_rows:
        raise InputError(
            f"{operation_name} needs the whole table on each worker, and the workers have memory for {max_rows:,} of "
            f"its {n_rows:,} rows. Fit one ID3, C4.5 or CART tree, which supports a table of any size, take a sample, "
            "or give the workers more memory."
        )
    result_future = cluster.submit_task(partial(_run_coordinator, function), *cluster.client.compute(partitions))
    return cluster.gather_results(result_future)


def _run_coordinator(function: Callable[[Any, Any, Any], Result], *partitions: tuple[Any, Any, Any]) -> Result:
    """Call `function` on the concatenated (X, y, sample_weight), with its executors' jobs sent to the cluster."""
    token = REMOTE_EXECUTOR.set(_map_on_workers)
    try:
        X_parts, y_parts, weight_parts = zip(*partitions, strict=True)
        X = concatenate_rows(*X_parts)
        y = concatenate_rows(*y_parts)
        sample_weight = None if weight_parts[0] is None else concatenate_rows(*weight_parts)
        return function(X, y, sample_weight)
    finally:
        REMOTE_EXECUTOR.reset(token)


def _map_on_workers(job: Callable[[Any, Executor], Result], items: Sequence[Any]) -> list[Result]:
    """From within a task, run `job` as one new task per item, and return the results in order."""
    with worker_client() as client:
        # Scattered data cannot be recomputed, so every worker gets a copy in case one is lost.
        job_future = client.scatter(job, broadcast=True, hash=False)
        result_futures = [client.submit(partial(_run_job, item), job_future, pure=False) for item in items]
        return list(client.gather(result_futures))


def _run_job(item: Any, job: Callable[[Any, Executor], Result]) -> Result:
    return job(item, Executor())
