"""Resampling to balance the classes."""

import numpy as np
import pytest

from triarbor.data.dataset import read_dataset
from triarbor.learn.model_selection.sampling import resample_classes


@pytest.mark.parametrize(("sampling", "expected_class_weight"), [("over", 90), ("under", 10)])
def test_sampling_balances_the_class_weights_of_the_training_rows(sampling, expected_class_weight):
    y = np.arange(200) % 10 == 0
    training_set = read_dataset(np.zeros((200, 1)), y, None, False).select_rows(np.arange(100))
    resampled = resample_classes(training_set, sampling, 0)
    assert np.bincount(y, resampled.weights).tolist() == [expected_class_weight] * 2
    assert not resampled.weights[100:].any()
