"""Training and prediction on a Dask cluster. Dask is optional and slow to import, so it loads on the first call."""

from collections.abc import Callable
from typing import Any, TypeVar

from triarbor.errors import require_extra
from triarbor.learn.fit_result import FitResult
from triarbor.learn.parameters.trees import CommonParams
from triarbor.utils.arrays import Array

Result = TypeVar("Result")


def fit_dask_table(
    params: CommonParams, is_regression: bool, table: tuple[Any, Any, Any], validation_table: tuple[Any, Any] | None
) -> FitResult:
    """Fit on `table`, which is (X, y, sample_weight) as Dask collections. `validation_table` is (X_val, y_val)."""
    with require_extra("dask", "A Dask table"):
        from triarbor.distributed.fitting import fit_dask_table as implementation
    return implementation(params, is_regression, table, validation_table)


def predict_lazily(predict: Callable[[Any], Array], X: Any, empty_output: Array, class_labels: list[Any]) -> Any:
    """Return a lazy Dask collection that applies `predict` to each partition of `X`.

    `empty_output` is the result of `predict` for no rows. `class_labels` is empty for regression.
    """
    with require_extra("dask", "A Dask table"):
        from triarbor.distributed.prediction import predict_lazily as implementation
    return implementation(predict, X, empty_output, class_labels)


def run_on_whole_table(
    function: Callable[[Any, Any, Any], Result], X: Any, y: Any, sample_weight: Any, operation_name: str
) -> Result:
    """Load the Dask collections into one worker's memory, and return `function(X, y, sample_weight)` from there.

    `operation_name` is used in the error message if the table is too large.
    """
    with require_extra("dask", "A Dask table"):
        from triarbor.distributed.replication import run_on_whole_table as implementation
    return implementation(function, X, y, sample_weight, operation_name)
