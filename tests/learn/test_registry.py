"""Every registry entry has a learner, a public estimator and a valid default grid."""

import pytest
from sklearn.base import is_regressor
from sklearn.model_selection import ParameterGrid

import triarbor
from triarbor.learn.learner import Learner
from triarbor.learn.parameters.declaration import check_parameters, get_parameter_values
from triarbor.learn.registry import ESTIMATORS, find_entry, make_learner


@pytest.fixture(params=ESTIMATORS)
def entry(request):
    return ESTIMATORS[request.param]


def test_the_entry_loads_its_learner(entry):
    params = entry.spec.params_type()
    assert find_entry(params) is entry
    learner = make_learner(params)
    assert isinstance(learner, Learner)
    assert type(learner) is entry.spec.load_learner_type()
    assert learner.params is params


def test_the_entry_has_a_public_estimator_of_its_name(entry):
    assert entry.name in triarbor.__all__
    estimator = getattr(triarbor, entry.name)()
    assert find_entry(estimator) is entry
    assert is_regressor(estimator) == entry.is_regression
    assert estimator.get_params() == get_parameter_values(entry.spec.params_type())


def test_the_default_grid_has_only_valid_parameters(entry):
    default_grid = entry.spec.load_learner_type().default_grid
    assert default_grid
    for parameters in ParameterGrid(default_grid):
        check_parameters(entry.spec.params_type(**parameters))


def test_other_objects_have_no_entry():
    assert find_entry(triarbor.TreeSearchCV(triarbor.CARTClassifier(), {})) is None
