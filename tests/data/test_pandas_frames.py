"""Reading the columns of pandas data frames."""

import numpy as np
import pandas as pd
import pytest

from triarbor import CARTClassifier, InputError
from triarbor.data.pandas_frames import get_column_values, get_series_values
from triarbor.data.table import read_features


@pytest.mark.parametrize("dtype", [object, "category", "string[python]", "string[pyarrow]"])
@pytest.mark.parametrize("repeat_count", [1, 500])
def test_text_is_coded_in_order_of_appearance(dtype, repeat_count):
    # `upper` makes equal cells that are different objects.
    cells = ["BB", None, "C", "bb".upper(), "A", np.nan] * repeat_count
    column = read_features(pd.DataFrame({"text": pd.Series(cells, dtype=object)}).astype(dtype)).get_column(0)
    assert column.labels == ["BB", "C", "A"]
    assert column.data.tolist() == [0, -1, 1, 0, 2, -1] * repeat_count


def test_the_private_accessor_agrees_with_the_public_one():
    X = pd.DataFrame({"number": [1.5, 2.5], "text": ["a", "b"], "date": pd.to_datetime(["2020-01-01", "2020-01-02"])})
    for index, name in enumerate(X):
        np.testing.assert_array_equal(get_column_values(X, index), get_series_values(X[name]))


def test_large_integers_stay_distinct_categories_in_a_numeric_frame():
    X = pd.DataFrame({"key": [2**60, 2**60 + 1], "size": [0.5, 1.5]})
    model = CARTClassifier(categorical_features=["key"]).fit(X, [0, 1]).model_
    assert model.schema.columns[0].categories == (2**60, 2**60 + 1)


def test_the_first_invalid_column_is_reported_when_threads_convert_them():
    row_count = 60_000
    X = pd.DataFrame({"first": [object()] * row_count, "second": np.full(row_count, 1j)})
    with pytest.raises(InputError, match="'first'"):
        CARTClassifier(n_jobs=2).fit(X, np.arange(row_count) % 2)
