"""The summary properties of an ensemble."""

import pytest
from support import make_mixed_table

from triarbor import RandomForestClassifier


@pytest.mark.parametrize("min_samples_split", [2, 100, 10_000])
def test_depth_is_that_of_the_deepest_tree(min_samples_split):
    forest = RandomForestClassifier(n_estimators=3, min_samples_split=min_samples_split)
    model = forest.fit(*make_mixed_table(0)).model_
    assert model.depth == max(tree_model.depth for tree_model in model.tree_models)
