"""`compare` and `triarbor compare` select the metric from the target, and recommend the smallest adequate model."""

import numpy as np
import pandas as pd
import pytest
from support import load_penguins, make_mixed_table

from triarbor import InputError, compare


def test_smaller_model_is_recommended_if_scores_are_within_noise():
    comparison = compare(*load_penguins(), n_repeats=1)
    scores = comparison.to_frame().set_index("algorithm")["score"]
    majority_class_fraction = 152 / 344
    assert scores["baseline"] == pytest.approx(majority_class_fraction, abs=0.005)
    assert (scores[["ID3", "C4.5", "CART"]] > 0.93).all()
    assert "within noise" in comparison.recommendation
    assert comparison.best in ("c45", "cart")


def test_significantly_best_model_is_recommended_and_a_random_target_has_none():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((600, 2)), columns=["a", "b"])
    y_xor = (X["a"] > 0.5) ^ (X["b"] > 0.5)
    y_random = rng.integers(0, 2, 600)
    assert compare(X, y_xor, n_repeats=1).best == "cart"  # of the single trees, only CART learns XOR
    assert "No model beats the baseline" in compare(X, y_random, n_repeats=1).recommendation


def test_numeric_target_selects_regression():
    X, y = make_mixed_table(0, n_classes=0)
    comparison = compare(X, y, n_repeats=1)
    assert comparison.scoring == "r2"
    assert {entry.title for entry in comparison.entries}.isdisjoint({"ID3", "C4.5"})
    with pytest.raises(InputError, match="one of r2, rmse, mae"):
        compare(X, y, scoring="accuracy")


def test_rare_class_selects_balanced_accuracy():
    X, y = make_mixed_table(0, n_classes=0)
    assert compare(X, y > np.quantile(y, 0.9), n_repeats=1).scoring == "balanced_accuracy"


def test_class_with_fewer_rows_than_folds_counts_in_balanced_accuracy():
    X = np.arange(62.0)[:, None]
    y = np.array([0] * 40 + [1] * 20 + [2] * 2)
    baseline_record = compare(X, y, n_repeats=1).to_records()[-1]
    assert baseline_record["balanced_accuracy"] == pytest.approx(1 / 3)
