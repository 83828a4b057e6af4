"""A search over `n_estimators` grows each ensemble once."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from support import BOOSTERS, FORESTS, make_estimator_table

from triarbor import TreeSearchCV
from triarbor.learn.registry import make_learner


@pytest.mark.parametrize("estimator", [*FORESTS, *BOOSTERS])
def test_shared_growth_gives_the_scores_of_grid_search(spy_on, estimator):
    X, y = make_estimator_table(estimator, 0)
    grid = {"n_estimators": [1, 3, 6], "max_depth": [2, 4]}
    fold_count = 2
    expected = GridSearchCV(estimator(), grid, cv=fold_count).fit(X, y)
    growth_spy = spy_on(type(make_learner(estimator())), "grow_model")
    actual = TreeSearchCV(estimator(), grid, cv=fold_count).fit(X, y)
    assert growth_spy.call_count == fold_count * len(grid["max_depth"]) + 1  # the last one is the refit
    np.testing.assert_array_equal(actual.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])
