"""The kernels that route rows through trees."""

import numpy as np
from support import make_mixed_table

from triarbor import C45Classifier, CARTClassifier
from triarbor.engine.prediction import traversal
from triarbor.engine.prediction.predictor import TreePredictor


def test_array_layouts_share_one_compiled_kernel():
    X, y = make_mixed_table(0)
    X = X.select_dtypes("number").to_numpy(copy=True)
    model = CARTClassifier().fit(X, y)
    model.predict(X)
    signature_count = len(traversal._traverse_trees.signatures)
    readonly_X = X.copy(order="C")
    readonly_X.flags.writeable = False
    for table in (X.copy(order="C"), X.copy(order="F"), X[::2], X[:1], readonly_X, X.astype(int), X.tolist()):
        model.predict(table)
    assert len(traversal._traverse_trees.signatures) == signature_count


def test_fractional_assignments_come_in_batches_of_whole_rows(monkeypatch):
    X, y = make_mixed_table(0)
    tree = C45Classifier().fit(X, y).tree_
    row_count = 20
    all_missing = np.full((row_count, X.shape[1]), np.nan)
    monkeypatch.setattr(traversal, "_MIN_ASSIGNMENTS_PER_BATCH", 1)

    batches = list(TreePredictor(tree).iter_fractional_assignments(all_missing, np.arange(row_count)))
    assert len(batches) > 1
    sample_indices = np.concatenate([batch.sample_indices for batch in batches])
    np.testing.assert_array_equal(sample_indices, np.arange(row_count).repeat(tree.n_leaves))
    for batch in batches:
        np.testing.assert_allclose(np.add.reduceat(batch.fractions, batch.sample_offsets), 1)
