"""The peers' estimators, with parameters equivalent to those in `triarbor_models`.

If `settings.is_frame`, the estimator's `fit` includes the encoding of text that the peer requires.
"""

from typing import Any

import lightgbm
import sklearnex.ensemble
import snapml
import xgboost
from measurement import PeerUnavailableError
from peer_adapters import CategoryDtypeAdapter, IntelexForest, OrdinalCodeAdapter, YDFForest
from sklearn import ensemble, tree
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from triarbor_models import (
    BOOSTING_ITERATION_COUNT,
    BOOSTING_LEAF_COUNT,
    BOOSTING_MIN_SAMPLES_LEAF,
    LEARNING_RATE,
    ModelSettings,
    get_forest_params,
)

SKLEARN = "scikit-learn"


def _add_ordinal_encoding(model: Any, settings: ModelSettings) -> Any:
    return OrdinalCodeAdapter(model) if settings.is_frame else model


def _add_category_encoding(model: Any, settings: ModelSettings) -> Any:
    return CategoryDtypeAdapter(model) if settings.is_frame else model


def _check_no_missing_numbers(settings: ModelSettings) -> None:
    if settings.has_missing_numbers:
        raise PeerUnavailableError("does not support missing values")


def make_sklearn_tree(settings: ModelSettings) -> Any:
    model = settings.get_estimator_class(tree, "DecisionTree")(random_state=0)
    return _add_ordinal_encoding(model, settings)


def make_sklearn_tree_pipeline(settings: ModelSettings) -> Any:
    """Return the pipeline with which scikit-learn predicts from a data frame with text."""
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1)
    text_selector = make_column_selector(dtype_exclude=["number", "bool"])
    transformer = make_column_transformer((encoder, text_selector), remainder="passthrough")
    return make_pipeline(transformer, make_sklearn_tree(settings._replace(is_frame=False)))


def make_snap_ml_tree(settings: ModelSettings) -> Any:
    _check_no_missing_numbers(settings)
    estimator_class = settings.get_estimator_class(snapml, "DecisionTree")
    model = estimator_class(use_histograms=False, n_jobs=settings.n_threads, random_state=0)
    return _add_ordinal_encoding(model, settings)


def make_sklearn_forest(settings: ModelSettings) -> Any:
    model = settings.get_estimator_class(ensemble, "RandomForest")(**get_forest_params(settings))
    return _add_ordinal_encoding(model, settings)


def make_intelex_forest(settings: ModelSettings) -> Any:
    model = settings.get_estimator_class(sklearnex.ensemble, "RandomForest")(**get_forest_params(settings))
    return _add_ordinal_encoding(IntelexForest(model), settings)


def make_snap_ml_forest(settings: ModelSettings) -> Any:
    _check_no_missing_numbers(settings)
    model = settings.get_estimator_class(snapml, "RandomForest")(**get_forest_params(settings))
    return _add_ordinal_encoding(model, settings)


def make_sklearn_booster(settings: ModelSettings) -> Any:
    """The thread count of this estimator is set with `threadpoolctl`."""
    model = settings.get_estimator_class(ensemble, "HistGradientBoosting")(
        max_iter=BOOSTING_ITERATION_COUNT,
        max_leaf_nodes=BOOSTING_LEAF_COUNT,
        min_samples_leaf=BOOSTING_MIN_SAMPLES_LEAF,
        learning_rate=LEARNING_RATE,
        early_stopping=False,
        random_state=0,
    )
    return _add_category_encoding(model, settings)


def make_lightgbm_booster(settings: ModelSettings) -> Any:
    model = settings.get_estimator_class(lightgbm, "LGBM")(
        n_estimators=BOOSTING_ITERATION_COUNT,
        num_leaves=BOOSTING_LEAF_COUNT,
        min_child_samples=BOOSTING_MIN_SAMPLES_LEAF,
        learning_rate=LEARNING_RATE,
        n_jobs=settings.n_threads,
        verbose=-1,
    )
    return _add_category_encoding(model, settings)


def make_xgboost_booster(settings: ModelSettings) -> Any:
    """XGBoost limits a leaf's hessian sum, which equals its row count only in regression.

    Classification keeps the default limit of 1.
    """
    model = settings.get_estimator_class(xgboost, "XGB")(
        n_estimators=BOOSTING_ITERATION_COUNT,
        max_leaves=BOOSTING_LEAF_COUNT,
        max_depth=0,
        grow_policy="lossguide",
        min_child_weight=BOOSTING_MIN_SAMPLES_LEAF if settings.is_regression else 1,
        reg_lambda=0,
        learning_rate=LEARNING_RATE,
        enable_categorical=True,
        n_jobs=settings.n_threads,
    )
    return _add_category_encoding(model, settings)


# The peer that is usually the fastest is first, so that much slower peers are recognized and not repeated.
TREE_FACTORY_BY_PEER = {"Snap ML": make_snap_ml_tree, SKLEARN: make_sklearn_tree}
FOREST_FACTORY_BY_PEER = {
    "intelex": make_intelex_forest,
    "Snap ML": make_snap_ml_forest,
    SKLEARN: make_sklearn_forest,
    "YDF": YDFForest,
}
BOOSTER_FACTORY_BY_PEER = {
    "LightGBM": make_lightgbm_booster,
    "XGBoost": make_xgboost_booster,
    SKLEARN: make_sklearn_booster,
}
