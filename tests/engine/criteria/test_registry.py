"""The registry of criteria."""

import subprocess
import sys
from typing import get_args

import brute_force
import numpy as np
import pytest

from triarbor.engine import Target, TargetSpec
from triarbor.engine.criteria.base import ClassCriterion, RegressionCriterion
from triarbor.engine.criteria.registry import CRITERIA, ClassCriterionName, RegressionCriterionName

CLASS_NAMES = get_args(ClassCriterionName)
REGRESSION_NAMES = get_args(RegressionCriterionName)


def test_literal_types_list_every_criterion():
    assert sorted(CLASS_NAMES + REGRESSION_NAMES) == sorted(CRITERIA)


def test_every_criterion_is_compared_with_brute_force():
    assert set(CRITERIA) == set(brute_force.IMPURITY_FUNCTIONS)


def test_importing_the_registry_does_not_import_numba():
    code = "import sys; from triarbor.engine import CRITERIA; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("name", CRITERIA)
def test_criterion_has_the_base_class_of_its_literal_type(name):
    assert issubclass(CRITERIA[name].import_class(), ClassCriterion if name in CLASS_NAMES else RegressionCriterion)


@pytest.mark.filterwarnings("ignore:(divide by zero|invalid value):RuntimeWarning")  # as in compiled code
@pytest.mark.parametrize("name", REGRESSION_NAMES)
def test_error_function_equals_the_loss(name):
    predictions = np.array([2.0, 2.0, 0.5, 3.0])
    y = np.array([0.0, 2.0, 4.0, 1.0])
    expected = CRITERIA[name].import_class()(predictions).compute_loss(y - predictions)
    np.testing.assert_allclose(CRITERIA[name].compute_errors(predictions, y), expected)


@pytest.mark.parametrize("name", REGRESSION_NAMES)
def test_samples_are_ordered_by_target_only_for_a_median(name):
    target = Target(TargetSpec(name, n_classes=None), np.array([3.0, 1.0, 2.0]))
    expected_order = [1, 2, 0] if CRITERIA[name].uses_median else [0, 1, 2]
    assert target.order_samples(np.arange(3)).tolist() == expected_order
