"""On generated tables, parameters and weights, every estimator fits, and predicts the same when saved or exported.

Examples are seeded. With TRIARBOR_TEST_EXAMPLES=N, each estimator gets N examples from a fresh seed.
"""

import os
import pickle

import numpy as np
import pytest
from engines import (
    assert_export_matches_model,
    force_sql_form,
    run_duckdb,
    run_python,
    run_sqlite,
    select_available_runners,
)
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from strategies import PARAMETERS, generate_cases, make_query_rows
from support import predict_outputs

import triarbor
from triarbor.model.rule_set import RuleSet

FRESH_EXAMPLE_COUNT = int(os.environ.get("TRIARBOR_TEST_EXAMPLES", "0"))
RUNNERS = select_available_runners() if FRESH_EXAMPLE_COUNT else [run_python, run_sqlite, run_duckdb]


@pytest.mark.parametrize("estimator_name", PARAMETERS)
@settings(
    max_examples=FRESH_EXAMPLE_COUNT or 20,
    derandomize=not FRESH_EXAMPLE_COUNT,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # a case is a few numbers already, and shrinking it takes minutes
    suppress_health_check=[HealthCheck.too_slow],
)
@given(data=st.data())
def test_predict_equals_saved_model_and_exports(estimator_name, tmp_path_factory, data):
    case = data.draw(generate_cases(estimator_name))
    model = case.make_estimator().fit(*case.make_training_data())
    X_query = make_query_rows(case, model)
    expected = predict_outputs(model, X_query)
    assert np.isfinite(expected).all()
    assert np.isfinite(model.feature_importances_).all()
    if hasattr(model, "classes_"):
        np.testing.assert_allclose(expected.sum(axis=1), 1, rtol=1e-5)

    path = tmp_path_factory.getbasetemp() / f"{estimator_name}.json"
    triarbor.save(model, path)
    loaded = triarbor.load(path)
    unpickled = pickle.loads(pickle.dumps(model))
    for restored in (loaded, unpickled):
        np.testing.assert_array_equal(predict_outputs(restored, X_query), expected)
        np.testing.assert_array_equal(restored.predict(X_query), model.predict(X_query))
    assert triarbor.export_text(loaded) == triarbor.export_text(model)

    uses_tables = data.draw(st.booleans())
    has_table_form = bool(loaded.model_.used_features) and not isinstance(loaded.model_, RuleSet)
    with force_sql_form(uses_tables):
        assert ("WITH RECURSIVE" in triarbor.export_sql(loaded)) == (uses_tables and has_table_form)
        for runner in RUNNERS:
            assert_export_matches_model(runner, loaded, X_query)
