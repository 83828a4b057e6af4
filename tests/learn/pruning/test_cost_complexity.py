"""CART's cost-complexity subtrees, and their selection by a fixed penalty."""

from itertools import product

import numpy as np
import pytest
from support import assert_same_tree, make_estimator_table, make_mixed_table, make_unpruned

from triarbor import CARTClassifier, CARTRegressor
from triarbor.learn.pruning.cost_complexity import PruningPath


def list_subtrees(tree, node_risks, node_id=0):
    """Return (risk, leaf count) for every way to prune the subtree of `node_id`."""
    subtrees = [(node_risks[node_id], 1)]
    subtrees_by_child = [list_subtrees(tree, node_risks, child_id) for child_id in tree.children(node_id)]
    if subtrees_by_child:
        subtrees += [tuple(np.sum(child_subtrees, axis=0)) for child_subtrees in product(*subtrees_by_child)]
    return subtrees


@pytest.mark.parametrize("seed", range(5))
def test_cp_selects_the_smallest_subtree_of_minimal_cost(seed):
    X, y = make_mixed_table(seed)
    tree = make_unpruned(CARTClassifier, max_depth=4).fit(X, y).tree_
    node_risks = tree.weighted_n_node_samples - tree.value.max(axis=1)
    subtrees = list_subtrees(tree, node_risks)
    for cp in (0, 0.002, 0.01, 0.03, 0.1, 1):
        leaf_cost = cp * node_risks[0]
        costs_and_sizes = [(round(risk + leaf_cost * leaf_count, 9), leaf_count) for risk, leaf_count in subtrees]
        _, expected_leaf_count = min(costs_and_sizes)
        assert CARTClassifier(max_depth=4, cp=cp).fit(X, y).get_n_leaves() == expected_leaf_count


@pytest.mark.parametrize(
    ("estimator", "parameters"), [(CARTClassifier, {}), (CARTClassifier, {"cv_metric": "error"}), (CARTRegressor, {})]
)
def test_each_penalty_in_cp_table_selects_the_subtree_of_its_row(estimator, parameters):
    X, y = make_estimator_table(estimator, 0, n_rows=150, missing_fraction=0.1)
    model = estimator(**parameters).fit(X, y)
    penalties, split_counts = model.cp_table_[:, :2].T
    assert (np.diff(penalties) < 0).all()
    assert (np.diff(split_counts) > 0).all()
    assert penalties[-1] == 0
    assert split_counts[0] == 0
    for penalty, split_count in zip(penalties, split_counts, strict=True):
        penalty_parameter = {model.penalty_name_: penalty}
        refitted = estimator(**penalty_parameter, **parameters).fit(X, y)
        assert refitted.get_n_leaves() == split_count + 1
        assert_same_tree(refitted, model.prune(**penalty_parameter))
        assert_same_tree(refitted, model.prune(n_leaves=int(split_count) + 1))


def test_the_pruning_path_has_a_penalty_for_splits_without_gain():
    X = [[0], [0], [1], [1]]
    y = [0, 1, 0, 1]
    alphas = CARTClassifier().cost_complexity_pruning_path(X, y).ccp_alphas
    assert [CARTClassifier(ccp_alpha=alpha).fit(X, y).get_n_leaves() for alpha in alphas] == [2, 1]


def test_prune_returns_a_copy_and_accepts_the_other_penalty():
    X, y = make_mixed_table(0)
    model = CARTClassifier().fit(X, y)
    assert model.penalty_name_ == "ccp_alpha"
    original_leaf_count = model.get_n_leaves()
    pruned = model.prune(cp=0.05)
    assert_same_tree(pruned, CARTClassifier(cp=0.05).fit(X, y))
    assert pruned.cp == 0.05
    assert model.cp is None
    assert model.get_n_leaves() == original_leaf_count


def test_a_chain_of_tied_alphas_is_divided_into_runs_within_the_tolerance():
    path = PruningPath(CARTClassifier().fit(*make_mixed_table(0)).model_, "cp")
    alphas = np.append(0.1 + 0.6e-10 * np.arange(7), [0.2, 0.2, 0.3])
    np.testing.assert_array_equal(path._select_distinct_alphas(alphas, 0.0), alphas[[0, 2, 4, 6, 7, 9]])
    np.testing.assert_array_equal(path._select_distinct_alphas(alphas, 0.1), alphas[[2, 4, 6, 7, 9]])
    assert not len(path._select_distinct_alphas(alphas, 0.3))
