"""The metrics, against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics

from triarbor.learn import metrics


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_weighted_metrics_equal_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=200)
    predictions = rng.integers(3, size=200)
    weights = rng.random(200)
    probabilities = rng.multinomial(5, [1 / 3] * 3, 200) / 5
    for compute_actual, compute_expected in (
        (metrics.compute_accuracy, sklearn_metrics.accuracy_score),
        (metrics.compute_balanced_accuracy, sklearn_metrics.balanced_accuracy_score),
        (metrics.compute_r2, sklearn_metrics.r2_score),
        (metrics.compute_rmse, sklearn_metrics.root_mean_squared_error),
        (metrics.compute_mae, sklearn_metrics.mean_absolute_error),
    ):
        expected = compute_expected(y, predictions, sample_weight=weights)
        assert compute_actual(y, predictions, weights) == pytest.approx(expected)
    expected_auc = sklearn_metrics.roc_auc_score(y, probabilities, sample_weight=weights, multi_class="ovr")
    assert metrics.compute_roc_auc(y, probabilities, weights) == pytest.approx(expected_auc)
