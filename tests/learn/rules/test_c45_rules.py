"""C45RulesClassifier: its rules, its predictions and its exports."""

import itertools

import numpy as np
import pandas as pd
import pytest
from engines import SQL_RUNNERS, assert_export_matches_model, force_sql_form, parametrize_runners
from support import PENGUINS_PATH, PROJECT_ROOT, make_all_types_table, make_edge_case_rows, make_mixed_table, run_cli

from triarbor import C45RulesClassifier, export_sql
from triarbor.model.traversal import CategorySet


def match_rule(rule, X):
    """Return a mask of the rows of the dataframe `X` that satisfy every condition of `rule`."""
    is_match = np.ones(len(X), bool)
    for condition, _ in rule.requirements:
        values = X[condition.column.name]
        if isinstance(condition, CategorySet):
            is_match &= values.isin(condition.labels)
        else:
            is_match &= values.between(condition.lower, condition.upper, inclusive="right")
    return np.asarray(is_match)


def test_conditions_from_replicated_subtrees_are_dropped():
    X = pd.DataFrame(list(itertools.product("012", repeat=4)) * 3, columns=list("abcd"))
    is_one = X == "1"
    y = np.where((is_one["a"] & is_one["b"]) | (is_one["c"] & is_one["d"]), "yes", "no")
    model = C45RulesClassifier().fit(X, y)
    positive_rules = [rule for rule in model.rules_ if rule.prediction == "yes" and rule.requirements]
    actual = {frozenset(map(str, rule.requirements)) for rule in positive_rules}
    assert actual == {frozenset(["a = 1", "b = 1"]), frozenset(["c = 1", "d = 1"])}
    assert (model.predict(X) == y).all()


@pytest.mark.parametrize(
    ("table_name", "target_name", "expected_rule_count", "expected_error_count"),
    [("iris", "class", 4, 4), ("vote", "Class", 5, 8), ("glass", "Type", 9, 18)],
)
def test_rule_and_error_counts_are_close_to_quinlans(
    table_name, target_name, expected_rule_count, expected_error_count
):
    X = pd.read_csv(PROJECT_ROOT / "tests" / "reference" / "data" / f"{table_name}.csv")
    y = X.pop(target_name)
    is_test = np.arange(len(X)) % 4 == 3
    model = C45RulesClassifier().fit(X[~is_test], y[~is_test])
    rule_count = len(model.rules_) - 1  # without the default rule
    error_count = (model.predict(X[is_test]) != y[is_test]).sum()
    assert rule_count == pytest.approx(expected_rule_count, abs=2)
    assert error_count == pytest.approx(expected_error_count, abs=3)


def test_the_first_matching_rule_predicts():
    X, y = make_mixed_table(0, missing_fraction=0.1)
    model = C45RulesClassifier().fit(X, y)
    rule_indices = np.array([match_rule(rule, X) for rule in model.rules_]).argmax(axis=0)
    assert model.apply(X).tolist() == rule_indices.tolist()
    assert model.predict(X).tolist() == [model.rules_[rule_index].prediction for rule_index in rule_indices]


@parametrize_runners()
def test_exported_code_matches_the_model(runner):
    X, y = make_all_types_table(0, category_count=30)
    model = C45RulesClassifier(min_category_count=20).fit(X, y)
    assert_export_matches_model(runner, model, make_edge_case_rows([]))


@pytest.fixture(scope="module")
def long_rule_list():
    """A model and its training features. A random target with large weights gives it many rules."""
    X, _ = make_mixed_table(0, 3000, missing_fraction=0.05)
    y = np.random.default_rng(0).integers(0, 3, len(X))
    return C45RulesClassifier().fit(X, y, np.full(len(y), 1e4)), X


@pytest.mark.parametrize("runner", SQL_RUNNERS)
def test_sql_evaluates_a_long_rule_list_once(runner, long_rule_list):
    model, X = long_rule_list
    assert len(model.rules_) > 32**2  # so that the lookup by rule index is nested three deep
    with force_sql_form(uses_tables=False):
        repeated_length = len(export_sql(model))
    with force_sql_form(uses_tables=True):
        assert len(export_sql(model)) < repeated_length / 2
        assert_export_matches_model(runner, model, X[:300])


def test_commands_accept_a_rule_list(tmp_path):
    model_path = tmp_path / "model"
    _, fit_stdout, _ = run_cli(
        "fit", PENGUINS_PATH, "--target", "species", "--algorithm", "c45-rules", "--output", model_path
    )
    assert "\nELSE species = " in fit_stdout
    _, stdout, _ = run_cli("show", model_path, "--rules")
    assert "\nELSE species = " in stdout
    assert stdout in fit_stdout
    _, stdout, _ = run_cli("explain", model_path, PENGUINS_PATH, "--row", 1)
    assert "is the first to match" in stdout
    _, _, stderr = run_cli("export", model_path, "--format", "svg")
    assert "list of rules" in stderr
