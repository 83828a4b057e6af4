"""The stages of an exported query, and the names of its columns."""

import numpy as np
import pandas as pd
import pytest
from engines import SQL_RUNNERS, assert_export_matches_model, force_sql_form

from triarbor import GradientBoostingClassifier, ID3Classifier, InputError, export_sql


@pytest.mark.parametrize("uses_tables", [False, True])
@pytest.mark.parametrize("runner", SQL_RUNNERS)
def test_query_with_every_stage_fits_the_parser_stack(runner, uses_tables):
    """Dates, rounded thresholds, a softmax and deep trees each add to the query."""
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 2000), "D")
    X = pd.DataFrame({"day": days, "x": rng.normal(size=2000).round(1)})
    model = GradientBoostingClassifier(n_estimators=1, max_leaf_nodes=None, min_samples_leaf=1, early_stopping=False)
    model.fit(X, rng.integers(0, 3, 2000))
    with force_sql_form(uses_tables):
        assert ("WITH RECURSIVE" in export_sql(model)) == uses_tables
        assert_export_matches_model(runner, model, X[:50])


def test_column_names_that_differ_only_in_case_are_rejected():
    model = ID3Classifier().fit(pd.DataFrame({"a": list("xxyy"), "A": list("xyxy")}), [0, 1, 1, 0])
    with pytest.raises(InputError, match="cannot distinguish"):
        export_sql(model)
