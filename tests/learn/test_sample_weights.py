"""Sample weights of any allowed magnitude give the correct model."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from support import (
    BOOSTERS,
    FORESTS,
    TREE_ESTIMATORS,
    load_penguins,
    make_estimator_table,
    make_unpruned,
    predict_outputs,
)

from triarbor import (
    C45Classifier,
    C45RulesClassifier,
    CARTClassifier,
    CARTRegressor,
    ID3Classifier,
    RandomForestClassifier,
    load,
    save,
)


def get_trees(model):
    """Return the trees of an ensemble, or the only tree of a single-tree estimator."""
    return [estimator.tree_ for estimator in getattr(model, "estimators_", [model])]


@pytest.mark.parametrize("weight", [1e8, 1e12, 1e17, 1e60])
@pytest.mark.parametrize("estimator", [C45Classifier, C45RulesClassifier, ID3Classifier])
def test_every_row_is_fitted_if_weights_are_large_case_counts(estimator, weight):
    X, y = load_penguins()
    X = X.dropna()
    y = y[X.index]
    model = estimator().fit(X, y, np.full(len(y), weight))
    assert model.score(X, y) == 1


@pytest.mark.parametrize(("weight_scale", "target_scale"), [(2.0**-199, 2.0**-190), (2.0**197, 2.0**190)])
@pytest.mark.parametrize(
    "model",
    [
        CARTClassifier(cv=3, min_weight_fraction_leaf=0.02),
        CARTClassifier(criterion="entropy", cv=3, min_impurity_decrease=0.01),
        CARTRegressor(cv=3),
        *(estimator(n_estimators=3) for estimator in FORESTS + BOOSTERS),
    ],
    ids=repr,
)
def test_predictions_depend_only_on_the_ratios_of_weights(model, weight_scale, target_scale, tmp_path):
    X, y = make_estimator_table(type(model), 0, missing_fraction=0.1)
    weights = np.random.default_rng(0).uniform(1, 4, len(y))
    if is_classifier(model):
        target_scale = 1
    expected = clone(model).fit(X, y, weights)
    scaled_model = clone(model).fit(X, y * target_scale, weights * weight_scale)
    save(scaled_model, tmp_path / "model.json")
    actual = load(tmp_path / "model.json")
    np.testing.assert_allclose(predict_outputs(actual, X) / target_scale, predict_outputs(expected, X), rtol=1e-9)
    root_weight = get_trees(actual)[0].weighted_n_node_samples[0]
    assert root_weight / weight_scale == pytest.approx(weights.sum(), rel=0.2)


@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
def test_weights_can_span_200_orders_of_magnitude(estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = (X[:, 1] > 0).astype(int)
    weights = 10.0 ** rng.uniform(-200, 3, 600)
    y[weights < 1e-30] = 0
    model = make_unpruned(estimator).fit(X, y, weights)
    assert np.isfinite(predict_outputs(model, X)).all()
    assert model.score(X, y, weights) > 0.9


@pytest.mark.parametrize("estimator", [*FORESTS, *BOOSTERS])
def test_an_ensemble_fits_if_only_one_weight_is_positive(estimator):
    X, y = make_estimator_table(estimator, 0)
    model = estimator(n_estimators=20).fit(X, y, sample_weight=np.arange(len(y)) == 7)
    assert np.isfinite(predict_outputs(model, X)).all()


@pytest.mark.parametrize(
    ("estimator", "parameters"), [(CARTClassifier, {"pruning": "none"}), (RandomForestClassifier, {"n_estimators": 5})]
)
def test_a_subset_of_negligible_weight_has_no_spurious_gain(estimator, parameters):
    """A child's weight is computed by subtraction, so a tiny one is only rounding error."""
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X = rng.integers(0, 8, (40, 1))
        weights = rng.uniform(1, 2, 40) * 10.0 ** rng.choice([0, -11, -17, -60], 40)
        y = rng.integers(0, 3, 40)
        model = estimator(categorical_features=[0], min_category_count=1, **parameters).fit(X, y, weights)
        for tree in get_trees(model):
            max_gains = tree.nodes["total_impurity"] * (1 + 1e-6) + 1e-12 * tree.nodes["weight"]
            assert (tree.get_primary_field("gain", 0) <= max_gains).all()
