"""The split criteria that users select by name. Importing this module does not import Numba.

To add a criterion, subclass `ClassCriterion` or `RegressionCriterion` from `base.py` in a new module of this package.
Then add it to `CRITERIA` and to the matching `Literal` type below.
"""

import functools
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from triarbor.utils.arrays import Array

ClassCriterionName = Literal["gini", "entropy"]
RegressionCriterionName = Literal["squared_error", "absolute_error", "poisson"]


class CriterionSpec(NamedTuple):
    """A criterion's properties. Its class and function are named as "module:name", relative to this package."""

    description: str  # the name of its mean impurity in a split table
    class_name: str
    error_function: str = ""  # for regression: (predictions, y) -> the error of each row
    uses_median: bool = False  # a leaf predicts its median, which cannot be computed from sums
    requires_nonnegative_target: bool = False
    # For regression pictures: the legend of a node's "value ± dispersion", and the power of the mean impurity that
    # gives the dispersion. With None, they show the value alone.
    dispersion_legend: str = "the prediction"
    dispersion_exponent: float | None = None

    def import_class(self) -> Any:
        """Return the subclass of `ClassCriterion` or `RegressionCriterion`."""
        return _import_name(self.class_name)

    def compute_errors(self, predictions: Array, y: Array) -> Array:
        """Return the validation error of each row."""
        return _import_name(self.error_function)(predictions, y)


@functools.cache
def _import_name(name: str) -> Any:
    return resolve_name(f"{__package__}.{name}")


CRITERIA = {
    "gini": CriterionSpec(description="Gini", class_name="gini:Gini"),
    "entropy": CriterionSpec(description="entropy", class_name="entropy:Entropy"),
    "squared_error": CriterionSpec(
        description="mean squared error",
        class_name="squared_error:SquaredError",
        error_function="squared_error:compute_squared_errors",
        dispersion_legend="mean ± standard deviation",
        dispersion_exponent=0.5,
    ),
    "absolute_error": CriterionSpec(
        description="mean absolute error",
        class_name="absolute_error:AbsoluteError",
        error_function="absolute_error:compute_absolute_errors",
        uses_median=True,
        dispersion_legend="median ± mean absolute deviation",
        dispersion_exponent=1.0,
    ),
    "poisson": CriterionSpec(
        description="half the mean Poisson deviance",
        class_name="poisson:Poisson",
        error_function="poisson:compute_poisson_errors",
        requires_nonnegative_target=True,
    ),
}
