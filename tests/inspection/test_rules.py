"""The rules of a tree reproduce its predictions, and print their conditions concisely."""

import numpy as np
import pandas as pd
import pytest
from support import TREE_CLASSIFIERS, TREE_ESTIMATORS, make_estimator_table, make_unpruned, repeat_rows

from triarbor import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, InputError, rules
from triarbor.cli.output import format_flag
from triarbor.model.traversal import CategorySet


def match_rows(rule, X):
    """Return a mask of the rows of `X`, which has no missing values, that satisfy `rule`."""
    is_match = np.ones(len(X), bool)
    for requirement in rule.requirements:
        condition = requirement.condition
        values = X[condition.column.name]
        if isinstance(condition, CategorySet):
            is_match &= values.isin(condition.labels)
        else:
            is_match &= values.between(condition.lower, condition.upper, inclusive="right")
    return np.asarray(is_match)


@pytest.mark.parametrize(
    ("estimator", "merge"),
    [*((estimator, False) for estimator in TREE_ESTIMATORS), *((estimator, True) for estimator in TREE_CLASSIFIERS)],
)
def test_rules_of_a_tree_reproduce_predict(estimator, merge):
    X, y = make_estimator_table(estimator, 0)
    model = make_unpruned(estimator, min_samples_leaf=3).fit(X, y)
    tree_rules = rules(model, merge=merge)
    is_match = np.array([match_rows(rule, X) for rule in tree_rules])  # shape (n_rules, n_rows)
    assert (is_match.sum(axis=0) == 1).all()
    rule_predictions = [tree_rules[rule_index].prediction for rule_index in is_match.argmax(axis=0)]
    assert rule_predictions == model.predict(X).tolist()
    assert tree_rules.to_frame()["support"].tolist() == is_match.sum(axis=1).tolist()
    # C4.5 has already collapsed the leaves that could be merged.
    expects_fewer_rules = merge and estimator is not C45Classifier
    assert (len(tree_rules) < model.tree_.n_leaves) == expects_fewer_rules


def test_merge_is_rejected_for_regression():
    model = CARTRegressor().fit(*repeat_rows([1, 2], [0.5, 1.5]))
    with pytest.raises(InputError, match=r"^merge=True applies only to classification") as caught:
        rules(model, merge=True)
    assert caught.value.message.format_text(format_flag).startswith("--merge applies only")


def test_conditions_on_one_feature_are_intersected():
    model = CARTClassifier().fit(*repeat_rows([2, 4, 6, 6], ["a", "b", "a", "a"]))
    text = str(rules(model))
    assert "IF 3 < x0 <= 5 THEN y = b (support 10 rows, confidence 100%)" in text.splitlines()
    assert "missing value in the split feature" in text


def test_rules_of_a_deep_tree_on_one_feature_have_one_requirement():
    X = np.arange(1500.0)[:, None]
    model = make_unpruned(CARTClassifier).fit(X, X[:, 0] % 2)
    assert all(len(rule.requirements) == 1 for rule in rules(model))


def test_learned_missing_direction_is_part_of_the_condition():
    model = CARTClassifier(missing="learned").fit(*repeat_rows([0.001, 0.003, np.nan], [0, 1, 0]))
    assert str(rules(model)[0]).startswith("IF (x0 <= 0.002 or missing) THEN y = 0")


def test_special_characters_are_kept_and_a_missing_branch_is_named():
    X = pd.DataFrame({"a (mm)": ["O'Brien <Co>", None]})
    model = ID3Classifier().fit(X, ["=1+1", "梦岛"])
    assert rules(model).to_frame()["conditions"].tolist() == ["a (mm) = O'Brien <Co>", "a (mm) is missing"]
