"""The estimators' splits against brute force."""

import brute_force
import numpy as np
import pytest
from engine_cases import list_criterion_cases
from support import make_mixed_table, make_unpruned

from triarbor import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier


def make_weights(seed, is_weighted, n_rows=400):
    return np.random.default_rng(seed).uniform(0.5, 3, n_rows) if is_weighted else np.ones(n_rows)


def iter_split_nodes(model, X):
    """Yield the id of each split node, with a mask of the rows that reach it."""
    reaches_node = model.decision_path(X).toarray().astype(bool)
    for node_id in np.flatnonzero(~model.tree_.is_leaf):
        assert reaches_node[:, node_id].sum() == model.tree_.n_node_samples[node_id]
        yield node_id, reaches_node[:, node_id]


@pytest.mark.parametrize("missing", ["surrogates", "learned"])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("criterion", "n_classes"), list_criterion_cases(2, 4))
def test_cart_makes_the_best_split_at_every_node(criterion, n_classes, is_weighted, missing):
    estimator = CARTClassifier if n_classes else CARTRegressor
    for seed, missing_fraction, min_samples_leaf in ((0, 0.0, 1), (1, 0.15, 1), (2, 0.15, 9)):
        X, y = make_mixed_table(seed, n_classes=n_classes, missing_fraction=missing_fraction)
        if min_samples_leaf > 1:
            X = X.select_dtypes("number")  # with a size limit, ordering the categories can miss the best subset
        weights = make_weights(seed, is_weighted)
        model = make_unpruned(
            estimator, criterion=criterion, missing=missing, max_depth=3, min_samples_leaf=min_samples_leaf
        ).fit(X, y, weights)
        assert model.get_depth() == 3
        for node_id, mask in iter_split_nodes(model, X):
            expected_gain = brute_force.find_best_binary_gain(
                criterion, X[mask], y[mask], weights[mask], missing == "learned", min_samples_leaf
            )
            assert model.tree_.get_primary_field("gain", 0)[node_id] == pytest.approx(expected_gain, rel=1e-8)
            expected_impurity = brute_force.compute_impurity(criterion, y[mask], weights[mask])
            assert model.tree_.nodes["total_impurity"][node_id] == pytest.approx(expected_impurity)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("criterion", "n_classes"), list_criterion_cases(2, 4, 20))
def test_skipping_dominated_features_and_bins_misses_no_split(criterion, n_classes, is_weighted):
    rng = np.random.default_rng(3)
    X, y = make_mixed_table(3, 1500, n_classes, missing_fraction=0.05)
    X = X[["continuous", "tied"]].assign(
        noisier_target=y + rng.normal(0, y.std(), 1500), noisy_target=y + rng.normal(0, y.std() * 0.9, 1500)
    )
    weights = make_weights(3, is_weighted, 1500)
    estimator = CARTClassifier if n_classes else CARTRegressor
    model = make_unpruned(estimator, criterion=criterion, max_depth=1).fit(X, y, weights)
    expected_gain = brute_force.find_best_binary_gain(criterion, X, y, weights, learn_missing_direction=False)
    assert model.tree_.conditions["gain"][0] == pytest.approx(expected_gain)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_numeric_surrogates_have_the_highest_agreement(seed, is_weighted):
    X, _ = make_mixed_table(seed, missing_fraction=0.1)
    noise = np.random.default_rng(seed).normal(size=(3, len(X)))
    signal = X["continuous"].fillna(0)
    y = (X["continuous"] > 0.1).to_numpy()
    X = (
        X[["continuous"]]
        .assign(increasing=signal + noise[0], decreasing=np.round(noise[1] - signal))
        .mask(noise.T > 1.5)
    )
    weights = make_weights(seed, is_weighted)
    conditions = make_unpruned(CARTClassifier, max_depth=1).fit(X, y, weights).tree_.conditions
    assert sorted(conditions["feature"]) == [0, 1, 2]

    primary_values = X.iloc[:, conditions["feature"][0]].to_numpy()
    goes_left = primary_values <= conditions["threshold"][0]
    goes_right = primary_values > conditions["threshold"][0]
    known_weight = weights @ (goes_left | goes_right)
    for surrogate in conditions[1:]:
        values = X.iloc[:, surrogate["feature"]].to_numpy()
        agreeing_weights = [
            weights @ ((values <= threshold) & lower_branch | (values > threshold) & upper_branch)
            for threshold in values
            for lower_branch, upper_branch in ((goes_left, goes_right), (goes_right, goes_left))
        ]
        assert surrogate["agreement"] == pytest.approx(max(agreeing_weights) / known_weight)


@pytest.mark.parametrize("variant", ["release8", "textbook"])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("missing_fraction", [0, 0.2])
def test_c45_makes_the_best_root_split(variant, is_weighted, missing_fraction):
    is_textbook = variant == "textbook"
    for seed in range(4):
        X, y = make_mixed_table(seed, missing_fraction=missing_fraction)
        weights = make_weights(seed, is_weighted)
        tree = make_unpruned(C45Classifier, variant=variant).fit(X, y, weights).tree_
        expected = brute_force.find_c45_root_split(X, y, weights, is_textbook)
        assert X.columns[tree.feature[0]] == expected.column_name
        if expected.max_left_value is not None:
            column = X[expected.column_name]
            midpoint = (expected.max_left_value + column[column > expected.max_left_value].min()) / 2
            assert tree.threshold[0] == (midpoint if is_textbook else expected.max_left_value)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_id3_makes_the_best_split_with_missing_values_as_a_category(seed, is_weighted):
    X, y = make_mixed_table(seed, missing_fraction=0.1)
    X = X[["discrete", "color", "shape"]]
    weights = make_weights(seed, is_weighted)
    model = ID3Classifier(max_depth=2).fit(X, y, weights)
    for node_id, mask in iter_split_nodes(model, X):
        gains = []
        for name in X:
            codes, _ = X[name][mask].factorize()
            branch_masks = [codes == code for code in set(codes)]
            gains.append(brute_force.compute_gain("entropy", y[mask], weights[mask], branch_masks))
        assert model.tree_.get_primary_field("gain", 0)[node_id] == pytest.approx(max(gains))


def test_gain_of_a_high_cardinality_feature_is_penalized():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 40, (600, 1))
    y = X[:, 0] % 2 + rng.normal(size=600)
    tree = make_unpruned(CARTRegressor, categorical_features=[0], max_depth=1).fit(X, y).tree_
    parent_impurity, left_impurity, right_impurity = tree.nodes["total_impurity"]
    penalty = 39 * parent_impurity / 600
    assert tree.conditions["gain"][0] == pytest.approx(parent_impurity - left_impurity - right_impurity - penalty)
