"""The assignment of rows to folds."""

import numpy as np
import pytest

from triarbor.data.dataset import read_dataset
from triarbor.learn.validation.folds import make_folds


@pytest.mark.parametrize(("row_count", "expected_fold_count"), [(100, 10), (10_000, 5), (50_000, 3), (100_000, 1)])
def test_auto_folds_are_stratified_and_fewer_for_larger_tables(row_count, expected_fold_count):
    """Class 1 has a tenth of the rows. Class 2 has two rows, so most folds cannot test it."""
    y = np.concatenate([[2, 2], np.arange(row_count - 2) % 10 == 0])
    dataset = read_dataset(np.zeros((row_count, 1)), y, sample_weight=None, regression=False)
    folds = make_folds("auto", dataset, seed=0)
    assert len(folds) == expected_fold_count
    for fold in folds:
        assert sorted([*fold.train, *fold.test]) == list(range(row_count))
        assert 2 in y[fold.train]
        assert abs((y[fold.test] == 1).sum() - len(fold.test) / 10) < 1.5
