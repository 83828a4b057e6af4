"""The impurity and split measures have their published values, and agree with the split table."""

import pytest

from triarbor import (
    C45Classifier,
    ID3Classifier,
    entropy,
    gain_ratio,
    gini,
    information_gain,
    split_information,
    split_table,
)


def test_impurities_of_the_weather_data(weather):
    _, y = weather
    assert entropy(y) == pytest.approx(0.940, abs=5e-4)
    assert gini(y) == pytest.approx(0.459, abs=5e-4)


def test_split_measures_equal_the_split_table(weather):
    X, y = weather
    for name, split in zip(X, split_table(ID3Classifier().fit(X, y), X, y), strict=True):
        assert information_gain(X[name], y) == pytest.approx(split.gain)
        assert split_information(X[name]) == pytest.approx(split.split_info)
        assert gain_ratio(X[name], y) == pytest.approx(split.gain_ratio)


def test_gain_ratio_with_a_missing_value_equals_the_split_table(weather):
    X, y = weather
    X.loc[11, "outlook"] = None
    split = split_table(C45Classifier().fit(X, y), X, y)[0]
    assert gain_ratio(X["outlook"], y) == pytest.approx(split.gain_ratio)
