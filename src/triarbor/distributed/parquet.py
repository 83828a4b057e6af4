"""Support for the command line: connecting to a cluster, and reading and writing Parquet files on it."""

import glob
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import pyarrow as pa
import pyarrow.parquet as pq
from dask.utils import natural_sort_key
from distributed import Client, LocalCluster

from triarbor.data.model_input import encode_for_model
from triarbor.data.table import read_features
from triarbor.distributed.cluster import Cluster
from triarbor.errors import InputError
from triarbor.file_io.prediction_writer import build_prediction_table, serialize_parquet, to_polars_columns
from triarbor.learn.inference import ModelPredictor, make_predictor
from triarbor.model.base import Model
from triarbor.utils.parallel import Executor

_CONNECT_TIMEOUT_SECONDS = 10
_PANDAS_INDEX_PREFIX = "__index_level_"  # of the columns in which pandas stores an unnamed index


@contextmanager
def connect_cluster(n_workers: int | None, scheduler: str | None, memory_limit: str | None) -> Iterator[Client]:
    """Connect to the address `scheduler` or, if it is None, start `n_workers` local workers with `memory_limit`."""
    with ExitStack() as stack:
        try:
            address_or_cluster = scheduler
            if scheduler is None:
                address_or_cluster = stack.enter_context(_start_local_cluster(n_workers, memory_limit))
            client = stack.enter_context(Client(address_or_cluster, timeout=_CONNECT_TIMEOUT_SECONDS))
        except (OSError, ValueError, RuntimeError) as error:
            action = "start the workers" if scheduler is None else f"reach a Dask scheduler at {scheduler}"
            raise InputError(f"Cannot {action}: {error}") from None
        Cluster()  # checks the workers before any task is sent
        yield client


def _start_local_cluster(n_workers: int | None, memory_limit: str | None) -> LocalCluster:
    """Start single-threaded worker processes that listen on the loopback interface only."""
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        memory_limit=memory_limit or "auto",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # even without a dashboard, Dask would bind port 8787
        silence_logs=logging.ERROR,
    )


def find_parquet_files(pattern: str) -> list[str]:
    """Return the absolute paths of the files for `pattern`: a file, a directory or a glob pattern.

    Raise InputError unless there is at least one, and all have the same column names and types.
    """
    if Path(pattern).is_file():
        paths = [pattern]
    else:
        glob_pattern = f"{glob.escape(pattern)}/**/*.parquet" if Path(pattern).is_dir() else pattern
        paths = sorted(glob.glob(glob_pattern, recursive=True), key=natural_sort_key)
    if not paths:
        raise InputError(f"No file matches {pattern}.")
    _require_same_columns(paths)
    return [str(Path(path).resolve()) for path in paths]


def _require_same_columns(paths: list[str]) -> None:
    expected_types = _read_column_types(paths[0])
    for path in paths[1:]:
        actual_types = _read_column_types(path)
        for name in sorted(expected_types.keys() | actual_types.keys()):
            expected_type = expected_types.get(name, "absent")
            actual_type = actual_types.get(name, "absent")
            if actual_type != expected_type:
                raise InputError(
                    f"The files have different schemas: column {name!r} is {expected_type} in {paths[0]}, "
                    f"but {actual_type} in {path}."
                )


def _read_column_types(path: str) -> dict[str, str]:
    """Return the name of each column's Arrow type, ignoring dictionary encoding and the width of offsets."""
    try:
        schema = pq.read_schema(path)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"A cluster reads Parquet files only, and {path} is not one: {error}") from None
    type_by_name = {}
    for field in schema:
        if not field.name.startswith(_PANDAS_INDEX_PREFIX):
            value_type = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
            type_by_name[field.name] = str(value_type).removeprefix("large_")
    return type_by_name


def read_parquet_files(paths: list[str]) -> Any:
    """Return the files as one lazy Dask data frame."""
    return dd.read_parquet(paths, index=False)


def write_predictions(
    model: Model, table: Any, kept_columns: list[str], output_directory: Path, executor: Executor
) -> int:
    """Write a Parquet file for each non-empty partition of the Dask data frame `table`, and return the row count.

    Each file has the `kept_columns` of `table`, and the predictions. `executor` only reports progress.
    """
    cluster = Cluster()
    partitions = table.to_delayed()
    predictor_future = cluster.broadcast_value(make_predictor(model))
    digit_count = len(str(len(partitions)))
    tasks = []
    for partition_index, partition in enumerate(partitions):
        path = output_directory / f"part-{partition_index:0{digit_count}}.parquet"
        tasks.append(dask.delayed(partial(_write_partition, path, kept_columns))(partition, predictor_future))
    row_count_futures = cluster.client.compute(tasks)

    n_rows = 0
    for partition_index, future in enumerate(row_count_futures):
        executor.report_progress(f"predicting partition {partition_index + 1:,} of {len(partitions):,}")
        n_rows += cluster.gather_results(future)
    return n_rows


def _write_partition(path: Path, kept_columns: list[str], frame: Any, predictor: ModelPredictor) -> int:
    """Write the predictions for `frame` to `path`, unless it is empty. Return its row count."""
    if len(frame):
        outputs = predictor.predict_outputs(encode_for_model(read_features(frame), predictor.model), Executor())
        prediction_table = build_prediction_table(to_polars_columns(frame[kept_columns]), predictor.model, outputs)
        path.write_bytes(serialize_parquet(prediction_table))
    return len(frame)
