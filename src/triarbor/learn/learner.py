"""The interface of an algorithm. The estimators, the commands, search, comparison and Dask all fit through it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, ClassVar, Generic, TypeVar

from triarbor.errors import InputError
from triarbor.learn.backend.base import TrainingData
from triarbor.learn.fit_result import FitResult
from triarbor.learn.parameters.declaration import get_parameter_values
from triarbor.learn.parameters.ensembles import Sampling
from triarbor.learn.parameters.trees import CommonParams

Params = TypeVar("Params", bound=CommonParams)
Finalizer = Callable[[Params], FitResult]

NODE_LIMIT_NAMES = frozenset({"max_depth", "min_samples_split"})  # a grown tree can be trimmed to stricter ones


class Learner(ABC, Generic[Params]):
    """One algorithm with its parameters, which have been validated. `registry.make_learner` finds the class.

    A fit has two steps, so that a search can share the expensive one: `grow_model` returns a finalizer, which gives
    the result for `params` or for any other parameters that have the same `get_growth_key`.
    """

    default_grid: ClassVar[dict[str, list[Any]]]  # what `triarbor tune` searches
    supports_sharded_data: ClassVar[bool] = False  # if not, a Dask table is collected on each worker
    counts_weights_as_cases: ClassVar[bool] = False  # a weight of n is n cases, so its scale matters
    has_pruning_path: ClassVar[bool] = False  # its results have a `PruningResult`
    is_compared: ClassVar[bool] = True  # `compare` includes it

    def __init__(self, params: Params) -> None:
        self.params = params

    @property
    def class_weight(self) -> Any:
        """The `class_weight` parameter, or None for a regressor."""
        return None

    @property
    def uses_ranked_features(self) -> bool:
        """Whether it can reuse `LocalData.ranked_source`."""
        return True

    def fit(self, data: TrainingData, validation_data: TrainingData | None = None) -> FitResult:
        """Fit the model. `validation_data` has the classes of `data`, and replaces an internal validation split."""
        return self.grow_model(data, validation_data)(self.params)

    @abstractmethod
    def grow_model(self, data: TrainingData, validation_data: TrainingData | None = None) -> Finalizer[Params]:
        """Grow the trees, and return the function that prunes or selects them for given parameters."""

    @abstractmethod
    def get_finalizer_parameter_names(self) -> frozenset[str]:
        """Return the names of the parameters that the finalizer can apply without regrowing the trees."""

    def get_growth_key(self) -> tuple[Any, ...]:
        """Return a key that is equal for parameters that can share one call of `grow_model`."""
        ignored_names = self.get_finalizer_parameter_names() | {"n_jobs"}
        values = (value for name, value in get_parameter_values(self.params).items() if name not in ignored_names)
        return type(self.params), *map(make_value_key, values)

    def make_least_restrictive_params(self, group: Sequence[Params]) -> Params:
        """Return the parameters to grow with, for a `group` with one growth key, sorted by `min_samples_leaf`."""
        params = copy.copy(self._select_template_params(group))
        max_depths = [member.max_depth for member in group if member.max_depth is not None]
        params.max_depth = max(max_depths) if len(max_depths) == len(group) else None
        split_sizes = {member.min_samples_split for member in group}
        if len(split_sizes) > 1:
            are_counts = all(isinstance(size, Integral) for size in split_sizes)
            params.min_samples_split = min(split_sizes) if are_counts else 2
        params.min_samples_leaf = group[0].min_samples_leaf
        params.random_state = copy.deepcopy(params.random_state)  # every fit starts from a generator's initial state
        return params

    def _select_template_params(self, group: Sequence[Params]) -> Params:
        """Return the member of `group` from which the shared growth copies its remaining parameters."""
        return group[0]

    def make_params_without_surrogates(self) -> Params:
        """Return a copy of the parameters that does not search for surrogate splits."""
        return copy.copy(self.params)

    def make_warm_up_params(self) -> Params:
        """Return parameters whose fit is quick, yet loads the same compiled code."""
        return self.params

    def make_params_with_sampling(self, sampling: Sampling) -> Params | None:
        """Return parameters that resample the classes by `sampling`, or None if the caller must do so."""
        return None

    def get_unsupported_sharded_parameters(self) -> dict[str, Any]:
        """Return the parameters whose values are not supported on sharded data, by name."""
        return {}


def reject_validation_data(validation_data: TrainingData | None) -> None:
    """Raise InputError unless `validation_data` is None. It is for fits that use no validation set."""
    if validation_data is not None:
        raise InputError("X_val and y_val are for pruning='reduced_error', and for boosting's early stopping.")


def make_value_key(value: Any) -> Any:
    """Return a hashable key for a parameter value. It includes the type, since the count 1 is not the fraction 1.0."""
    return (type(value), value) if isinstance(value, str | int | float) else id(value)
