"""The split table has the published statistics, and its search reproduces the fitted tree's splits."""

import numpy as np
import pytest
from support import TREE_ESTIMATORS, make_estimator_table, make_unpruned

from triarbor import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, InputError, split_table


def test_statistics_of_the_weather_data(weather):
    X, y = weather
    frame = split_table(ID3Classifier().fit(X, y), X, y).to_frame().set_index("feature")
    expected_gains = {"outlook": 0.247, "temperature": 0.029, "humidity": 0.152, "windy": 0.048}
    assert frame["gain"].round(3).to_dict() == expected_gains
    outlook_statistics = frame.loc["outlook", ["split_info", "gain_ratio", "gini"]].tolist()
    assert outlook_statistics == pytest.approx([1.577, 0.156, 0.343], abs=5e-4)
    assert frame.index[frame["chosen"]].tolist() == ["outlook"]


def test_quinlans_example_with_a_missing_value(weather):
    X, y = weather
    X.loc[11, "outlook"] = None
    split = split_table(C45Classifier().fit(X, y), X, y)[0]
    assert split.gain == pytest.approx(0.199, abs=5e-4)
    assert split.split_info == pytest.approx(1.809, abs=5e-4)


@pytest.mark.parametrize(
    "model",
    [
        *map(make_unpruned, TREE_ESTIMATORS),
        CARTClassifier(missing="learned", class_weight="balanced", bins=9),
        CARTClassifier(pruning="reduced_error", priors=[0.2, 0.3, 0.5]),
        CARTRegressor(criterion="absolute_error"),
    ],
    ids=repr,
)
def test_search_reproduces_the_split_of_every_node(model):
    X, y = make_estimator_table(type(model), 0, missing_fraction=0.1)
    tree = model.set_params(max_depth=3).fit(X, y).tree_
    for node_id in np.flatnonzero(~tree.is_leaf).tolist():
        table = split_table(model, X, y, node_id)
        assert table.winner == tree.feature[node_id]
        np.testing.assert_equal(table[table.winner].threshold, tree.threshold[node_id])
    with pytest.raises(InputError, match="node must be from 0"):
        split_table(model, X, y, tree.node_count)
