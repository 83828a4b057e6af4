"""`triarbor fit` and `triarbor predict` on a Dask cluster. Importing this module requires the extra `dask`."""

import secrets
import shutil
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from triarbor.cli.output import format_flag_name, print_notices
from triarbor.cli.parameter_flags import get_parameter_texts, make_params
from triarbor.cli.printing import print_scores
from triarbor.cli.read_options import parse_kept_names, parse_list_flag, parse_ordinal_flag
from triarbor.cli.task import SelectedTask, select_task
from triarbor.cli.training import save_and_print_model
from triarbor.data.table import read_column
from triarbor.errors import InputError, require_extra
from triarbor.file_io.column_options import require_column
from triarbor.learn.model_selection.sampling import delegate_sampling
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.persistence.model_file import SavedModel, read_model
from triarbor.learn.registry import ALGORITHMS, make_learner
from triarbor.learn.validation.folds import make_seed
from triarbor.utils.parallel import Executor

with require_extra("dask", "A cluster"):
    from triarbor.distributed.dataset import DistributedDataset
    from triarbor.distributed.fitting import evaluate_on_cluster, fit_dask_table, fit_on_cluster
    from triarbor.distributed.parquet import connect_cluster, find_parquet_files, read_parquet_files, write_predictions

_FILE_FORMAT_FLAG_NAMES = (
    "missing_values",
    "invalid_as_missing",
    "names",
    "encoding",
    "separator",
    "sheet",
    "decimal",
    "date_order",
    "skip_lines",
    "rename_duplicates",
)
_STORED_TYPES_REASON = "Parquet columns are used as stored."
_MAX_DISTINCT_TARGETS = 1_000  # enough to infer the task


def run_fit_on_cluster(options: Namespace) -> None:
    """Fit, save and print a model. Only an algorithm that supports sharded data is also evaluated."""
    _reject_flags(options, ["numeric", *_FILE_FORMAT_FLAG_NAMES], _STORED_TYPES_REASON)
    _reject_flags(options, ["report"], "Save the model with --output, and run triarbor export on it.")
    paths = find_parquet_files(options.data)
    with connect_cluster(options.workers, options.scheduler, options.memory_limit):
        X, y, weights = _split_columns(read_parquet_files(paths), options)
        task = _select_cluster_task(y, options)
        print(task.format_summary())
        params = _make_cluster_params(options, task.is_regression)
        if not make_learner(params).supports_sharded_data:
            fit_result = fit_dask_table(params, task.is_regression, (X, y, weights), None)
            save_and_print_model(SavedModel(params, fit_result), options)
            return
        with Executor() as executor:
            dataset = DistributedDataset.from_table((X, y, weights), params, task.is_regression)
            partition_count = len(dataset.partitions)
            print(f"Read {dataset.n_rows:,} rows of {len(X.columns):,} columns, in {partition_count:,} partitions.")
            fit_result = fit_on_cluster(params, dataset, executor)
        save_and_print_model(SavedModel(params, fit_result), options)
        if not options.no_score:
            with Executor() as executor, executor.track_stage("scoring"):
                fold_results = evaluate_on_cluster(params, dataset, make_seed(params.random_state), executor)
            print_scores(fold_results)


def run_predict_on_cluster(options: Namespace) -> None:
    """Write the predictions to the new directory `--output`, as one Parquet file per partition."""
    _reject_flags(options, _FILE_FORMAT_FLAG_NAMES, _STORED_TYPES_REASON)
    _reject_flags(options, ["raw", "bom"], "It applies to CSV output, and a cluster writes Parquet.")
    if not options.output or Path(options.output).exists():
        raise InputError("On a cluster, --output must name a new directory, which gets one Parquet file per partition.")
    model = read_model(options.model).fit_result.model
    paths = find_parquet_files(options.data)
    kept_names = parse_kept_names(options)
    with connect_cluster(options.workers, options.scheduler, options.memory_limit), Executor() as executor:
        table = read_parquet_files(paths)
        _require_columns("--keep", kept_names, table)
        with _create_directory_atomically(options.output) as temporary_directory:
            row_count = write_predictions(model, table, kept_names, temporary_directory, executor)
    print_notices(f"Wrote {row_count:,} rows to {options.output}.")


def _reject_flags(options: Namespace, flag_names: Iterable[str], reason: str) -> None:
    """Raise an `InputError` for the first of `flag_names` that the user passed."""
    for flag_name in flag_names:
        if getattr(options, flag_name):
            raise InputError(f"{format_flag_name(flag_name)} is not supported on a cluster. {reason}")


def _require_columns(flag: str, names: Iterable[str], table: Any) -> None:
    for name in names:
        require_column(flag, name, list(table.columns))


def _split_columns(table: Any, options: Namespace) -> tuple[Any, Any, Any]:
    """Return the features, the target and the weights (or None) of the Dask DataFrame's rows that have a target."""
    weight_names = [options.weight] if options.weight else []
    ignored_names = parse_list_flag(options.ignore)
    _require_columns("--target", [options.target], table)
    _require_columns("--weight", weight_names, table)
    _require_columns("--ignore", ignored_names, table)
    _require_columns("--categorical", parse_list_flag(options.categorical), table)

    missing_target_count = int(table[options.target].isna().sum().compute())
    if missing_target_count:
        print_notices(f"Dropped the rows that have no target: {missing_target_count:,}.")
        table = table.dropna(subset=[options.target])
    X = table.drop(columns=list({options.target, *weight_names, *ignored_names}))
    weights = table[options.weight] if options.weight else None
    return X, table[options.target], weights


def _select_cluster_task(y: Any, options: Namespace) -> SelectedTask:
    """Select the task from at most `_MAX_DISTINCT_TARGETS` distinct values of the Dask Series `y`."""
    distinct_values = _take_distinct_values(y.map_partitions(_take_distinct_values).compute())
    # Integers are inferred to be classes only if they repeat, which is assumed for a table of this size.
    target = read_column(distinct_values.repeat(2), options.target)
    return select_task(
        target,
        options.task,
        supports_regression=ALGORITHMS[options.algorithm].regressor is not None,
        is_truncated=len(distinct_values) == _MAX_DISTINCT_TARGETS,
    )


def _take_distinct_values(series: Any) -> Any:
    return series.drop_duplicates().head(_MAX_DISTINCT_TARGETS)


def _make_cluster_params(options: Namespace, is_regression: bool) -> CommonParams:
    """Return the parameters, including `--sampling` and `--categorical`, which on a cluster the learner must apply."""
    params = make_params(options.algorithm, is_regression, get_parameter_texts(options))
    params, remaining_sampling = delegate_sampling(params, options.sampling)
    if remaining_sampling:
        raise InputError("--sampling is not supported on a cluster, except for a forest. Use --class-weight balanced.")
    categorical_names = parse_list_flag(options.categorical)
    if categorical_names:
        params.categorical_features = categorical_names
    params.ordinal_features = parse_ordinal_flag(options.ordinal) or None
    params.missing_as_category = parse_list_flag(options.missing_as_category) or None
    return params


@contextmanager
def _create_directory_atomically(path: str) -> Iterator[Path]:
    """Yield a temporary directory, and rename it to `path` if the block succeeds. `path` is complete or absent."""
    temporary_directory = Path(path).resolve().with_name(f".triarbor-{secrets.token_hex(8)}")
    try:
        temporary_directory.mkdir()
        yield temporary_directory
        temporary_directory.rename(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)
