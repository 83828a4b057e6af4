"""The examples in the docstrings of the public functions print what they show."""

import doctest

import pytest

import triarbor


@pytest.mark.parametrize(
    "function_name",
    [
        "compare",
        "entropy",
        "explain",
        "gain_ratio",
        "gini",
        "information_gain",
        "rules",
        "shap_values",
        "split_information",
        "split_table",
    ],
)
def test_docstring_example(function_name):
    (example,) = doctest.DocTestFinder().find(getattr(triarbor, function_name), globs={})
    failed_count, attempted_count = doctest.DocTestRunner().run(example)
    assert attempted_count > 0
    assert failed_count == 0
