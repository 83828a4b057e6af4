"""The gradients, splits and node values of each iteration against NumPy."""

import brute_force
import numpy as np
import pytest
from engine.boosting.boosting_cases import LEARNING_RATE, LOSS_KINDS, make_boosting_case
from engine_cases import evaluate_condition, get_conditions, iter_node_samples

from triarbor.engine import Stratum, TreePredictor, draw_rows, make_row_draw
from triarbor.engine.records import UNDECIDED
from triarbor.utils.parallel import Executor


def predict_tree(tree, X):
    return tree.value[TreePredictor(tree).apply(X, Executor())[0], 0]


def iter_nodes(case, trees_by_output, subsample_size=None):
    """Yield (tree, node_id, rows, negative gradients, hessians) for each node, replaying the iterations in NumPy."""
    n_rows = len(case.y)
    draw = make_row_draw([Stratum(np.arange(n_rows), subsample_size or n_rows)], False, n_rows, seed=0)
    raw_predictions = case.baseline_prediction[:, None].repeat(n_rows, axis=1)
    for iteration, trees in enumerate(zip(*trees_by_output, strict=True)):
        draw_rows(draw, iteration)
        gradients, hessians = case.compute_derivatives(raw_predictions)
        for output, tree in enumerate(trees):
            for node_id, rows, _ in iter_node_samples(tree, case.X, np.flatnonzero(draw.counts), case.weights_or_ones):
                yield tree, node_id, rows, gradients[output, rows], hessians[output, rows]
            raw_predictions[output] += predict_tree(tree, case.X[:n_rows])


def assert_best_splits(case, trees_by_output, max_depth, min_samples_leaf=1):
    """Without regularization, the Newton gain is the squared-error gain of the steps, weighted by the hessians."""
    for tree, node_id, rows, gradients, hessians in iter_nodes(case, trees_by_output):
        if tree.depths[node_id] == max_depth:
            continue
        X = case.X[rows]
        steps = gradients / hessians
        splits = [
            split
            for feature in range(X.shape[1])
            for split in brute_force.list_threshold_splits(
                "squared_error", X, steps, hessians, feature, True, min_samples_leaf=min_samples_leaf
            )
        ]
        if tree.is_leaf[node_id]:
            assert all(split.gain < 1e-7 for split in splits)
            continue
        expected = brute_force.select_best_split(splits)
        (condition,) = get_conditions(tree, node_id)
        assert condition["gain"] == pytest.approx(expected.gain)
        assert condition["feature"] == expected.feature
        assert condition["threshold"] == pytest.approx(expected.threshold, abs=0.5)  # the nearest bin threshold
        values = X[:, expected.feature]
        np.testing.assert_array_equal(values <= condition["threshold"], values <= expected.max_left_value)
        if expected.missing_branch is not None:
            assert tree.nodes["default_branch"][node_id] == expected.missing_branch


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("loss", LOSS_KINDS)
def test_every_split_equals_brute_force(loss, is_weighted):
    case = make_boosting_case(loss, is_weighted, 1_501)
    trees_by_output, _ = case.run_booster(2, min_samples_leaf=20)
    assert_best_splits(case, trees_by_output, max_depth=3, min_samples_leaf=20)


@pytest.mark.parametrize("n_features", [1, 4, 5, 7, 8, 9, 21])
def test_every_split_equals_brute_force_for_any_number_of_features(n_features):
    case = make_boosting_case("squared_error", True, 500, n_features)
    trees_by_output, _ = case.run_booster(1, policy_options={"max_depth": 6})
    assert_best_splits(case, trees_by_output, max_depth=6)


@pytest.mark.parametrize("l2_regularization", [0, 2.5])
@pytest.mark.parametrize("subsample_size", [1_503, 700])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("loss", LOSS_KINDS)
def test_nodes_have_the_newton_step_and_gain(loss, is_weighted, subsample_size, l2_regularization):
    case = make_boosting_case(loss, is_weighted, 1_503, has_categories=True)
    trees_by_output, _ = case.run_booster(3, subsample_size=subsample_size, l2_regularization=l2_regularization)

    def compute_score(gradients, hessians):
        return gradients.sum() ** 2 / (hessians.sum() + l2_regularization)

    for tree, node_id, rows, gradients, hessians in iter_nodes(case, trees_by_output, subsample_size):
        expected_step = gradients.sum() / (hessians.sum() + l2_regularization)
        assert tree.value[node_id, 0] == pytest.approx(LEARNING_RATE * expected_step, rel=1e-8, abs=1e-10)
        for condition in get_conditions(tree, node_id):
            branches = evaluate_condition(tree, condition, case.X[rows])
            branches[branches == UNDECIDED] = tree.nodes["default_branch"][node_id]
            score = sum(compute_score(gradients[branches == side], hessians[branches == side]) for side in (0, 1))
            assert condition["gain"] == pytest.approx(score - compute_score(gradients, hessians))


def test_a_categorical_split_has_the_best_subset():
    case = make_boosting_case("binomial", True, 400, n_features=2, has_categories=True)
    case = case._replace(X=case.X[:, 1:] % 7, n_categories=[7])
    for tree, node_id, rows, gradients, hessians in iter_nodes(case, case.run_booster(2)[0]):
        for condition in get_conditions(tree, node_id):
            codes = np.nan_to_num(case.X[rows, 0], nan=7).astype(int)
            left_masks = (np.arange(128)[:, None] >> codes) & 1 == 1
            gains = brute_force.compute_binary_gains("squared_error", gradients / hessians, hessians, left_masks)
            assert condition["gain"] == pytest.approx(gains.max())


def test_a_split_on_sampled_features_is_the_best_on_its_feature():
    case = make_boosting_case("squared_error", True, 1_000)
    trees_by_output, _ = case.run_booster(12, policy_options={"max_features": 1, "max_depth": 2})
    assert len({tree.feature[0] for tree in trees_by_output[0]}) > 3
    for tree, node_id, rows, gradients, hessians in iter_nodes(case, trees_by_output):
        for condition in get_conditions(tree, node_id):
            splits = brute_force.list_threshold_splits(
                "squared_error", case.X[rows], gradients / hessians, hessians, condition["feature"], True
            )
            assert condition["gain"] == pytest.approx(max(split.gain for split in splits))


def test_histograms_that_are_discarded_in_a_wide_table_are_built_again():
    """Hundreds of constant features fill the histogram pool, so that small nodes cannot use subtraction."""
    case = make_boosting_case("squared_error", True, 3_000)
    wide_case = case._replace(X=np.pad(case.X, [(0, 0), (0, 600)]), n_categories=[None] * 606)
    (actual,), _ = wide_case.run_booster(2, policy_options={"max_splits": 60})
    (expected,), _ = case.run_booster(2, policy_options={"max_splits": 60})
    for actual_tree, expected_tree in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(actual_tree.threshold, expected_tree.threshold)
        np.testing.assert_array_equal(actual_tree.value, expected_tree.value)


@pytest.mark.parametrize("subsample_size", [1_000, 300])
@pytest.mark.parametrize("loss", LOSS_KINDS)
def test_validation_predictions_are_the_sums_of_the_trees(loss, subsample_size):
    case = make_boosting_case(loss, True, 1_000, has_categories=True)
    trees_by_output, actual = case.run_booster(
        4, policy_options={"max_splits": 60}, subsample_size=subsample_size, max_step=1.5
    )
    for output, trees in enumerate(trees_by_output):
        expected = sum((predict_tree(tree, case.X[1_000:]) for tree in trees), case.baseline_prediction[output])
        np.testing.assert_array_equal(actual[output], expected)
        assert max(np.abs(tree.value).max() for tree in trees) <= 1.5 * LEARNING_RATE


def test_compute_node_value_replaces_the_newton_step():
    case = make_boosting_case("pinball", False, 1_000)

    def compute_node_value(rows, raw_predictions, is_leaf):
        assert (np.diff(rows) > 0).all()
        return rows.sum() + raw_predictions[0] + 0.25 * is_leaf

    ((tree,),), _ = case.run_booster(1, compute_node_value=compute_node_value)
    for node_id, rows, _ in iter_node_samples(tree, case.X, np.arange(1_000), case.weights_or_ones):
        expected = rows.sum() + case.baseline_prediction[0] + 0.25 * tree.is_leaf[node_id]
        assert tree.value[node_id, 0] == LEARNING_RATE * expected


@pytest.mark.parametrize(("max_depth", "expected_node_count"), [(1, 1), (2, 7)])
def test_a_split_without_gain_is_kept_only_if_its_subtree_gains(max_depth, expected_node_count):
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 5, float)
    case = make_boosting_case("squared_error", False, 20, n_features=2)._replace(X=X, y=1.0 * (X[:, 0] != X[:, 1]))
    ((tree,),), _ = case.run_booster(1, policy_options={"max_depth": max_depth})
    assert tree.node_count == expected_node_count
