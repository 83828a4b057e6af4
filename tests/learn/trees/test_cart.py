"""CART: thresholds, missing values and default settings. `test_reference.py` compares its trees with rpart's."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import make_unpruned, repeat_rows

from triarbor import CARTClassifier, CARTRegressor, export_text


@pytest.mark.parametrize("step", [1, 0.3])  # integers are ranked without a sort
def test_positive_and_negative_zero_are_one_value(step):
    zeros = np.tile([0.0, -0.0], 200)
    x = np.concatenate([zeros, step * np.arange(1, 400)])
    assert make_unpruned(CARTClassifier).fit(x[:, None], np.signbit(x)).get_n_leaves() == 2
    assert make_unpruned(CARTClassifier).fit(zeros[:, None], np.signbit(zeros)).get_n_leaves() == 1


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_a_small_difference_in_a_large_target_is_split(criterion):
    y = 1e9 + np.repeat([0, 1], 4)
    model = make_unpruned(CARTRegressor, criterion=criterion).fit(np.arange(8)[:, None], y)
    expected = "y (8 rows)\n|-- x0 <= 3.5 -> 1000000000 (4 rows)\n|-- x0 > 3.5 -> 1000000001 (4 rows)\n"
    assert export_text(model) == expected


def test_a_row_of_weight_zero_does_not_affect_the_threshold():
    model = make_unpruned(CARTClassifier).fit([[1], [2], [9]], [0, 1, 1], sample_weight=[1, 0, 1])
    assert model.tree_.threshold[0] == 5


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    ("x", "expected_text"),
    [((0.001, 0.003), "0.002"), ((1e-5, 3e-5), "2e-05"), ((42.4, 42.5), "42.45"), ((0.1, 0.2), "0.15")],
)
def test_thresholds_are_printed_without_rounding_noise(x, expected_text, dtype):
    X, y = repeat_rows(x, [0, 1])
    model = make_unpruned(CARTClassifier).fit(X.astype(dtype), y)
    assert f"x0 <= {expected_text} ->" in export_text(model)


def test_a_split_can_separate_missing_from_known_values():
    X = pd.DataFrame({"x": [1, 2, np.nan, np.nan]})
    model = make_unpruned(CARTClassifier, missing="learned").fit(X, [0, 0, 1, 1])
    assert export_text(model).splitlines()[1:] == ["|-- x is known -> 0 (2 rows)", "|-- x is missing -> 1 (2 rows)"]
    assert model.predict([[1e300], [np.nan]]).tolist() == [0, 1]


def test_an_unseen_category_takes_the_majority_branch(unseen_category_data):
    X, y, X_query = unseen_category_data
    model = make_unpruned(CARTClassifier, max_surrogates=0).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X_query), [[0, 1, 0], [0, 1, 0]])


def test_a_class_that_is_a_minority_in_every_node_still_gets_a_split():
    rng = np.random.default_rng(0)
    X = rng.random((6000, 4))
    is_high_risk = X[:, 0] > 0.75
    y = rng.random(6000) < np.where(is_high_risk, 0.125, 0.025)
    model = CARTClassifier().fit(X, y)
    assert 2 <= model.get_n_leaves() <= 6
    assert roc_auc_score(is_high_risk, model.predict_proba(X)[:, 1]) > 0.95


def compute_test_accuracy(X, y, train_count):
    """Fit a default tree on the first `train_count` rows, and return its accuracy on the others."""
    model = CARTClassifier().fit(X[:train_count], y[:train_count])
    return model.score(X[train_count:], y[train_count:])


@pytest.mark.parametrize(("train_count", "category_count"), [(60, None), (2000, None), (500, 50)])
def test_an_uninformative_categorical_column_costs_little_accuracy(train_count, category_count):
    """If `category_count` is None, the column is an identifier, with one category for each row."""
    row_count = train_count + 2000
    accuracy_losses = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(row_count, 3)), columns=list("abc"))
        y = X["a"] + X["b"] + rng.normal(size=row_count) > 0
        codes = np.arange(row_count) if category_count is None else rng.integers(category_count, size=row_count)
        baseline_accuracy = compute_test_accuracy(X, y, train_count)
        accuracy = compute_test_accuracy(X.assign(name=np.char.add("c", codes.astype(str))), y, train_count)
        accuracy_losses.append(baseline_accuracy - accuracy)
    assert np.mean(accuracy_losses) < 0.015


def test_a_tree_can_be_deeper_than_the_recursion_limit():
    X = np.arange(1500)[:, None]
    y = np.arange(1500) % 2
    model = pickle.loads(pickle.dumps(make_unpruned(CARTClassifier).fit(X, y)))
    assert model.get_depth() == 1499
    assert model.score(X, y) == 1
    assert len(export_text(model).splitlines()) == 2999
    assert model.prune(n_leaves=1).get_n_leaves() == 1
