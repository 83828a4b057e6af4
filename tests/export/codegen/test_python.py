"""Behavior that is specific to the Python export."""

import pandas as pd
import pytest
from engines import assert_export_matches_model, run_python

from triarbor import ID3Classifier, InputError


def test_number_matches_the_text_category_with_the_same_value():
    y = ["a", "b", "b"]
    X_numeric = pd.DataFrame({"zip": [7, 120, 120]})
    model = ID3Classifier().fit(pd.DataFrame({"zip": ["007", "120", "120"]}), y)
    assert model.predict(X_numeric).tolist() == y
    assert_export_matches_model(run_python, model, X_numeric)

    ambiguous_model = ID3Classifier().fit(pd.DataFrame({"zip": ["007", "7", "120"]}), y)
    with pytest.raises(InputError, match="not of the type"):
        ambiguous_model.predict(X_numeric)
