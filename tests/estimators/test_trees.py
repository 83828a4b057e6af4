"""The CART estimators agree with scikit-learn's trees."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import make_unpruned, predict_outputs

from triarbor import CARTClassifier, CARTRegressor


def make_continuous_case(criterion):
    """Return the triarbor class, the scikit-learn class, X and y for the task that `criterion` belongs to."""
    if criterion in ("gini", "entropy"):
        X, y = make_classification(800, 6, n_informative=4, n_classes=3, random_state=0)
        return CARTClassifier, DecisionTreeClassifier, X.astype(np.float32), y
    X, y = make_friedman1(800, 6, random_state=0)
    return CARTRegressor, DecisionTreeRegressor, X.astype(np.float32), y


@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 0.06},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.07},
        {"max_leaf_nodes": 11},
        {"min_impurity_decrease": 0.02, "max_depth": 4},
        {"ccp_alpha": 0.02, "max_depth": 4},
    ],
    ids=str,
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error", "poisson"])
def test_size_limits_match_scikit_learn(criterion, limits):
    estimator_type, reference_type, X, y = make_continuous_case(criterion)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    actual = make_unpruned(estimator_type, criterion=criterion, max_surrogates=0, **limits).fit(X, y, weights)
    expected = reference_type(criterion=criterion, random_state=0, **limits).fit(X, y, weights)
    assert actual.get_n_leaves() == expected.get_n_leaves() > 2
    np.testing.assert_allclose(predict_outputs(actual, X), predict_outputs(expected, X))
    if actual.tree_.n_node_samples.min() > 10:  # in a smaller node, two features may give the same partition
        np.testing.assert_allclose(actual.feature_importances_, expected.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_pruning_path_matches_scikit_learn(criterion):
    estimator_type, reference_type, X, y = make_continuous_case(criterion)
    actual = estimator_type(max_depth=4).cost_complexity_pruning_path(X, y)
    expected = reference_type(max_depth=4).cost_complexity_pruning_path(X, y)
    np.testing.assert_allclose(actual.ccp_alphas, expected.ccp_alphas)
    np.testing.assert_allclose(actual.impurities, expected.impurities)


def test_max_features_samples_by_seed_and_skips_constant_features():
    X, y = make_classification(300, 8, random_state=0)
    X = np.column_stack([X, np.ones((300, 30))])
    models = [make_unpruned(CARTClassifier, max_features=2, random_state=seed).fit(X, y) for seed in (0, 0, 1)]
    assert [model.score(X, y) for model in models] == [1, 1, 1]
    features, same_seed_features, other_seed_features = (model.tree_.feature.tolist() for model in models)
    assert features == same_seed_features
    assert features != other_seed_features


def test_importing_an_estimator_does_not_import_the_exporters():
    code = "import sys; from triarbor import CARTClassifier, load; assert 'triarbor.export' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
