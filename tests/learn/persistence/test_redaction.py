"""By default, no file, pickle, report or export reveals the target or the name of a training sample."""

import copy
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, PredefinedSplit
from sklearn.pipeline import Pipeline
from support import (
    PENGUINS_PATH,
    assert_same_tree,
    make_all_types_table,
    make_estimator_table,
    make_mixed_table,
    run_cli,
)

import triarbor
from triarbor import (
    C45Classifier,
    CARTClassifier,
    CARTRegressor,
    GradientBoostingRegressor,
    ID3Classifier,
    InputError,
    RandomForestRegressor,
    TreeSearchCV,
    export_html,
    load,
    save,
)


def make_salaries(row_count):
    """Salaries depend on age alone. Each is unique to the cent, and each name starts with "secret"."""
    rng = np.random.default_rng(0)
    age = rng.integers(20, 70, row_count)
    X = pd.DataFrame({"age": age, "name": [f"secret{row}" for row in range(row_count)], "noise": rng.random(row_count)})
    salaries = age // 10 * 40_000 + 100_000 + rng.normal(0, 3_000, row_count)
    return X, salaries.round() + 0.37


def find_leaked_values(content, salaries):
    """Return the names and salaries that `content` holds, as text or as float64 bytes."""
    if isinstance(content, str):
        content = content.encode()
    leaked_names = re.findall(rb"secret\d+", content)
    decimals = set(re.findall(rb"\d{6}\.37(?![1-8])", content))
    leaked_salaries = [
        salary for salary in salaries if f"{salary:.2f}".encode() in decimals or salary.tobytes() in content
    ]
    return leaked_names + leaked_salaries


def save_and_load(model, tmp_path, **options):
    save(model, tmp_path / "model.json", **options)
    return load(tmp_path / "model.json")


def read_report_data(html):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', html, re.DOTALL)[1])


@pytest.mark.parametrize("row_count", [60, 2_000])
@pytest.mark.parametrize(
    "model",
    [CARTRegressor(cv_rule="1se"), CARTRegressor(cp=0.01), CARTClassifier(), C45Classifier()],
    ids=repr,
)
def test_no_output_of_a_pruned_tree_leaks_a_training_value(model, row_count, tmp_path):
    X, salaries = make_salaries(row_count)
    y = salaries if isinstance(model, CARTRegressor) else X["age"] >= 40
    save(model.fit(X, y), tmp_path / "model.json")
    assert 2 <= model.get_n_leaves() <= 5
    contents = {
        "file": (tmp_path / "model.json").read_bytes(),
        "pickle": pickle.dumps(model),
        "report": export_html(model, X, y, X_test=X, y_test=y),
        "rules": str(triarbor.rules(model)),
        **{name: getattr(triarbor, f"export_{name}")(model) for name in ("text", "svg", "dot", "python", "onnx")},
        **{dialect: triarbor.export_sql(model, dialect=dialect) for dialect in ("duckdb", "sqlite", "mysql")},
    }
    for name, content in contents.items():
        assert find_leaked_values(content, salaries) == [], name
    assert len(contents["file"]) + len(contents["pickle"]) < 100_000


@pytest.mark.parametrize("row_count", [60, 2_000])
@pytest.mark.parametrize(
    "model",
    [
        RandomForestRegressor(n_estimators=5),
        RandomForestRegressor(
            n_estimators=5, max_features=1, random_state=5
        ),  # its first tree has a small node near the root
        GradientBoostingRegressor(n_estimators=5, min_samples_leaf=1),
    ],
    ids=repr,
)
def test_the_report_of_an_ensemble_has_no_training_value_and_no_small_node(model, row_count):
    X, salaries = make_salaries(row_count)
    html = export_html(model.fit(X, salaries), X, salaries)
    assert find_leaked_values(html, salaries) == []
    drawn_ids = list(map(int, read_report_data(html)["tree"]["nodes"]))
    assert len(drawn_ids) > 1 or row_count == 60
    assert model.estimators_[0].tree_.n_node_samples[drawn_ids].min() >= 10


def test_training_values_are_detected_in_outputs_that_include_them(tmp_path):
    X, salaries = make_salaries(200)
    save(CARTRegressor().fit(X, salaries), tmp_path / "model.json", include_grown_tree=True)
    assert len(find_leaked_values((tmp_path / "model.json").read_bytes(), salaries)) == 200
    forest = RandomForestRegressor(n_estimators=20).fit(X, salaries)
    assert len(find_leaked_values(export_html(forest, include_model=True), salaries)) > 190
    assert len(find_leaked_values(pickle.dumps(forest), salaries)) > 190


@pytest.mark.parametrize("estimator_type", [CARTClassifier, CARTRegressor])
@pytest.mark.parametrize("parameters", [{}, {"cp": 0.01}, {"pruning": "reduced_error"}], ids=str)
def test_after_a_default_save_prune_is_exact_or_names_the_option(estimator_type, parameters, tmp_path):
    model = estimator_type(**parameters).fit(*make_estimator_table(estimator_type, 0))
    for restored in (save_and_load(model, tmp_path), pickle.loads(pickle.dumps(model))):
        assert 1 < restored.prune(n_leaves=4).get_n_leaves() <= 4
        assert_same_tree(restored.prune(cp=0.1), model.prune(cp=0.1))
        for name in ("cp", "ccp_alpha"):
            for penalty in np.geomspace(1e-4, 1, 20):
                try:
                    assert_same_tree(restored.prune(**{name: penalty}), model.prune(**{name: penalty}))
                except InputError:
                    assert penalty < 0.1
        for arguments in ({"ccp_alpha": 0}, {"cp": 0}, {"n_leaves": 1000}):
            with pytest.raises(InputError, match="include_grown_tree"):
                restored.prune(**arguments)
        with pytest.raises(InputError, match="include_grown_tree"):
            save_and_load(restored.prune(n_leaves=2), tmp_path).prune(n_leaves=3)


def test_copies_and_include_grown_tree_keep_the_grown_tree(tmp_path):
    model = CARTRegressor().fit(*make_mixed_table(0, n_classes=0))
    for duplicate in (copy.copy(model), copy.deepcopy(model), save_and_load(model, tmp_path, include_grown_tree=True)):
        assert duplicate.prune(ccp_alpha=0).get_n_leaves() == 400
    flags = ("--target", "species", "--no-score", "--output", tmp_path / "model.json", "--include-grown-tree")
    assert run_cli("fit", PENGUINS_PATH, *flags)[0] == 0
    loaded = load(tmp_path / "model.json")
    assert loaded.prune(ccp_alpha=0).get_n_leaves() > loaded.get_n_leaves()


def test_out_of_bag_predictions_are_saved_only_on_request(tmp_path):
    model = RandomForestRegressor(n_estimators=5, oob_score=True).fit(*make_mixed_table(0, n_classes=0))
    for restored in (save_and_load(model, tmp_path), pickle.loads(pickle.dumps(model))):
        assert restored.oob_score_ == model.oob_score_
        with pytest.raises(AttributeError, match="include_grown_tree"):
            _ = restored.oob_prediction_
    restored = save_and_load(model, tmp_path, include_grown_tree=True)
    np.testing.assert_array_equal(restored.oob_prediction_, model.oob_prediction_)


@pytest.mark.parametrize("cv", [list(KFold(4).split(range(400))), PredefinedSplit(np.arange(400) % 4)])
def test_fold_indices_are_stored_as_their_count(cv, tmp_path):
    X, y = make_mixed_table(0)
    model = CARTClassifier(cv=cv).fit(X, y)
    search = TreeSearchCV(C45Classifier(), {"max_depth": [2]}, cv=cv).fit(X, y)
    assert save_and_load(model, tmp_path).cv == 4
    assert pickle.loads(pickle.dumps(model)).cv == 4
    assert pickle.loads(pickle.dumps(search)).cv == 4
    assert model.cv is cv


@pytest.mark.parametrize("is_in_pipeline", [False, True])
@pytest.mark.parametrize("is_in_grid", [False, True])
def test_a_pickled_search_omits_the_folds_of_its_estimator(is_in_grid, is_in_pipeline):
    X, salaries = make_salaries(200)
    folds = list(KFold(3, shuffle=True, random_state=0).split(X[:100]))
    estimator = CARTRegressor(cv="auto" if is_in_grid else folds)
    grid = {"cv": [folds, 2]} if is_in_grid else {"max_depth": [1, 2]}
    if is_in_pipeline:
        estimator = Pipeline([("tree", estimator)])
        grid = {f"tree__{name}": values for name, values in grid.items()}
    search = TreeSearchCV(estimator, grid, cv=2).fit(X, salaries)
    test_index_bytes = folds[0][1].tobytes()

    content = pickle.dumps(search)
    assert test_index_bytes not in content
    assert pickle.loads(content).score(X, salaries) == search.score(X, salaries)
    assert test_index_bytes in pickle.dumps((search.estimator, search.param_grid))  # the original is unchanged


@pytest.mark.parametrize("estimator_type", [ID3Classifier, C45Classifier, CARTClassifier])
def test_a_loaded_model_still_displays_its_unused_features(estimator_type, tmp_path):
    X, y = make_all_types_table(0)
    model = estimator_type(max_depth=1)
    if estimator_type is CARTClassifier:
        model.set_params(max_surrogates=0)
    model.fit(X, y)
    loaded = save_and_load(model, tmp_path)
    assert any(column.omitted_category_type for column in loaded.model_.schema.columns)
    assert str(triarbor.split_table(loaded, X, y)) == str(triarbor.split_table(model, X, y))
    assert triarbor.export_onnx(loaded) == triarbor.export_onnx(model)
    expected_display_data = triarbor.shap_values(model, X).display_data
    np.testing.assert_array_equal(triarbor.shap_values(loaded, X).display_data, expected_display_data)


def test_a_loaded_model_does_not_convert_a_feature_whose_categories_it_omits(tmp_path):
    X = pd.DataFrame({"x": np.arange(40.0), "unused": ["a", "b"] * 20})
    y = X["x"] >= 20
    loaded = save_and_load(CARTClassifier(max_surrogates=0).fit(X, y), tmp_path)
    assert loaded.model_.schema.columns[1].omitted_category_type == "text"
    np.testing.assert_array_equal(loaded.predict(X.assign(unused=[{"a": 1}] * 40)), y)


def get_histograms(model, X, y):
    nodes = read_report_data(export_html(model, X, y))["tree"]["nodes"].values()
    return [node["histogram"] for node in nodes if "histogram" in node]


def test_a_histogram_does_not_show_an_outlier():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": np.append(rng.uniform(20_000, 90_000, 299), 2_300_000)})
    y = X["income"] > 50_000
    (histogram,) = get_histograms(CARTClassifier().fit(X, y), X, y)
    assert len(histogram) > 5
    assert histogram[-1][0] in ("over 80000", "over 85000")
    assert sum(sum(weights) for _, weights in histogram) == 300


@pytest.mark.parametrize("estimator_type", [ID3Classifier, C45Classifier, CARTClassifier])
def test_every_histogram_bin_has_at_least_five_samples(estimator_type):
    X, y = make_all_types_table(0, missing_fraction=0.03, category_count=30)
    histograms = get_histograms(estimator_type(pruning="none").fit(X, y), X, y)
    assert len(histograms) > 10
    assert min(sum(weights) for histogram in histograms for _, weights in histogram) > 4.98  # rounded to 2 decimals
