"""triarbor's estimators with the parameters of the benchmarks, and the settings that the peers share with them."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import triarbor

UNPRUNED_PARAMS = {"pruning": "none", "max_surrogates": 0, "n_jobs": 1}
BOOSTING_ITERATION_COUNT = 100
BOOSTING_LEAF_COUNT = 31
BOOSTING_MIN_SAMPLES_LEAF = 20
LEARNING_RATE = 0.1
# Forests are smaller on large tables, which limits the duration of a complete run.
_TREE_COUNT_BY_MAX_ROW_COUNT = {20_000: 100, 100_000: 30, math.inf: 10}


class ModelSettings(NamedTuple):
    """What the parameters of every library's model depend on."""

    is_regression: bool
    has_missing: bool
    has_missing_numbers: bool  # a missing category gets an ordinal code, but a missing number stays NaN
    is_frame: bool
    n_features: int
    n_trees: int  # of a forest
    n_threads: int

    @property
    def max_features(self) -> int:
        """The number of candidate features at each node of a forest: the default of triarbor and scikit-learn."""
        return self.n_features if self.is_regression else math.isqrt(self.n_features)

    def get_estimator_class(self, module: Any, prefix: str) -> Any:
        """Return the regressor or classifier of `module` whose name starts with `prefix`."""
        suffix = "Regressor" if self.is_regression else "Classifier"
        return getattr(module, prefix + suffix)


def make_settings(X: Any, y: np.ndarray, n_threads: int = 1) -> ModelSettings:
    """Return the settings for the training set `X` and `y`. A float `y` means regression."""
    n_trees = next(count for max_row_count, count in _TREE_COUNT_BY_MAX_ROW_COUNT.items() if len(y) <= max_row_count)
    frame = pd.DataFrame(X)
    return ModelSettings(
        is_regression=y.dtype.kind == "f",
        has_missing=bool(frame.isna().any(axis=None)),
        has_missing_numbers=bool(frame.select_dtypes("number").isna().any(axis=None)),
        is_frame=isinstance(X, pd.DataFrame),
        n_features=X.shape[1],
        n_trees=n_trees,
        n_threads=n_threads,
    )


def make_unpruned_cart(settings: ModelSettings) -> Any:
    params = UNPRUNED_PARAMS | {"n_jobs": settings.n_threads}
    if settings.has_missing:
        params["missing"] = "learned"  # as in scikit-learn
    return settings.get_estimator_class(triarbor, "CART")(**params)


def make_default_cart(settings: ModelSettings) -> Any:
    return settings.get_estimator_class(triarbor, "CART")(n_jobs=settings.n_threads)


def make_c45(settings: ModelSettings) -> Any:
    """Return C4.5 without the grouping of infrequent categories, which Weka does not have."""
    return triarbor.C45Classifier(min_category_count=1, n_jobs=settings.n_threads)


def make_id3(settings: ModelSettings) -> Any:
    """Return ID3 for discretized data, in which every feature is categorical."""
    categorical_features = "from_dtype" if settings.is_frame else list(range(settings.n_features))
    return triarbor.ID3Classifier(
        categorical_features=categorical_features, min_category_count=1, n_jobs=settings.n_threads
    )


def get_forest_params(settings: ModelSettings) -> dict[str, Any]:
    """Return the parameters that all forests with scikit-learn's interface share."""
    return {
        "n_estimators": settings.n_trees,
        "max_features": settings.max_features,
        "n_jobs": settings.n_threads,
        "random_state": 0,
    }


def make_forest(settings: ModelSettings) -> Any:
    return settings.get_estimator_class(triarbor, "RandomForest")(**get_forest_params(settings))


def make_booster(settings: ModelSettings) -> Any:
    return settings.get_estimator_class(triarbor, "GradientBoosting")(
        n_estimators=BOOSTING_ITERATION_COUNT,
        max_leaf_nodes=BOOSTING_LEAF_COUNT,
        min_samples_leaf=BOOSTING_MIN_SAMPLES_LEAF,
        learning_rate=LEARNING_RATE,
        early_stopping=False,
        n_jobs=settings.n_threads,
    )
