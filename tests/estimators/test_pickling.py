"""A pickle holds the public class, the attributes and a validated record of the fit."""

import datetime as dt
import io
import json
import pickle
import sys
from fractions import Fraction

import joblib
import numpy as np
import pytest
from sklearn.model_selection import KFold
from support import load_penguins, make_estimator_table, make_mixed_table, make_unpruned, predict_outputs

import triarbor
from triarbor import CARTClassifier, InputError, RandomForestClassifier, TreeSearchCV
from triarbor.learn.registry import ESTIMATORS
from triarbor.model.serialization.file_format import VERSION


class AnnotatedTree(CARTClassifier):
    def fit(self, X, y):
        self.row_count_ = len(X)
        return super().fit(X, y)


class TreeWithCustomSetstate(CARTClassifier):
    def __setstate__(self, state):
        self.__dict__.update(state)


class RecordingUnpickler(pickle.Unpickler):
    """Records the module and the name of each global that the pickle refers to."""

    def __init__(self, content):
        super().__init__(io.BytesIO(content))
        self.global_names = set()

    def find_class(self, module, name):
        self.global_names.add(f"{module}.{name}")
        return super().find_class(module, name)


def list_global_names(value):
    """Return the globals outside NumPy that the pickle of `value` refers to."""
    unpickler = RecordingUnpickler(pickle.dumps(value))
    unpickler.load()
    return {name for name in unpickler.global_names if not name.startswith("numpy.")}


def pickle_and_unpickle(value):
    return pickle.loads(pickle.dumps(value))


def fit_small_model(name):
    estimator_type = getattr(triarbor, name)
    model = estimator_type(max_depth=3)
    if "n_estimators" in model.get_params():
        model.set_params(n_estimators=3)
    X, y = make_estimator_table(estimator_type, 0, missing_fraction=0.1)
    return model.fit(X, y), X


def unpickle_with_edit(model, edit_record):
    """Pickle and unpickle `model`, with `edit_record` applied in place to a copy of its record in between."""
    state = pickle_and_unpickle(model.__getstate__())
    edit_record(state["_model_record"])

    class EditedModel:
        def __reduce__(self):
            return type(model), (), state

    return pickle_and_unpickle(EditedModel())


def get_first_tree(record):
    return record["model"]["tree"] if "tree" in record["model"] else record["model"]["trees"][0]


def collect_key_paths(value, prefix=""):
    if isinstance(value, list | tuple):
        return {path for item in value for path in collect_key_paths(item, prefix)} | {prefix}
    if isinstance(value, dict):
        return {path for key, item in value.items() for path in collect_key_paths(item, f"{prefix}.{key}")} | {prefix}
    return {prefix}


@pytest.fixture(scope="module")
def tree():
    return make_unpruned(CARTClassifier).fit(*load_penguins())


@pytest.fixture(scope="module")
def forest():
    return RandomForestClassifier(n_estimators=2).fit(*load_penguins())


@pytest.fixture
def sparse_forest():
    """A forest with enough classes for sparse class weights."""
    return RandomForestClassifier(n_estimators=2).fit(*make_mixed_table(0, n_classes=20))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_pickle_refers_only_to_the_public_class(name):
    model, X = fit_small_model(name)
    assert list_global_names(model) == {f"triarbor.{name}"}
    assert list_global_names(type(model)()) == {f"triarbor.{name}"}
    restored = pickle_and_unpickle(model)
    assert vars(restored).keys() == vars(model).keys()
    np.testing.assert_array_equal(predict_outputs(restored, X), predict_outputs(model, X))


def test_a_pickled_search_refers_only_to_public_classes():
    X, y = make_mixed_table(0)
    search = TreeSearchCV(CARTClassifier(pruning="none"), {"max_depth": [1, 2]}, cv=2).fit(X, y)
    package_names = {name for name in list_global_names(search) if name.startswith("triarbor")}
    assert package_names == {"triarbor.TreeSearchCV", "triarbor.CARTClassifier"}
    np.testing.assert_array_equal(pickle_and_unpickle(search).predict(X), search.predict(X))


@pytest.mark.parametrize("name", ["CARTClassifier", "C45RulesClassifier", "GradientBoostingRegressor"])
def test_the_record_has_the_keys_of_the_model_file(name, tmp_path):
    model, _ = fit_small_model(name)
    triarbor.save(model, tmp_path / "model.json")
    expected = json.loads((tmp_path / "model.json").read_bytes()) | {"parameters": {}}
    assert collect_key_paths(model.__getstate__()["_model_record"]) == collect_key_paths(expected)


def test_trees_are_pickled_as_narrow_arrays(forest):
    nodes = get_first_tree(forest.__getstate__()["_model_record"])["nodes"]
    assert nodes["n_children"].dtype == np.int8


def test_sparse_class_weights(sparse_forest):
    X, _ = make_mixed_table(1)
    assert list_global_names(sparse_forest) == {"triarbor.RandomForestClassifier"}
    np.testing.assert_array_equal(pickle_and_unpickle(sparse_forest).predict_proba(X), sparse_forest.predict_proba(X))


@pytest.mark.parametrize("estimator_type", [AnnotatedTree, TreeWithCustomSetstate])
def test_a_subclass_keeps_its_type_and_attributes(estimator_type, monkeypatch):
    # pytest's importlib mode does not make the test module importable by name.
    monkeypatch.setattr(estimator_type, "__module__", "__main__")
    monkeypatch.setattr(sys.modules["__main__"], estimator_type.__name__, estimator_type, raising=False)
    X, y = make_mixed_table(0)
    model = estimator_type(cp=0.01).fit(X, y)
    model.comment = "reviewed"
    restored = pickle_and_unpickle(pickle_and_unpickle(model))
    assert type(restored) is estimator_type
    assert restored.comment == "reviewed"
    np.testing.assert_array_equal(restored.predict(X), model.predict(X))
    assert vars(restored).keys() == vars(model).keys()


def test_parameters_that_are_objects_are_kept():
    model = CARTClassifier(random_state=np.random.RandomState(0), cv=KFold(3), criterion=np.str_("entropy"))
    restored = pickle_and_unpickle(model.fit(*make_mixed_table(0)))
    assert restored.random_state.random() == model.random_state.random()
    assert restored.cv.n_splits == 3
    assert restored.model_.criterion == "entropy"
    np.testing.assert_array_equal(restored.cp_table_, pickle_and_unpickle(restored).cp_table_)


def test_parameters_that_changed_after_fit_need_not_be_valid():
    X, y = make_mixed_table(0)
    model = CARTClassifier(cp=np.inf).fit(X, y).set_params(max_depth=-1, criterion="unknown")
    restored = pickle_and_unpickle(model)
    assert restored.get_params() == model.get_params()
    assert restored.penalty_ == np.inf
    np.testing.assert_array_equal(restored.predict(X), model.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([dt.time(1), dt.time(2)]),
        np.array([Fraction(1), Fraction(2)]),
        np.array([b"a", b"b"]),
        np.array(["\udc80", "\udc81"]),
        np.array([1, 2], np.longdouble),
    ],
    ids=["time", "fraction", "bytes", "surrogate", "longdouble"],
)
def test_labels_that_json_cannot_represent(labels):
    X = [["\udc80"], ["b"]]
    model = CARTClassifier().fit(X, labels)
    np.testing.assert_array_equal(pickle_and_unpickle(model).predict(X), model.predict(X), strict=True)


def test_joblib_can_memory_map_the_arrays(forest, tmp_path):
    X, _ = load_penguins()
    joblib.dump(forest, tmp_path / "forest.joblib")
    restored = joblib.load(tmp_path / "forest.joblib", mmap_mode="r")
    np.testing.assert_array_equal(restored.predict_proba(X), forest.predict_proba(X))


def test_a_newer_format_version_is_refused(tree):
    with pytest.raises(InputError, match=f"pickled estimator has format version {VERSION + 1}"):
        unpickle_with_edit(tree, lambda record: record.update(version=VERSION + 1))


@pytest.mark.parametrize(
    ("array_key", "field_key", "value"),
    [
        ("nodes", "n_children", 0),
        ("nodes", "n_children", 99),
        ("nodes", "n_children", -1),
        ("nodes", "n_tests", 99),
        ("nodes", "fallback", 7),
        ("tests", "feature", 99),
        ("tests", "feature", -1),
        ("tests", "kind", 9),
        ("tests", "n_levels", -5),
        ("levels", "branch", 2),
    ],
)
@pytest.mark.parametrize("fixture_name", ["tree", "forest"])
def test_a_damaged_pickle_is_refused(fixture_name, array_key, field_key, value, request):
    def set_first_entry(record):
        get_first_tree(record)[array_key][field_key][0] = value

    with pytest.raises(InputError, match="damaged"):
        unpickle_with_edit(request.getfixturevalue(fixture_name), set_first_entry)


@pytest.mark.parametrize(
    "edit_record",
    [
        lambda record: record.pop("model"),
        lambda record: record.update(estimator="CARTRegressor"),
        lambda record: record["model"].update(criterion="unknown"),
        lambda record: record["model"]["classes"].update(labels=["a", "b", "c"]),
        lambda record: get_first_tree(record).update(value=np.ones(1)),
        lambda record: get_first_tree(record)["nodes"].pop("weight"),
        lambda record: get_first_tree(record)["nodes"].update(n_rows=[1]),
        lambda record: get_first_tree(record)["nodes"].update(n_rows=np.ones(1, np.int8)),
    ],
)
def test_a_malformed_record_is_refused(forest, edit_record):
    with pytest.raises(InputError, match="damaged"):
        unpickle_with_edit(forest, edit_record)


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_an_index_array_of_an_unsafe_dtype_is_refused(forest, dtype):
    def convert_features(record):
        conditions = get_first_tree(record)["tests"]
        conditions["feature"] = conditions["feature"].astype(dtype)

    with pytest.raises(InputError, match="supported dtype"):
        unpickle_with_edit(forest, convert_features)


def test_a_mix_of_sparse_and_dense_trees_is_refused(sparse_forest):
    def make_first_tree_dense(record):
        dense_value = sparse_forest.estimators_[0].tree_.value.reshape(-1)
        get_first_tree(record).update(value=dense_value, value_counts=None, value_classes=None)

    with pytest.raises(InputError, match="sparse in all trees or in none"):
        unpickle_with_edit(sparse_forest, make_first_tree_dense)


@pytest.mark.parametrize(
    ("array_name", "field_name", "value"),
    [
        ("nodes", "first_child", 0),
        ("nodes", "first_child", 10**6),
        ("nodes", "n_conditions", 99),
        ("nodes", "default_branch", 7),
        ("conditions", "feature", 99),
        ("conditions", "feature", -1),
        ("conditions", "kind", 9),
        ("conditions", "first_category", -5),
        ("categories", "branch", 2),
    ],
)
def test_a_damaged_pickle_of_a_fit_result_is_refused(tree, array_name, field_name, value):
    """Dask workers exchange fit results, whose trees are pickled with their offsets."""
    original = getattr(tree.tree_, array_name)
    damaged = original.copy()
    damaged[field_name][0] = value
    with pytest.raises(InputError, match="damaged"):
        pickle.loads(pickle.dumps(tree._fit_result).replace(original.tobytes(), damaged.tobytes()))
