"""Cross-validation keeps the copies from random oversampling in one fold, but not natural duplicates."""

import numpy as np
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score

from triarbor import CARTClassifier
from triarbor.data.dataset import read_dataset
from triarbor.learn.validation.duplicates import find_duplicate_groups


def find_groups(X, y):
    return find_duplicate_groups(read_dataset(X, y, sample_weight=None, regression=False), X)


def test_the_default_tree_does_not_overfit_after_random_oversampling():
    X, y = make_classification(8000, 8, weights=[0.95], class_sep=0.6, flip_y=0.05, random_state=0)
    train_count = 2000
    X_train, X_test = X[:train_count], X[train_count:]
    y_train, y_test = y[:train_count], y[train_count:]
    minority_indices = np.flatnonzero(y_train)
    copied_indices = np.random.default_rng(0).choice(minority_indices, train_count - 2 * len(minority_indices))
    X_oversampled = np.concatenate([X_train, X_train[copied_indices]])
    y_oversampled = np.concatenate([y_train, y_train[copied_indices]])
    assert find_groups(X_oversampled, y_oversampled).is_oversampled.tolist() == [False, True]

    oversampled_model = CARTClassifier().fit(X_oversampled, y_oversampled)
    weighted_model = CARTClassifier(class_weight="balanced").fit(X_train, y_train)
    oversampled_auc = roc_auc_score(y_test, oversampled_model.predict_proba(X_test)[:, 1])
    weighted_auc = roc_auc_score(y_test, weighted_model.predict_proba(X_test)[:, 1])
    assert oversampled_model.get_n_leaves() < 20
    assert oversampled_auc > weighted_auc - 0.03


def test_natural_duplicates_are_not_grouped():
    rng = np.random.default_rng(0)
    X = rng.choice(2, (2000, 5), p=[0.3, 0.7]).astype(float)
    y = (X.sum(axis=1) % 2 == 0) & (X[:, 0] == 1)  # a parity, so a row's class can be learned only from its copies
    assert find_groups(X, y) is None
    assert CARTClassifier().fit(X, y).score(X, y) == 1
