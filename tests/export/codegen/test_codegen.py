"""The SQL, Python and ONNX exports give the model's predictions when they run in their real engines."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from engines import RUNNERS, SQL_RUNNERS, assert_export_matches_model, force_sql_form, parametrize_runners, run_onnx
from support import TREE_ESTIMATORS, load_penguins, make_all_types_table, make_edge_case_rows, make_unpruned

from triarbor import (
    C45Classifier,
    CARTClassifier,
    CARTRegressor,
    GradientBoostingClassifier,
    ID3Classifier,
    InputError,
    RandomForestClassifier,
    export_onnx,
    export_sql,
)

MODELS = {
    "id3": ID3Classifier(),
    "id3 binned": ID3Classifier(bins=5, min_category_count=20),
    "c45": C45Classifier(),
    "c45 unpruned": C45Classifier(pruning="none", variant="textbook", min_category_count=20),
    "cart": CARTClassifier(pruning="none", min_category_count=20),
    "cart learned": CARTClassifier(pruning="none", missing="learned"),
    "cart loss": CARTClassifier(cp=0.004, loss={("p", "q"): 4}, priors=[0.2, 0.3, 0.5], max_surrogates=0),
    "regressor": CARTRegressor(pruning="none", min_samples_leaf=3),
    "root": CARTClassifier(max_depth=0),
}
CHAIN_ROW_COUNT = 240


@cache
def fit_large_tree(estimator_class):
    """Return a model with over 2,000 leaves and, except for ID3, a depth over 40, and its training features."""
    # The first rows differ only in "continuous", with targets that make each split separate one group of four.
    group_indices = np.arange(CHAIN_ROW_COUNT) // 4
    if estimator_class is CARTRegressor:
        X, y = make_all_types_table(1, n_rows=2_250, n_classes=0, missing_fraction=0.02)
        chain_targets = 3.0 ** (group_indices - 55)
    else:
        X, y = make_all_types_table(1, n_rows=7_000, n_classes=5, missing_fraction=0.02)
        chain_targets = np.array(["p", "q"])[group_indices % 2]
    X.loc[: CHAIN_ROW_COUNT - 1, "continuous"] = 10 + group_indices
    X.iloc[:CHAIN_ROW_COUNT, 1:] = X.iloc[[0] * CHAIN_ROW_COUNT, 1:].to_numpy()
    y = np.array(y)
    y[:CHAIN_ROW_COUNT] = chain_targets
    params = {"variant": "textbook", "min_samples_leaf": 1} if estimator_class is C45Classifier else {}
    return make_unpruned(estimator_class, **params).fit(X, y), X


@parametrize_runners()
@pytest.mark.parametrize("missing_fraction", [0, 0.12])
@pytest.mark.parametrize("model_name", MODELS)
def test_all_column_types(runner, model_name, missing_fraction):
    n_classes = 0 if model_name == "regressor" else 3
    X, y = make_all_types_table(0, n_classes=n_classes, missing_fraction=missing_fraction, category_count=30)
    model = MODELS[model_name].fit(X, y)
    assert_export_matches_model(runner, model, make_edge_case_rows([model.tree_]))


@pytest.mark.parametrize("runner", SQL_RUNNERS)
@pytest.mark.parametrize(
    "model_name", ["id3 binned", "c45 unpruned", "cart", "cart learned", "cart loss", "regressor", "boosting"]
)
def test_all_column_types_in_sql_table_form(runner, model_name):
    n_classes = 0 if model_name == "regressor" else 3
    X, y = make_all_types_table(0, n_classes=n_classes, category_count=30)
    if model_name == "boosting":
        model = GradientBoostingClassifier(n_estimators=3).fit(X, y)
        X_test = make_edge_case_rows([])
    else:
        model = MODELS[model_name].fit(X, y)
        X_test = make_edge_case_rows([model.tree_])
    with force_sql_form(uses_tables=True):
        assert "WITH RECURSIVE" in export_sql(model)
        assert_export_matches_model(runner, model, X_test)


@parametrize_runners()
@pytest.mark.parametrize("estimator_class", TREE_ESTIMATORS)
def test_large_trees(runner, estimator_class):
    model, X = fit_large_tree(estimator_class)
    assert model.tree_.n_leaves >= 2_000
    assert model.get_depth() >= 40 or estimator_class is ID3Classifier
    chain_rows = X[:CHAIN_ROW_COUNT:3].astype({"code": float})
    edge_case_rows = make_edge_case_rows([model.tree_], n_rows=100)
    assert_export_matches_model(runner, model, pd.concat([chain_rows, edge_case_rows]))


def test_sql_length_is_proportional_to_leaves_times_depth():
    for estimator_class in TREE_ESTIMATORS:
        model, _ = fit_large_tree(estimator_class)
        assert len(export_sql(model)) < 150 * model.tree_.n_leaves * model.get_depth()


@parametrize_runners()
@pytest.mark.parametrize(
    ("model", "min_depth"),
    [
        (make_unpruned(CARTClassifier), 1499),
        (make_unpruned(C45Classifier, variant="textbook", min_samples_leaf=1), 100),
    ],
)
def test_deep_trees(runner, model, min_depth):
    X = pd.DataFrame({"x": np.arange(1500.0)})
    model.fit(X, np.arange(1500) % 2)
    assert model.get_depth() >= min_depth
    assert_export_matches_model(runner, model, X.mask(X == 7))


@parametrize_runners()
@pytest.mark.parametrize("estimator_class", [C45Classifier, CARTClassifier])
def test_thresholds_are_exact_to_the_last_bit(runner, estimator_class):
    rng = np.random.default_rng(0)
    smallest_subnormal = 5e-324
    random_values = rng.normal(size=60) * 10.0 ** rng.integers(-30, 30, 60)
    values = np.sort([0.1, 0.2, 0, 1e300, -3e-310, smallest_subnormal, 2.0**60, *random_values])
    if estimator_class is CARTClassifier:
        values = values[values != smallest_subnormal]
        model = make_unpruned(CARTClassifier)
    else:
        model = make_unpruned(C45Classifier, variant="textbook")
    model.fit(pd.DataFrame({"x": values.repeat(10)}), np.arange(len(values)).repeat(10) % 2)

    thresholds = model.tree_.threshold[~model.tree_.is_leaf]
    assert len(thresholds) == len(values) - 1
    test_values = [*thresholds, *np.nextafter(thresholds, np.inf), *np.nextafter(thresholds, -np.inf)]
    assert_export_matches_model(runner, model, pd.DataFrame({"x": test_values}))


@parametrize_runners()
def test_c45_distributes_a_missing_value_over_all_branches(runner):
    model = C45Classifier().fit(pd.DataFrame({"a": ["p"] * 60 + ["q"] * 40}), ["yes"] * 35 + ["no"] * 65)
    predictions, probabilities = runner(model, pd.DataFrame({"a": [None, "p"]}))
    assert predictions == ["no", "yes"]
    assert probabilities[0] == pytest.approx([0.65, 0.35])


@parametrize_runners()
@pytest.mark.parametrize("estimator_class", [ID3Classifier, C45Classifier, CARTClassifier])
def test_special_characters_are_escaped(runner, estimator_class):
    categories = ['O\'Brien "N" & <Co>', "back\\slash\\", "'); DROP TABLE data; --", "梦岛", "%s {x} ?\n"]
    categories += ["a", "A", "a "]
    X = pd.DataFrame({'bill "length" (mm)': categories * 10, "prediction": np.arange(80.0) // 40, "_v0": 1.0})
    y = ["=1+1", '"""', "it's", "梦\\", "b", "c", "d", "e"] * 5 + ["z"] * 40
    model = make_unpruned(estimator_class).fit(X, y)
    assert_export_matches_model(runner, model, X.mask(np.eye(80, 3, dtype=bool)))


@parametrize_runners()
@pytest.mark.parametrize("labels", [[0, 7], [False, True], [1.0, 3.0]])
def test_non_string_class_labels(runner, labels):
    X, species = load_penguins()
    class_indices = (species == "Adelie").astype(int)
    model = C45Classifier().fit(X, np.array(labels)[class_indices])
    assert_export_matches_model(runner, model, X)


@parametrize_runners()
@pytest.mark.parametrize("training_values", [(False, True), ("FALSE", "TRUE"), ("False", "True")])
@pytest.mark.parametrize("test_values", [(False, True), ("false", "true"), (0, 1)])
def test_booleans_match_in_any_representation(runner, training_values, test_values):
    training_false, training_true = training_values
    test_false, test_true = test_values
    y = ["no", "yes", "yes"]
    model = ID3Classifier().fit(pd.DataFrame({"windy": [training_false, training_true, training_true]}), y)
    X = pd.DataFrame({"windy": [test_false, test_true, test_true]})
    assert model.predict(X).tolist() == y
    if runner is run_onnx:  # an ONNX input accepts only the type that it had in training
        X = X.astype(str) if isinstance(training_true, str) else X.eq(test_true)
    assert_export_matches_model(runner, model, X)


@parametrize_runners()
def test_known_category_unseen_at_a_node_takes_the_missing_value_branch(runner):
    categories = [None if character == "-" else character for character in "aa---b-a-ab"]
    X = pd.DataFrame({"g": [0] * 5 + [1] * 6, "k": categories, "z": np.arange(11) % 2})
    model = make_unpruned(CARTClassifier, missing="learned").fit(X, list("psqqqrrrrrr"))
    X_test = pd.DataFrame({"g": [0, 0, 0], "k": ["b", None, "a"], "z": [0, 0, 0]})
    predictions, _ = runner(model, X_test)
    assert predictions == model.predict(X_test).tolist() == ["q", "q", "p"]


@parametrize_runners()
def test_default_forest_with_many_categories_and_missing_values(runner):
    X, y = make_all_types_table(3, n_rows=200, missing_fraction=0.3, category_count=12)
    model = RandomForestClassifier(n_estimators=5).fit(X[["skewed", "color", "discrete"]], y)
    assert_export_matches_model(runner, model, make_edge_case_rows([]))


@pytest.mark.parametrize("runner", [runner for runner in RUNNERS if runner is not run_onnx])
def test_integer_categories_beyond_float64_precision(runner):
    X = pd.DataFrame({"code": [2**60 + 1, 2**60 + 2, 2**60 + 2]})
    model = ID3Classifier(categorical_features=["code"]).fit(X, ["a", "b", "b"])
    predictions, _ = runner(model, X)
    assert predictions == ["a", "b", "b"]
    with pytest.raises(InputError, match="cannot distinguish"):
        export_onnx(model)


@parametrize_runners()
def test_nan_is_missing_in_a_numeric_column_with_only_infrequent_categories(runner):
    X = pd.DataFrame({"code": [1.0, 2.0, np.nan]})
    y = ["known", "known", "missing"]
    model = ID3Classifier(categorical_features=["code"], min_category_count=2).fit(X, y)
    predictions, _ = runner(model, X)
    assert predictions == y
