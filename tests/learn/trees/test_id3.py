"""ID3: unseen categories and extreme weights. `test_reference.py` compares its trees with Weka's."""

import numpy as np
from support import make_mixed_table, make_unpruned

from triarbor import ID3Classifier, load, save


def test_an_unseen_category_stops_at_the_node(unseen_category_data):
    X, y, X_query = unseen_category_data
    model = make_unpruned(ID3Classifier).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X_query), [[0.4, 0.6, 0], [0.4, 0.6, 0]])


def test_rounding_errors_of_large_weights_create_no_bins(zero_gain_data):
    X, y, weights = zero_gain_data
    model = ID3Classifier().fit(X, y, weights)
    assert not model.model_.schema.columns[0].bin_thresholds
    assert (model.predict_proba(X)[:, 1].round(9) == round(1 / 3, 9)).all()
    assert model.get_n_leaves() == 4  # one for each value of the second feature, as ID3 also splits without gain


def test_a_leaf_of_negligible_weight_is_saved_and_loaded(tmp_path):
    X, y = make_mixed_table(0, 50)
    weights = np.where(X["color"] == "a", 5e-324, 1.0)
    model = make_unpruned(ID3Classifier).fit(X, y, weights)
    assert 0 < model.tree_.weighted_n_node_samples.min() < 1e-60  # `fit` raises a subnormal weight to a lower limit
    save(model, tmp_path / "model.json")
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict_proba(X), model.predict_proba(X))
