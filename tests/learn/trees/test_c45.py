"""C4.5: fractional instances, large weights and subtree raising. `test_reference.py` compares its trees with Weka's."""

import numpy as np
import pandas as pd
import pytest
from support import assert_same_tree, make_mixed_table, make_unpruned

from triarbor import C45Classifier
from triarbor.engine.pruning import pessimistic_pruner


def test_a_missing_value_is_distributed_over_all_branches():
    X = pd.DataFrame({"a": ["p"] * 60 + ["q"] * 40})
    model = C45Classifier().fit(X, ["yes"] * 35 + ["no"] * 65)
    X_missing = pd.DataFrame({"a": [None]})
    np.testing.assert_allclose(model.predict_proba(X_missing), [[0.65, 0.35]])
    assert model.predict(X_missing).tolist() == ["no"]
    assert model.apply(X_missing).tolist() == model.apply(pd.DataFrame({"a": ["q"]})).tolist()
    assert model.decision_path(X_missing).toarray().tolist() == [[1, 1, 1]]


def test_an_unseen_category_gets_the_probabilities_of_the_node(unseen_category_data):
    X, y, X_query = unseen_category_data
    model = make_unpruned(C45Classifier).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X_query), [[0.4, 0.6, 0], [0.4, 0.6, 0]])


def test_rounding_errors_of_large_weights_create_no_split(zero_gain_data):
    X, y, weights = zero_gain_data
    model = C45Classifier().fit(X, y, weights)
    assert not model.model_.schema.columns[0].bin_thresholds
    assert (model.predict_proba(X)[:, 1].round(9) == round(1 / 3, 9)).all()
    assert model.get_n_leaves() == 1


@pytest.mark.parametrize("weight", [1e10 / 3, 1e59 / 3])
def test_a_leaf_may_equal_min_samples_leaf_at_any_weight(weight):
    y = np.arange(30) // 15
    model = C45Classifier(min_samples_leaf=0.5, categorical_features=[0]).fit(y[:, None], y, np.full(30, weight))
    assert model.get_n_leaves() == 2


def get_splits(tree):
    """Return the set of (depth, feature, threshold) of the splits of `tree`. Only subtree raising can add to it."""
    splits = np.column_stack([tree.depths, tree.feature, np.nan_to_num(tree.threshold)])
    return set(map(tuple, splits[~tree.is_leaf]))


def get_incremental_flags(run_frames_spy):
    """Return the values of `is_incremental` that the pruning kernel has received since the spy was reset."""
    return {call.args[1].is_incremental for call in run_frames_spy.call_args_list}


@pytest.mark.parametrize("confidence", [0.05, 0.25])
def test_subtree_raising_is_the_same_without_incremental_estimates(spy_on, confidence):
    """A constant column is never split on, but its missing values disable the incremental estimates."""
    run_frames_spy = spy_on(pessimistic_pruner, "run_frames")
    raised_splits = set()
    for seed in range(5):
        X, y = make_mixed_table(seed, 800)
        X_with_missing = X.assign(constant=np.where(np.arange(len(y)) % 2, 1.0, np.nan))

        run_frames_spy.reset_mock()
        actual = C45Classifier(confidence=confidence).fit(X, y)
        assert get_incremental_flags(run_frames_spy) == {True}

        run_frames_spy.reset_mock()
        expected = C45Classifier(confidence=confidence).fit(X_with_missing, y)
        assert get_incremental_flags(run_frames_spy) == {False}

        assert_same_tree(actual, expected)
        unpruned = make_unpruned(C45Classifier).fit(X, y)
        raised_splits |= get_splits(actual.tree_) - get_splits(unpruned.tree_)
    assert raised_splits
