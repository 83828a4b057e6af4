"""`help()` shows complete numpydoc for every estimator."""

import doctest
import inspect
import re

import pytest

import triarbor
from triarbor.learn.registry import ESTIMATORS

CLASS_NAMES = [*ESTIMATORS, "TreeSearchCV"]


def list_entry_names(docstring, section_title):
    """Return the names that the numpydoc section `section_title` documents, in order."""
    _, *titles_and_bodies = re.split(r"^(\w+)\n-+$", docstring, flags=re.MULTILINE)
    body_by_title = dict(zip(titles_and_bodies[::2], titles_and_bodies[1::2], strict=True))
    headings = re.findall(r"^(\S.*?) : \S.*\n    \S", body_by_title.get(section_title, ""), re.MULTILINE)
    return [name.lstrip("*") for heading in headings for name in heading.split(", ")]


@pytest.mark.parametrize("name", [*CLASS_NAMES, "save", "load"])
def test_every_parameter_is_documented_and_the_example_runs(name):
    member = getattr(triarbor, name)
    docstring = inspect.getdoc(member)
    assert sorted(list_entry_names(docstring, "Parameters")) == sorted(inspect.signature(member).parameters)

    example = doctest.DocTestParser().get_doctest(docstring, {}, name, None, 0)
    failed_count, attempted_count = doctest.DocTestRunner().run(example)
    assert failed_count == 0
    assert attempted_count > 0


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_fitted_attribute_is_documented(name):
    estimator_type = getattr(triarbor, name)
    property_names = [key for key in dir(estimator_type) if key.endswith("_") and not key.startswith("_")]
    expected = [*property_names, "n_features_in_", "pruning_note_"]
    assert sorted(list_entry_names(estimator_type.__doc__, "Attributes")) == sorted(expected)


@pytest.mark.parametrize("name", CLASS_NAMES)
def test_every_public_method_is_documented(name):
    for method_name, method in inspect.getmembers(getattr(triarbor, name), inspect.isfunction):
        if method_name.startswith("_") or not method.__module__.startswith("triarbor."):
            continue
        docstring = inspect.getdoc(method)
        _, *parameter_names = inspect.signature(method).parameters
        assert list_entry_names(docstring, "Parameters") == parameter_names, method_name
        assert re.search(r"^(Returns|Yields)\n-+$", docstring, re.MULTILINE), method_name


def test_the_important_parameters_come_first():
    tree_names = list_entry_names(triarbor.CARTClassifier.__doc__, "Parameters")
    forest_names = list_entry_names(triarbor.RandomForestRegressor.__doc__, "Parameters")
    assert tree_names[:3] == ["criterion", "pruning", "max_depth"]
    assert forest_names[0] == "n_estimators"
    assert tree_names[-2:] == forest_names[-2:] == ["n_jobs", "random_state"]
