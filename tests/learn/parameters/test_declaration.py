"""Constraints, their error messages, and the parsing of command-line values."""

import subprocess
import sys
from dataclasses import fields
from typing import Literal, get_args

import pytest

from triarbor import InputError
from triarbor.engine import CRITERIA
from triarbor.learn.parameters.declaration import (
    check_parameter,
    check_parameters,
    literal_options,
    parse_by_class,
    parse_loss,
    parse_scalar,
)
from triarbor.learn.parameters.ensembles import ForestClassifierParams, ForestRegressorParams
from triarbor.learn.parameters.trees import CARTClassifierParams, CARTRegressorParams
from triarbor.learn.registry import ESTIMATORS


@pytest.mark.parametrize("annotation", [Literal["a", "b"], int | Literal["a", "b"] | None])
def test_literal_options_accepts_only_the_strings_of_the_literal(annotation):
    constraint = literal_options(annotation)
    assert constraint.description == "'a' or 'b'"
    assert [value for value in ("a", "b", "c", 1, None) if constraint.accepts(value)] == ["a", "b"]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_defaults_are_valid(name):
    check_parameters(ESTIMATORS[name].spec.params_type())


@pytest.mark.parametrize(
    "params_types", [(CARTClassifierParams, CARTRegressorParams), (ForestClassifierParams, ForestRegressorParams)]
)
def test_every_registered_criterion_is_an_option(params_types):
    options = []
    for params_type in params_types:
        (criterion,) = (parameter for parameter in fields(params_type) if parameter.name == "criterion")
        assert criterion.metadata["constraint"].options == get_args(criterion.type)
        options.extend(get_args(criterion.type))
    assert sorted(options) == sorted(CRITERIA)


@pytest.mark.parametrize(
    ("values", "expected_suffix"),
    [
        ({"criterion": "ginni"}, "not 'ginni'. Did you mean 'gini'?"),
        ({"criterion": "ENTROPY"}, "Did you mean 'entropy'?"),
        ({"max_features": "sqr"}, "Did you mean 'sqrt'?"),
        ({"pruning": None}, "not None. Did you mean 'none'?"),
        ({"criterion": "xyz"}, "not 'xyz'."),
        ({"max_depth": -1}, "max_depth must be None or an integer >= 0, not -1."),
        ({"max_depth": True}, "not True."),
    ],
    ids=str,
)
def test_the_error_for_an_invalid_value_suggests_a_close_option(values, expected_suffix):
    with pytest.raises(InputError) as caught:
        check_parameters(CARTClassifierParams(**values))
    assert str(caught.value).endswith(expected_suffix)


@pytest.mark.parametrize(
    ("parse", "text", "expected"),
    [
        (parse_scalar, "1", 1),
        (parse_scalar, "1.0", 1.0),
        (parse_scalar, "None", None),
        (parse_scalar, "false", False),
        (parse_by_class, "balanced", "balanced"),
        (parse_by_class, "1,0.5", [1, 0.5]),
        (parse_by_class, "a=1, b=c=2", {"a": 1, "b=c": 2}),
        (parse_loss, "a:b=3", {("a", "b"): 3}),
        (parse_loss, "poisson", "poisson"),
    ],
)
def test_command_line_values_are_parsed(parse, text, expected):
    actual = parse(text)
    assert actual == expected
    assert type(actual) is type(expected)


def test_help_imports_neither_numba_nor_scikit_learn():
    command = [sys.executable, "-X", "importtime", "-m", "triarbor", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    module_names = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "triarbor.learn.parameters.declaration" in module_names
    assert not {name.partition(".")[0] for name in module_names} & {"numba", "sklearn"}


@pytest.mark.parametrize("name", ESTIMATORS)
def test_defaults_are_valid_although_fit_does_not_check_them(name):
    for parameter in fields(ESTIMATORS[name].spec.params_type):
        check_parameter(parameter.name, parameter.default, parameter.metadata["constraint"])
