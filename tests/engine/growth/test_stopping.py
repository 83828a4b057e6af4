"""The rules that leave a node unsplit."""

import numpy as np
import pytest
from engine_cases import assert_identical_trees, make_problem


@pytest.fixture(scope="module")
def problem():
    return make_problem(0, 3, True, "learned", 3_000, "entropy")


@pytest.mark.parametrize(
    "limits", [{"max_depth": 0}, {"max_depth": 5}, {"min_samples_split": 40}, {"min_weight_to_split": 55.0}]
)
def test_a_node_limit_equals_trimming_the_full_tree(problem, limits):
    assert_identical_trees(problem.grow_tree(**limits), problem.make_policy(**limits).trim_tree(problem.grow_tree()))


def test_a_split_needs_min_gain_to_split(problem):
    full_tree = problem.grow_tree()
    expected = full_tree.prune_nodes(full_tree.get_primary_field("gain", 0) < 9)
    assert_identical_trees(problem.grow_tree(min_gain_to_split=9.0), expected)


def test_a_node_whose_prediction_has_no_cost_is_not_split(problem):
    loss = np.array([[0, 1, 1], [0, 0, 1], [1, 1, 0]])  # predicting class 0 for class 1 is free
    full_tree = problem.grow_tree()
    expected = full_tree.prune_nodes((full_tree.value @ loss == 0).any(axis=1))
    assert expected.node_count < full_tree.node_count
    assert_identical_trees(problem.grow_tree(loss=loss), expected)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_a_split_must_save_more_bits_than_its_description(problem, n_threads):
    tree = problem.grow_tree()
    class_counts = np.count_nonzero(tree.value, axis=1)
    model_bits = class_counts * tree.impurity
    description_bits = (
        np.log2(np.maximum(tree.nodes["weight"] - 1, 1) * (3.0**class_counts - 2))
        - model_bits
        + tree.sum_over_children(model_bits)
    )
    expected = tree.prune_nodes(tree.get_primary_field("gain", 0) <= description_bits)
    assert 10 < expected.node_count < tree.node_count
    assert_identical_trees(problem.grow_tree(n_threads=n_threads, stops_by_mdl=True), expected)
