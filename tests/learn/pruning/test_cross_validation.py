"""The selection of CART's penalty by cross-validation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.class_weight import compute_sample_weight
from support import WEATHER_PATH, assert_same_tree, make_mixed_table, make_unpruned

from triarbor import CARTClassifier
from triarbor.learn.backend import local


def test_cv_rule_selects_the_minimum_or_the_smallest_tree_within_one_standard_error():
    X, y = make_mixed_table(1, 1000)
    min_rule_model = CARTClassifier(cv_rule="min").fit(X, y)
    one_se_model = CARTClassifier(cv_rule="1se").fit(X, y)
    _, split_counts, _, cv_errors, standard_errors = min_rule_model.cp_table_.T
    best_index = cv_errors.argmin()
    is_within_one_se = cv_errors <= cv_errors[best_index] + standard_errors[best_index]
    assert min_rule_model.get_n_leaves() == split_counts[best_index] + 1
    assert one_se_model.get_n_leaves() == split_counts[is_within_one_se][0] + 1
    assert one_se_model.get_n_leaves() < min_rule_model.get_n_leaves()


def compute_relative_brier_errors(X, y, splitter, alphas, parameters):
    """Return the cross-validated Brier error of each of `alphas`, relative to the root's, by a fit for each fold."""
    weights = compute_sample_weight(parameters.get("class_weight"), y)
    one_hot_y = np.eye(2)[y]
    errors = np.zeros(len(alphas))
    for train, test in splitter.split(X, y):
        unpruned = make_unpruned(CARTClassifier, max_depth=4, **parameters).fit(X.iloc[train], y[train])
        for index, alpha in enumerate(alphas):
            probabilities = unpruned.prune(ccp_alpha=alpha).predict_proba(X.iloc[test])
            errors[index] += weights[test] @ ((probabilities - one_hot_y[test]) ** 2).sum(axis=1)
    positive_fraction = np.average(y, weights=weights)
    root_error = weights.sum() * 2 * positive_fraction * (1 - positive_fraction)
    return errors / root_error


@pytest.mark.parametrize(
    ("parameters", "category_count", "shares_schema"),
    [
        ({}, 35, False),
        ({"bins": 8}, 35, False),
        ({"min_category_count": 8}, 35, False),
        ({"class_weight": "balanced"}, 35, False),
        ({}, 4, True),
        ({"bins": 8}, 4, False),
        ({"class_weight": "balanced"}, 4, True),
    ],
    ids=str,
)
def test_cross_validated_errors_equal_those_of_separate_fits(spy_on, parameters, category_count, shares_schema):
    """The folds are grown together, with one schema, unless their bins or categories could differ."""
    batch_spy = spy_on(local, "grow_subset_trees")
    X, y = make_mixed_table(2, 300, missing_fraction=0.1)
    X["category"] = np.random.default_rng(0).integers(category_count, size=300).astype(str)
    y = np.minimum(y, 1)
    splitter = StratifiedKFold(3, shuffle=True, random_state=0)
    cp_table = CARTClassifier(cv=splitter, max_depth=4, **parameters).fit(X, y).cp_table_
    assert batch_spy.called == shares_schema

    penalties, _, _, cv_errors, _ = cp_table.T
    geometric_means = np.sqrt(penalties[1:] * penalties[:-1])
    alphas = [10 * penalties[0], *geometric_means]
    np.testing.assert_allclose(cv_errors, compute_relative_brier_errors(X, y, splitter, alphas, parameters))


def test_a_table_too_small_to_validate_is_not_pruned():
    X = pd.read_csv(WEATHER_PATH)
    y = X.pop("play")
    model = CARTClassifier().fit(X, y)
    assert_same_tree(model, make_unpruned(CARTClassifier).fit(X, y))
    assert "14 rows are too few" in model.pruning_note_
