"""Encoding a table by the schema of a fitted model."""

import pytest

from triarbor import CARTClassifier, InputError


def test_a_category_with_braces_is_quoted_in_the_type_mismatch_error():
    model = CARTClassifier().fit([["{x}"], ["{y}"]], ["a", "b"])
    with pytest.raises(InputError, match=r"such as '\{x\}'"):
        model.predict([[1]])
