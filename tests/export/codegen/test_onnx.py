"""Behavior that is specific to the ONNX export."""

import pandas as pd
import pytest

from triarbor import ID3Classifier, InputError, export_onnx


def test_empty_string_category_is_rejected():
    model = ID3Classifier().fit(pd.DataFrame({"a": ["", "x"]}), [0, 1])
    with pytest.raises(InputError, match="empty string"):
        export_onnx(model)
