"""A cluster grows the same tree as an in-memory fit, however the table is partitioned."""

import pytest
from distributed_support import assert_distributed_fit_matches_local, make_training_frame

from triarbor import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from triarbor.distributed.growth import DistributedGrower

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture
def distributed_split_depths(monkeypatch):
    """The set of depths at which a node's split was searched across the cluster."""
    depths = set()
    split_node = DistributedGrower._split_node

    def record_depth(self, node, summary):
        depths.add(summary.depth)
        return split_node(self, node, summary)

    monkeypatch.setattr(DistributedGrower, "_split_node", record_depth)
    return depths


@pytest.mark.parametrize("n_partitions", [1, 3, 8])
@pytest.mark.parametrize(
    "model", [ID3Classifier(), C45Classifier(), CARTClassifier(cv=2), CARTRegressor(cp=0.002)], ids=repr
)
def test_tree_matches_local_fit(model, n_partitions, distributed_split_depths):
    frame = make_training_frame(model)
    assert_distributed_fit_matches_local(model, frame, n_partitions, is_weighted=n_partitions == 3)
    assert len(distributed_split_depths) >= 2


@pytest.mark.parametrize(
    "model",
    [
        CARTClassifier(pruning="none", missing="learned", criterion="entropy"),
        CARTClassifier(pruning="none", priors=[0.2, 0.3, 0.5], max_surrogates=2, max_depth=5),
        CARTRegressor(pruning="none", criterion="poisson", max_leaf_nodes=20),
        C45Classifier(variant="textbook", max_depth=4),
    ],
    ids=repr,
)
def test_other_criteria_and_limits_match_local_fit(model):
    assert_distributed_fit_matches_local(model, make_training_frame(model), n_partitions=3, is_weighted=True)
