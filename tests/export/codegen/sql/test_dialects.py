"""Quoting, literals and the selection of a dialect."""

import re

import pandas as pd
import pytest

from triarbor import ID3Classifier, InputError, export_sql


def test_mysql_quotes_names_with_backticks_and_backslashes_as_hex():
    model = ID3Classifier().fit(pd.DataFrame({"a`b": ["x\\", "X"]}), ["p", "q"])
    query = export_sql(model, table="shop.rows", dialect="mysql")
    assert re.search(r"source.`a``b`.*X'785c'.*\nFROM `shop`.`rows`", query)
    assert "\\" not in query


def test_nul_character_is_rejected():
    model = ID3Classifier().fit(pd.DataFrame({"a": ["\0", "x"]}), [0, 1])
    with pytest.raises(InputError, match="NUL"):
        export_sql(model)


def test_unknown_dialect_is_rejected():
    model = ID3Classifier().fit([[0], [1]], [0, 1])
    with pytest.raises(InputError, match="dialect must be"):
        export_sql(model, dialect="oracle")
