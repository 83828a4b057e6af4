"""The speed benchmarks on synthetic data: which models are timed, on which data, and against which peers.

A remark in parentheses after a peer's name says why its model necessarily differs from triarbor's.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import shap
import snapml
from benchmark_data import (
    BenchmarkData,
    make_classification_data,
    make_data_with_missing_values,
    make_discrete_data,
    make_high_cardinality_data,
    make_medium_data,
    make_regression_data,
    make_sorted_redundant_data,
    make_text_data,
    make_weighted_data,
    make_wide_data,
)
from command_timing import CsvFile, time_script_command, time_triarbor_command
from measurement import Measurement
from peer_models import BOOSTER_FACTORY_BY_PEER, FOREST_FACTORY_BY_PEER, SKLEARN
from sklearn import tree
from sklearn.model_selection import GridSearchCV
from timing import time_fit, time_predict, time_shap
from triarbor_models import UNPRUNED_PARAMS, ModelSettings, make_booster, make_forest, make_settings
from weka_timing import time_weka

import triarbor

FOREST_TREE_COUNT = 12
PEER_REPEAT_LIMIT_SECONDS = 1.5
COMMAND_THREAD_COUNT = 2

Timer = Callable[[Any], Measurement]  # takes what `load_data` returns


class BenchmarkCase(NamedTuple):
    """One row of a result table."""

    name: str
    load_data: Callable[[], Any]  # not timed
    triarbor_timer: Timer
    timer_by_peer: dict[str, Timer]
    n_threads: int = 1


class ComparedModels(NamedTuple):
    """Unfitted estimators with equivalent parameters."""

    triarbor_model: Any
    model_by_peer: dict[str, Any]


def _make_trees(criterion: str = "gini", max_depth: int | None = None) -> ComparedModels:
    is_regression = criterion == "squared_error"
    triarbor_class = triarbor.CARTRegressor if is_regression else triarbor.CARTClassifier
    sklearn_class = tree.DecisionTreeRegressor if is_regression else tree.DecisionTreeClassifier
    return ComparedModels(
        triarbor_class(criterion=criterion, max_depth=max_depth, **UNPRUNED_PARAMS),
        {SKLEARN: sklearn_class(criterion=criterion, max_depth=max_depth, random_state=0)},
    )


def _make_snap_ml_tree(criterion: str, max_depth: int | None, use_histograms: bool) -> Any:
    snap_ml_class = snapml.DecisionTreeRegressor if criterion == "squared_error" else snapml.DecisionTreeClassifier
    return snap_ml_class(max_depth=max_depth, use_histograms=use_histograms, n_jobs=1, random_state=0)


def _make_ensemble_settings(data: BenchmarkData, n_threads: int = 1) -> ModelSettings:
    return make_settings(data.X, data.y, n_threads)._replace(n_trees=FOREST_TREE_COUNT)


def _make_forests(settings: ModelSettings) -> ComparedModels:
    model_by_peer = {peer: make_model(settings) for peer, make_model in FOREST_FACTORY_BY_PEER.items()}
    return ComparedModels(make_forest(settings), model_by_peer)


def _make_boosters(settings: ModelSettings) -> ComparedModels:
    model_by_peer = {peer: make_model(settings) for peer, make_model in BOOSTER_FACTORY_BY_PEER.items()}
    return ComparedModels(make_booster(settings), model_by_peer)


def _time_peer_fit(model: Any, data: BenchmarkData) -> Measurement:
    """Time the fit on arrays. The conversion to arrays is not timed."""
    return time_fit(model, data.encode_ordinal(), PEER_REPEAT_LIMIT_SECONDS)


def _make_fit_case(
    name: str, load_data: Callable[[], Any], models: ComparedModels, n_threads: int = 1
) -> BenchmarkCase:
    timer_by_peer = {peer: partial(_time_peer_fit, model) for peer, model in models.model_by_peer.items()}
    return BenchmarkCase(name, load_data, partial(time_fit, models.triarbor_model), timer_by_peer, n_threads)


def _make_cart_case(
    data_name: str,
    load_data: Callable[[], Any],
    criterion: str = "gini",
    max_depth: int | None = None,
    *,
    has_text: bool = False,
) -> BenchmarkCase:
    """Compare fitting unpruned CART. If `has_text`, the peers' names say that they are given ordinal codes."""
    trees = _make_trees(criterion, max_depth)
    remark = " (on codes)" if has_text else ""
    model_by_peer = {SKLEARN + remark: trees.model_by_peer[SKLEARN]}
    if criterion != "entropy":  # Snap ML has no entropy criterion
        model_by_peer["Snap ML" + remark] = _make_snap_ml_tree(criterion, max_depth, use_histograms=False)
        if data_name in ("2 classes", "numbers"):
            model_by_peer["Snap ML (binned)"] = _make_snap_ml_tree(criterion, max_depth, use_histograms=True)

    name = f"CART, {data_name}"
    if criterion == "entropy":
        name += ", entropy"
    if max_depth is not None:
        name += f", depth {max_depth}"
    return _make_fit_case(name, load_data, ComparedModels(trees.triarbor_model, model_by_peer))


def iter_single_tree_cases() -> Iterator[BenchmarkCase]:
    """Yield the cases that fit one tree, by algorithm, criterion, depth and thread count."""
    for max_depth in (8, None):
        for n_classes in (2, 7):
            load_data = partial(make_classification_data, n_classes)
            for criterion in ("gini", "entropy"):
                yield _make_cart_case(f"{n_classes} classes", load_data, criterion, max_depth)
        yield _make_cart_case("numbers", make_regression_data, "squared_error", max_depth)

    for n_rows in (200_000, 2_000_000):
        serial_tree = triarbor.CARTClassifier(**UNPRUNED_PARAMS)
        parallel_tree = triarbor.CARTClassifier(**UNPRUNED_PARAMS | {"n_jobs": 2})
        models = ComparedModels(parallel_tree, {"one thread": serial_tree})
        load_data = partial(make_classification_data, n_rows=n_rows)
        yield _make_fit_case(f"CART, {n_rows:,} rows", load_data, models, n_threads=2)

    yield _make_grid_search_case()


def _make_grid_search_case() -> BenchmarkCase:
    param_grid = {"max_depth": [3, 5, 7, None], "min_samples_split": [2, 5, 10], "min_samples_leaf": [1, 2, 4]}
    searches = ComparedModels(
        triarbor.TreeSearchCV(triarbor.CARTClassifier(pruning="none", n_jobs=1), param_grid),
        {SKLEARN: GridSearchCV(_make_trees().model_by_peer[SKLEARN], param_grid)},
    )
    return _make_fit_case("Grid search, 20,000 rows", partial(make_classification_data, n_rows=20_000), searches)


def iter_input_cases() -> Iterator[BenchmarkCase]:
    """Yield the cases that fit a tree on inputs of different shapes, types and containers."""
    to_fortran_float32 = partial(np.asfortranarray, dtype=np.float32)
    loader_by_name = {
        "150 rows": partial(make_classification_data, n_rows=150),
        "2,000 rows": partial(make_classification_data, n_rows=2_000),
        "wide": make_wide_data,
        "100 classes": partial(make_classification_data, n_classes=100, n_rows=50_000),
        "weights": make_weighted_data,
        "sorted, constant and repeated columns": make_sorted_redundant_data,
        "few values": make_discrete_data,
        "float32 in Fortran order": lambda: make_medium_data().transform_features(to_fortran_float32),
        "pandas": lambda: make_medium_data().transform_features(pd.DataFrame),
        "Polars": lambda: make_medium_data().transform_features(pl.DataFrame),
    }
    for data_name, load_data in loader_by_name.items():
        yield _make_cart_case(data_name, load_data)
    yield _make_cart_case("2,000,000 rows", partial(make_classification_data, n_rows=2_000_000), max_depth=4)

    learned_direction_tree = triarbor.CARTClassifier(missing="learned", **UNPRUNED_PARAMS)
    models = _make_trees()._replace(triarbor_model=learned_direction_tree)
    yield _make_fit_case("CART, 30% missing", make_data_with_missing_values, models)
    c45_timer = partial(time_fit, triarbor.C45Classifier(n_jobs=1))
    yield BenchmarkCase(
        "C4.5, 30% missing", make_data_with_missing_values, c45_timer, {"Weka": partial(time_weka, "J48")}
    )

    yield _make_cart_case("text", make_text_data, has_text=True)
    yield _make_cart_case("10,000 categories", make_high_cardinality_data, has_text=True)


def iter_ensemble_cases() -> Iterator[BenchmarkCase]:
    """Yield the cases that fit forests and boosted trees, on one thread and on two."""
    for title, make_models in ((f"Forest of {FOREST_TREE_COUNT}", _make_forests), ("Boosting", _make_boosters)):
        for data_name, load_data in (("2 classes", make_classification_data), ("wide", make_wide_data)):
            for n_threads in (1, 2):
                models = make_models(_make_ensemble_settings(load_data(), n_threads))
                yield _make_fit_case(f"{title}, {data_name}", load_data, models, n_threads)


def _make_triarbor_explainer(model: Any) -> Callable[[Any], Any]:
    return partial(triarbor.shap_values, model)


def _make_shap_explainer(model: Any) -> Callable[[Any], Any]:
    return shap.TreeExplainer(model).shap_values


def iter_prediction_cases() -> Iterator[BenchmarkCase]:
    """Yield the cases that time `predict` and SHAP values."""
    settings = _make_ensemble_settings(make_medium_data())
    for name, models, load_data, n_rows in (
        ("tree, depth 8", _make_trees(max_depth=8), make_classification_data, None),
        ("tree", _make_trees(), make_classification_data, None),
        ("tree, one row", _make_trees(), make_medium_data, 1),
        (f"forest of {FOREST_TREE_COUNT}", _make_forests(settings), make_medium_data, None),
        (f"forest of {FOREST_TREE_COUNT}, one row", _make_forests(settings), make_medium_data, 1),
        ("boosting", _make_boosters(settings), make_medium_data, None),
        ("boosting, one row", _make_boosters(settings), make_medium_data, 1),
    ):
        triarbor_timer = partial(time_predict, models.triarbor_model, n_rows)
        timer_by_peer = {
            peer: partial(time_predict, model, n_rows)
            for peer, model in models.model_by_peer.items()
            if peer in (SKLEARN, "LightGBM", "XGBoost")
        }
        yield BenchmarkCase(f"Predict, {name}", load_data, triarbor_timer, timer_by_peer)

    for name, max_depth, n_rows in (
        ("SHAP values, depth 3", 3, 20_000),
        ("SHAP values, depth 8", 8, 2_000),
        ("SHAP values", None, 100),
    ):
        trees = _make_trees(max_depth=max_depth)
        triarbor_timer = partial(time_shap, trees.triarbor_model, _make_triarbor_explainer, n_rows)
        shap_timer = partial(time_shap, trees.model_by_peer[SKLEARN], _make_shap_explainer, n_rows)
        yield BenchmarkCase(name, make_medium_data, triarbor_timer, {"shap": shap_timer})


def _ensure_million_row_csv(directory: Path) -> CsvFile:
    path = directory / "rows.csv"
    if not path.exists():
        data = make_classification_data(n_rows=1_000_000)
        pl.DataFrame(data.X.round(6)).with_columns(y=data.y).write_csv(path)
    return CsvFile(path, target_name="y")


def iter_command_cases() -> Iterator[BenchmarkCase]:
    """Yield the cases that time the command line. Their files are deleted when the iteration ends."""
    with tempfile.TemporaryDirectory() as directory_name:
        for command in ("fit", "predict"):
            yield BenchmarkCase(
                name=f"triarbor {command}, 1,000,000 rows",
                load_data=partial(_ensure_million_row_csv, Path(directory_name)),
                triarbor_timer=partial(time_triarbor_command, command, COMMAND_THREAD_COUNT),
                timer_by_peer={"a script": partial(time_script_command, command, COMMAND_THREAD_COUNT)},
                n_threads=COMMAND_THREAD_COUNT,
            )


CASE_GENERATOR_BY_GROUP = {
    "Single trees": iter_single_tree_cases,
    "Other inputs": iter_input_cases,
    "Ensembles": iter_ensemble_cases,
    "Predictions": iter_prediction_cases,
    "Commands": iter_command_cases,
}
