"""SHAP values equal the Shapley values from their definition, and sum to the prediction."""

import itertools
import math

import numpy as np
import pytest
from support import TREE_ESTIMATORS, make_estimator_table, make_unpruned, predict_outputs

from triarbor import CARTRegressor, shap_values
from triarbor.data.encoding import encode_table
from triarbor.data.table import read_features
from triarbor.engine.prediction.routing import UNDECIDED, evaluate_conditions
from triarbor.engine.preprocessing.matrix import as_matrix
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY, STOP_AT_NODE


def route_at_every_node(model, X_row):
    """Return, for each internal node, the children that it would send the single row of `X_row` to."""
    tree = model.tree_
    matrix = as_matrix(encode_table(read_features(X_row), model.model_.schema))
    nodes = tree.nodes.view(np.recarray)
    conditions = tree.conditions.view(np.recarray)
    categories = tree.categories.view(np.recarray)
    children_by_node = {}
    for node_id in np.flatnonzero(~tree.is_leaf).tolist():
        children = list(tree.children(node_id))
        branch = evaluate_conditions(nodes[node_id], conditions, categories, matrix, 0)
        if branch == UNDECIDED:
            branch = nodes[node_id].default_branch
        if branch == DISTRIBUTE_FRACTIONALLY:
            children_by_node[node_id] = children
        elif branch == STOP_AT_NODE:
            children_by_node[node_id] = []
        else:
            children_by_node[node_id] = [children[branch]]
    return children_by_node


def compute_expected_output(model, children_by_node, known_features, node_id=0):
    """Return the mean output of the subtree at `node_id`, given only the row's values of `known_features`."""
    tree = model.tree_
    children = list(tree.children(node_id))
    if children and tree.feature[node_id] in known_features:
        children = children_by_node[node_id]
    if not children:
        return model.model_.outputs[node_id]
    weights = tree.weighted_n_node_samples
    weighted_sum = sum(
        weights[child_id] * compute_expected_output(model, children_by_node, known_features, child_id)
        for child_id in children
    )
    return weighted_sum / weights[children].sum()


def compute_shapley_values_by_brute_force(model, X_row):
    """Return the Shapley values of the single row of `X_row`, in shape (n_features, n_outputs)."""
    n_features = X_row.shape[1]
    children_by_node = route_at_every_node(model, X_row)
    subsets = [
        frozenset(features)
        for size in range(n_features + 1)
        for features in itertools.combinations(range(n_features), size)
    ]
    output_by_subset = {subset: compute_expected_output(model, children_by_node, subset) for subset in subsets}
    shapley_values = np.zeros((n_features, model.model_.outputs.shape[1]))
    for subset in subsets:
        for feature in subset:
            marginal_contribution = output_by_subset[subset] - output_by_subset[subset - {feature}]
            shapley_values[feature] += marginal_contribution / (n_features * math.comb(n_features - 1, len(subset) - 1))
    return shapley_values


@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
def test_shap_values_equal_brute_force_and_sum_to_the_output(estimator):
    X, y = make_estimator_table(estimator, 0, n_rows=120, missing_fraction=0.1)
    X_test, _ = make_estimator_table(estimator, 1, n_rows=40, missing_fraction=0.25)
    model = make_unpruned(estimator, max_depth=6).fit(X, y)
    actual = shap_values(model, X_test)
    actual_sums = actual.values.sum(axis=1) + actual.base_values
    np.testing.assert_allclose(actual_sums, predict_outputs(model, X_test), atol=1e-12)
    for row_index in range(0, len(X_test), 5):
        expected = compute_shapley_values_by_brute_force(model, X_test.iloc[[row_index]])
        np.testing.assert_allclose(actual.values[row_index], expected.squeeze(), atol=1e-12)


def test_shap_values_of_a_deep_tree_and_of_a_single_leaf():
    X = np.arange(1500.0)[:, None]
    X_test = X[::7]
    deep_tree = make_unpruned(CARTRegressor).fit(X, X[:, 0] % 2)
    single_leaf = CARTRegressor(max_depth=0).fit(X, X[:, 0])
    for model in (deep_tree, single_leaf):
        actual = shap_values(model, X_test)
        np.testing.assert_allclose(actual.values[:, 0] + actual.base_values, model.predict(X_test), atol=1e-9)
