"""TreeSearchCV gives the same results as GridSearchCV."""

import datetime
from unittest.mock import Mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone
from sklearn.callback import FitCallback
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, StratifiedKFold
from sklearn.pipeline import Pipeline
from support import assert_same_tree, load_penguins, make_estimator_table, make_mixed_table

from triarbor import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, TreeSearchCV
from triarbor.engine.exact import trees

SIZE_GRID = {"max_depth": [0, 3, None], "min_samples_split": [2, 0.05], "min_samples_leaf": [1, 2, 9]}
SEARCH_CASES = [
    (CARTClassifier(pruning="none"), SIZE_GRID),
    (CARTClassifier(pruning="none", bins=6, class_weight="balanced", criterion="entropy"), SIZE_GRID),
    (CARTClassifier(pruning="none", max_leaf_nodes=9), SIZE_GRID),
    (CARTClassifier(pruning="none", random_state=np.random.RandomState(1)), {"max_features": [1, 1.0], **SIZE_GRID}),
    (CARTClassifier(pruning="reduced_error", missing="learned"), SIZE_GRID),
    (CARTClassifier(cv=3), {"cv_rule": ["min", "1se"], "max_depth": [2, None], "min_samples_leaf": [1, 6]}),
    (CARTClassifier(), [{"cp": [0, 0.02]}, {"ccp_alpha": [0.004], "max_depth": [4]}, {"pruning": ["none", "cv"]}]),
    (CARTClassifier(pruning="none"), {"categorical_features": [None, ["discrete"]], "min_category_count": [1, 60]}),
    (CARTRegressor(pruning="none"), SIZE_GRID),
    (CARTRegressor(pruning="none"), {"criterion": ["absolute_error", "poisson"], "min_samples_leaf": [1, 3, 0.1]}),
    (C45Classifier(), {"confidence": [0.05, 0.4], **SIZE_GRID}),
    (C45Classifier(), {"pruning": ["none", "pessimistic", "reduced_error"], "max_depth": [2, None]}),
    (ID3Classifier(), {"pruning": ["none", "reduced_error"], **SIZE_GRID}),
]


def assert_same_search(estimator, grid, X, y, fit_params=None, **options):
    """Assert that TreeSearchCV and GridSearchCV give the same results, and return their best estimators."""
    fit_params = fit_params or {}
    actual = TreeSearchCV(estimator, grid, **options).fit(X, y, **fit_params)
    expected = GridSearchCV(estimator, grid, **options).fit(X, y, **fit_params)
    assert actual.cv_results_.keys() == expected.cv_results_.keys()
    for key in expected.cv_results_:
        if "_test_" in key or "_train_" in key:
            np.testing.assert_array_equal(actual.cv_results_[key], expected.cv_results_[key], key)
    assert actual.best_params_ == expected.best_params_
    assert actual.best_score_ == expected.best_score_
    assert actual.score(X, y) == expected.score(X, y)
    return actual.best_estimator_, expected.best_estimator_


@pytest.mark.parametrize("missing_fraction", [0, 0.15])
@pytest.mark.parametrize(("estimator", "grid"), SEARCH_CASES)
def test_results_match_grid_search(estimator, grid, missing_fraction):
    X, y = make_estimator_table(type(estimator), 1, n_rows=600, missing_fraction=missing_fraction)
    actual, expected = assert_same_search(estimator, grid, X, y, cv=2)
    assert_same_tree(actual, expected)


def test_scorers_weights_and_splitters():
    X, y = make_mixed_table(2, n_rows=700, n_classes=2)
    X = X.select_dtypes("number").to_numpy()
    rng = np.random.default_rng(0)
    model = CARTClassifier(pruning="none")
    weights = {"sample_weight": rng.integers(0, 4, len(y))}
    assert_same_search(model, SIZE_GRID, X, y, weights, cv=ShuffleSplit(2, random_state=0), return_train_score=True)
    assert_same_search(model, SIZE_GRID, X, y, weights, cv=2, scoring=["roc_auc", "f1"], refit="f1")
    assert_same_search(model, SIZE_GRID, X, y, {"groups": rng.integers(0, 9, len(y))}, cv=GroupKFold(2))
    assert_same_search(model, SIZE_GRID, X, y, cv=2, scoring=lambda estimator, X, y: estimator.feature_importances_[1])


def test_polars_and_text_labels():
    X, y = load_penguins()
    assert_same_search(CARTClassifier(pruning="none"), SIZE_GRID, pl.from_pandas(X), pl.from_pandas(y), cv=2)


def test_a_pipeline_and_an_invalid_candidate_fall_back_to_grid_search():
    X, y = make_mixed_table(3)
    assert_same_search(Pipeline([("tree", C45Classifier())]), {"tree__max_depth": [1, 3]}, X, y, cv=2)
    with pytest.warns(FitFailedWarning), pytest.warns(UserWarning, match="non-finite"):
        assert_same_search(C45Classifier(), {"max_depth": [-1, 3]}, X, y, cv=2)


def test_a_generator_of_folds_is_reused_after_an_invalid_candidate():
    X, y = make_mixed_table(3)
    search = TreeSearchCV(C45Classifier(), {"max_depth": [-1, 3]}, cv=KFold(2).split(X))
    with pytest.warns(FitFailedWarning), pytest.warns(UserWarning, match="non-finite"):
        assert search.fit(X, y).best_params_ == {"max_depth": 3}


def test_an_untested_scikit_learn_version_falls_back_to_grid_search(monkeypatch):
    monkeypatch.setattr(sklearn, "__version__", "2.0.0")
    monkeypatch.delattr(TreeSearchCV, "_fit_with_shared_growth")  # calling it would now raise AttributeError
    assert_same_search(C45Classifier(), {"max_depth": [1, 3]}, *make_mixed_table(3), cv=2)


def test_callbacks_are_called():
    task_names = []

    class Recorder(FitCallback):
        def setup(self, estimator, context):
            pass

        teardown = on_fit_task_begin = setup

        def on_fit_task_end(self, estimator, context):
            task_names.append(context.task_name)

    search_types = (TreeSearchCV, GridSearchCV)
    for search_type in search_types:
        search_type(C45Classifier(), {"max_depth": [1, 3]}, cv=2).set_callbacks(Recorder()).fit(*make_mixed_table(3))
    tasks_per_search = len(task_names) // 2
    assert task_names[:tasks_per_search] == task_names[tasks_per_search:]
    assert task_names.count("fit") == len(search_types)


@pytest.mark.parametrize("make_target", [lambda x: pd.qcut(x, 3), lambda x: (x // 30).astype(object)])
def test_targets_of_python_objects_are_scored(make_target):
    X = pd.DataFrame({"x": np.random.default_rng(0).permutation(90)})
    y = make_target(X["x"])
    assert CARTClassifier().fit(X, y).score(X, y) == 1
    assert CARTClassifier(max_depth=0).fit(X, y).score(X, y, np.ones(90)) == pytest.approx(1 / 3)
    assert TreeSearchCV(CARTClassifier(), {"max_depth": [1, 2]}, cv=3).fit(X, y).best_score_ > 0.9
    assert TreeSearchCV(CARTClassifier(), {"max_depth": [2]}, scoring="f1_macro").fit(X, y).score(X, y) == 1


def test_a_record_batch_is_searched():
    batch = pa.record_batch({"x": np.random.default_rng(0).permutation(90)})
    y = batch["x"].to_numpy() // 45
    assert TreeSearchCV(CARTClassifier(), {"max_depth": [1, 2]}).fit(batch, y).score(batch, y) == 1


def test_a_stratified_splitter_accepts_dates_as_classes():
    X = np.random.default_rng(0).permutation(90)[:, None]
    y = [datetime.date(2020, 1, 1 + value // 45) for value in X[:, 0].tolist()]
    assert CARTClassifier(cv=StratifiedKFold(3)).fit(X, y).predict(X).tolist() == y


def test_a_fold_is_grown_once_for_all_depths_and_penalties(monkeypatch):
    grow_tree = Mock(wraps=trees._grow_block)
    monkeypatch.setattr(trees, "_grow_block", grow_tree)
    search = TreeSearchCV(CARTClassifier(), {"max_depth": [2, 4], "min_samples_split": [2, 9], "cp": [0, 0.1]})
    clone(search).fit(*make_mixed_table(0))
    assert grow_tree.call_count == 5 + 1  # the folds, and the refit
