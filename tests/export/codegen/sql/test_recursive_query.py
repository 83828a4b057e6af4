"""The table form of the SQL export on deep and large trees."""

import numpy as np
import pandas as pd
import pytest
from engines import SQL_RUNNERS, assert_export_matches_model, force_sql_form, run_duckdb, run_sqlite
from support import make_mixed_table, make_unpruned

from triarbor import C45Classifier, CARTClassifier, export_sql


@pytest.mark.parametrize("runner", SQL_RUNNERS)
def test_tree_of_depth_1499(runner):
    X = pd.DataFrame({"x": np.arange(1500.0)})
    model = make_unpruned(CARTClassifier).fit(X, np.arange(1500) % 2)
    with force_sql_form(uses_tables=True):
        assert "WITH RECURSIVE" in export_sql(model)
        assert_export_matches_model(runner, model, X[-3:])


@pytest.mark.parametrize("runner", [run_duckdb, run_sqlite])
def test_large_c45_tree_from_large_sample_weights(runner):
    X, y = make_mixed_table(0, n_rows=30_000, n_classes=2, missing_fraction=0.05)
    sample_weight = np.random.default_rng(0).lognormal(9, 0.7, len(y))
    model = C45Classifier().fit(X, y, sample_weight)
    assert model.tree_.node_count > 33_000  # beyond this, SQLite would not index a single VALUES list
    assert_export_matches_model(runner, model, X[:500])
