"""Forests, searches and comparisons run on a cluster if the table fits in each worker's memory."""

import numpy as np
import pytest
from distributed_support import fit_clone, make_training_frame, partition_frame
from support import predict_outputs

from triarbor import C45Classifier, CARTClassifier, InputError, RandomForestClassifier, TreeSearchCV, compare
from triarbor.distributed.cluster import Cluster

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture
def frame():
    return make_training_frame(C45Classifier(), n_rows=300)


@pytest.fixture
def dask_frame(frame):
    return partition_frame(frame, 3)


def test_forest_matches_local_fit(frame, dask_frame):
    forest = RandomForestClassifier(n_estimators=6)
    actual = fit_clone(forest, dask_frame)
    expected = fit_clone(forest, frame)
    np.testing.assert_array_equal(predict_outputs(actual, frame), predict_outputs(expected, frame))


def test_search_matches_local_search(frame, dask_frame):
    search = TreeSearchCV(C45Classifier(), {"max_depth": [1, 4]}, cv=3)
    actual = fit_clone(search, dask_frame)
    expected = fit_clone(search, frame)
    np.testing.assert_array_equal(actual.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])


def test_comparison_matches_local_comparison(frame, dask_frame):
    features = ["color", "skewed"]
    actual = compare(dask_frame[features], dask_frame["y"], cv=2, n_repeats=1)
    expected = compare(frame[features], frame["y"], cv=2, n_repeats=1)
    assert actual.recommendation == expected.recommendation


def test_table_that_exceeds_worker_memory_is_rejected(dask_frame, monkeypatch):
    monkeypatch.setattr(Cluster, "get_max_table_rows", lambda self, n_features: 100)
    with pytest.raises(InputError, match=r"memory for 100 of its 300 rows\. Fit one"):
        fit_clone(RandomForestClassifier(n_estimators=6), dask_frame)


def test_best_estimator_of_search_keeps_its_unpruned_tree():
    dask_frame = partition_frame(make_training_frame(CARTClassifier(), n_rows=200), 3)
    search = fit_clone(TreeSearchCV(CARTClassifier(), {"cp": [0.05]}, cv=2), dask_frame)
    best_estimator = search.best_estimator_
    assert best_estimator.prune(ccp_alpha=0).get_n_leaves() > best_estimator.get_n_leaves()
