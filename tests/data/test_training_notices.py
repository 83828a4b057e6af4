"""Text columns of a table in memory are typed as a file's are, and doubtful columns get a warning."""

import warnings

import numpy as np
import pandas as pd
import pytest
from support import assert_same_tree

from triarbor import CARTClassifier, InputError, export_text, load, read_table, rules, save

VALUES = np.random.default_rng(0).permutation(200) * 1.5
Y = VALUES > 100


def fit_with_warnings(X, y=Y, **parameters):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = CARTClassifier(**parameters).fit(X, y)
    return model, "\n".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    "values", [pd.Series(VALUES), pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(VALUES * 2, "D"))]
)
def test_many_valued_text_gives_the_tree_of_its_values(values, tmp_path):
    text = pd.DataFrame({"x": values.astype(str).mask(values.index == 7, " ")})
    typed = pd.DataFrame({"x": values.mask(values.index == 7)})
    actual, messages = fit_with_warnings(text)
    expected, no_messages = fit_with_warnings(typed)
    assert_same_tree(actual, expected)
    assert "'x' is text, and was read as" in messages
    assert not no_messages
    save(actual, tmp_path / "model")
    for X in (text, typed):
        np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(X), expected.predict_proba(typed))
    with pytest.raises(InputError, match=r"row 0 .*'soon' is not a"):
        actual.predict(pd.DataFrame({"x": ["soon"]}))


def test_an_array_of_mixed_rows_is_typed():
    model, _ = fit_with_warnings(np.array([[value, "ab"[index % 2]] for index, value in enumerate(VALUES)]))
    assert [column.kind for column in model.model_.schema.columns] == ["number", "category"]


def test_few_valued_or_declared_text_stays_categorical(tmp_path):
    digits = (VALUES * 2 + 1000).astype(int).astype(str)
    pd.DataFrame({"zip": digits}).to_csv(tmp_path / "a.csv", index=False)
    for X, parameters in [
        (pd.DataFrame({"x": (VALUES // 40).astype(str)}), {}),
        (pd.DataFrame({"x": digits.repeat(10)}), {"y": Y.repeat(10)}),
        (pd.DataFrame({"x": np.char.add("0", digits)}), {}),
        (pd.DataFrame({"x": pd.Categorical(digits)}), {}),
        (pd.DataFrame({"x": digits}), {"categorical_features": ["x"]}),
        (read_table(tmp_path / "a.csv", categorical=["zip"]), {}),
    ]:
        assert fit_with_warnings(X, **parameters)[0].model_.schema.columns[0].kind == "category"


def test_an_invalid_cell_among_numbers_as_text_is_an_error():
    with pytest.raises(InputError, match="mostly holds numbers, but 'about 5' is not a number"):
        CARTClassifier().fit(pd.DataFrame({"x": ["about 5", *VALUES[1:].astype(str)]}), Y)


@pytest.mark.parametrize(
    ("name", "cells", "expected_message"),
    [
        ("customerID", VALUES * 2, "looks like an identifier"),
        ("name", [f"P{index}" for index in range(200)], "looks like an identifier"),
        ("note", [f"call the customer on day {index} again" for index in range(200)], "looks like free text"),
        ("town", [f"town{index // 2}" for index in range(200)], "Every category of column 'town' is infrequent"),
        ("paid", VALUES * 2, None),
        ("town", [f"town{index // 10}" for index in range(200)], None),
    ],
)
def test_doubtful_column_gets_a_warning_and_stays(name, cells, expected_message):
    model, messages = fit_with_warnings(pd.DataFrame({name: cells}))
    assert model.feature_names_in_.tolist() == [name]
    assert expected_message in messages if expected_message else not messages


@pytest.mark.parametrize("missing_value", [None, np.nan])
def test_a_column_without_values_in_training_may_have_text_later(missing_value):
    model, _ = fit_with_warnings(pd.DataFrame({"x": VALUES, "note": missing_value}))
    assert model.predict(pd.DataFrame({"x": [0, 200], "note": ["late", None]})).tolist() == [False, True]
    with pytest.raises(InputError, match="'late' is not a number"):
        model.predict(pd.DataFrame({"x": ["late"], "note": [None]}))


def test_a_long_list_of_categories_is_shortened_unless_all_are_requested():
    towns = np.arange(3000) % 300
    model, _ = fit_with_warnings(pd.DataFrame({"town": [f"town{town}" for town in towns]}), towns % 2, pruning="none")
    for format_text in (export_text, lambda model, **options: str(rules(model, **options))):
        assert max(map(len, format_text(model).splitlines())) < 200
        assert " more}" in format_text(model)
        assert format_text(model, all_categories=True).count("town2") == 111
    assert " more}" not in export_text(
        fit_with_warnings(pd.DataFrame({"x": [f"t{town % 40}" for town in towns]}), towns % 2)[0]
    )
