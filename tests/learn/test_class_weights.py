"""The parameters `class_weight`, `priors` and `loss`."""

import numpy as np
import pytest
from support import TREE_CLASSIFIERS, assert_same_tree, make_mixed_table, make_unpruned

from triarbor import CARTClassifier


@pytest.mark.parametrize("estimator", TREE_CLASSIFIERS)
@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 2: 0.5}])
def test_class_weights_multiply_sample_weights(estimator, class_weight):
    X, y = make_mixed_table(0)
    weights = np.where(y == 1, 1.0 + np.arange(len(y)) % 3, 1.0)
    balanced_factors = weights.sum() / 3 / np.bincount(y, weights)
    class_factors = balanced_factors if class_weight == "balanced" else np.array([3, 1, 0.5])
    actual = make_unpruned(estimator, class_weight=class_weight).fit(X, y, weights)
    expected = make_unpruned(estimator).fit(X, y, weights * class_factors[y])
    assert_same_tree(actual, expected)


def test_priors_and_loss_can_be_given_by_label():
    X, class_indices = make_mixed_table(0, n_classes=2)
    y = np.array(["well", "sick"])[class_indices]
    actual = CARTClassifier(priors={"well": 0.7, "sick": 0.3}, loss={("sick", "well"): 5}).fit(X, y)
    expected = CARTClassifier(priors=[0.3, 0.7], loss=[[0, 5], [1, 0]]).fit(X, y)
    probabilities = actual.predict_proba(X)
    np.testing.assert_array_equal(probabilities, expected.predict_proba(X))
    np.testing.assert_array_equal(actual.predict(X) == "sick", 5 * probabilities[:, 0] >= probabilities[:, 1])
