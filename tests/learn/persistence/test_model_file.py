"""The names in a model file are plain strings, and `load` rejects those that do not match the registries."""

import json

import numpy as np
import pytest

from triarbor import CARTClassifier, InputError, load, save


@pytest.fixture
def document(tmp_path):
    save(CARTClassifier().fit([[0], [1]], ["a", "b"]), tmp_path / "model.json")
    return json.loads((tmp_path / "model.json").read_bytes())


def load_document(document, directory):
    (directory / "model.json").write_text(json.dumps(document))
    return load(directory / "model.json")


def test_an_unknown_criterion_is_rejected(document, tmp_path):
    document["model"]["criterion"] = "twoing"
    with pytest.raises(InputError, match="the criterion 'twoing' is unknown"):
        load_document(document, tmp_path)


def test_an_unknown_criterion_parameter_is_rejected(document, tmp_path):
    document["parameters"]["criterion"] = "twoing"
    with pytest.raises(InputError, match=r"criterion must be .*, not 'twoing'"):
        load_document(document, tmp_path)


@pytest.mark.parametrize(
    ("estimator_name", "message"),
    [
        ("TreeSearchCV", "the estimator 'TreeSearchCV' is unknown"),
        ("RandomForestClassifier", "do not match"),  # another type of model
        ("CARTRegressor", "do not match"),  # another task
        ("C45Classifier", "do not match"),  # no pruning path
    ],
)
def test_a_wrong_estimator_name_is_rejected(document, estimator_name, message, tmp_path):
    document["estimator"] = estimator_name
    with pytest.raises(InputError, match=message):
        load_document(document, tmp_path)


def test_options_that_are_numpy_strings_are_saved(tmp_path):
    model = CARTClassifier(criterion=np.str_("entropy"), missing=np.str_("learned")).fit([[0], [1]], ["a", "b"])
    save(model, tmp_path / "model.json")
    assert load(tmp_path / "model.json").get_params() == model.get_params()
