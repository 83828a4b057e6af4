"""Tables that the tests of several tree algorithms share."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def unseen_category_data():
    """X, y and two query rows, which reach the node side = "l". It has 20 rows of class 0 and 30 of class 1.

    The first query row has a category that occurs only at another node, and the second one that occurs nowhere.
    """
    rows = [("l", "a", 0)] * 20 + [("l", "b", 1)] * 30 + [("r", category, 2) for category in "abc"] * 20
    X = pd.DataFrame(rows, columns=["side", "kind", "y"])
    y = X.pop("y")
    return X, y, pd.DataFrame({"side": "l", "kind": ["c", "new"]})


@pytest.fixture(params=[1e10 / 3, 1e20 / 7, 1e59 / 3])
def zero_gain_data(request):
    """X, y and large weights whose sums are inexact. At each value of each feature, a third of `y` is True."""
    x = np.arange(40.0).repeat(3)
    y = np.arange(len(x)) % 3 == 0
    return np.column_stack([x, x % 4]), y, np.full(len(x), request.param)
