"""The Dask backend applies parameters and weights as the in-memory backend does."""

import pandas as pd
import pytest
from distributed_support import assert_distributed_fit_matches_local, fit_clone, make_training_frame, partition_frame
from support import assert_same_tree

from triarbor import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.mark.parametrize(
    "model",
    [
        ID3Classifier(bins=4, pruning="reduced_error", class_weight="balanced"),
        C45Classifier(variant="textbook", confidence=0.02, min_category_count=30),
        CARTClassifier(missing="learned", criterion="entropy", class_weight="balanced", cv=2, max_leaf_nodes=20),
        CARTClassifier(priors=[0.2, 0.3, 0.5], loss={("p", "q"): 3}, cp=0.001, min_samples_leaf=0.02),
        CARTRegressor(criterion="poisson", pruning="reduced_error", max_depth=6, min_impurity_decrease=1e-4),
    ],
    ids=repr,
)
def test_non_default_parameters_match_local_fit(model):
    assert_distributed_fit_matches_local(model, make_training_frame(model, n_rows=900), n_partitions=3)


@pytest.mark.parametrize(("model", "weight"), [(C45Classifier(), 1e12), (CARTRegressor(cv=2), 1e60)], ids=repr)
def test_large_weights_match_local_fit(model, weight):
    frame = make_training_frame(model, n_rows=400, missing_fraction=0).assign(weight=weight)
    if isinstance(model, CARTRegressor):
        frame["y"] *= 1e58
    actual = fit_clone(model, partition_frame(frame, 3), is_weighted=True)
    expected = fit_clone(model, frame, is_weighted=True)
    assert_same_tree(actual, expected)


@pytest.mark.filterwarnings("ignore:Column .* is text")
@pytest.mark.parametrize("estimator_type", [ID3Classifier, C45Classifier, CARTClassifier])
def test_declared_and_inferred_column_types_match_local_fit(estimator_type):
    model = estimator_type(
        pruning="none", max_depth=4, ordinal_features={"color": list("edcbaz")}, missing_as_category=["skewed"]
    )
    frame = make_training_frame(model, n_rows=600)
    frame["discrete"] = pd.Categorical(frame["discrete"], [7, 5, 3, 1, 0, 2, 4, 6], ordered=True)
    frame["continuous"] = frame["continuous"].round(2).map(str, na_action="ignore")
    assert_distributed_fit_matches_local(model, frame, n_partitions=3)
