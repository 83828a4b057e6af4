"""The text of nodes and edges, as it appears in SVG and DOT."""

import numpy as np
import pytest
from support import make_unpruned, repeat_rows

from triarbor import CARTClassifier, ID3Classifier, export_dot, export_svg


@pytest.mark.parametrize(
    ("lower", "upper", "expected"), [(0.001, 0.003, "0.002"), (1e-5, 3e-5, "2e-05"), (42.4, 42.5, "42.45")]
)
def test_thresholds_keep_their_significant_digits(lower, upper, expected, parse_svg_texts):
    model = CARTClassifier().fit(*repeat_rows([lower, upper], [0, 1]))
    assert f"≤ {expected}" in parse_svg_texts(export_svg(model))
    assert f'"≤ {expected}"' in export_dot(model)


def test_edge_labels_show_the_branch_of_missing_values(parse_svg_texts):
    model = make_unpruned(CARTClassifier, missing="learned")
    model.fit(*repeat_rows([1, 2, np.nan, np.nan], [0, 0, 1, 1]))
    assert {"known", "missing"} <= parse_svg_texts(export_svg(model))
    model.fit(*repeat_rows([1, 2, np.nan], [0, 1, 0]))
    assert "≤ 1.5 or missing" in parse_svg_texts(export_svg(model))


def test_deep_tree_is_truncated_with_a_note(parse_svg_texts):
    X = np.arange(1500.0)[:, None]
    model = make_unpruned(CARTClassifier).fit(X, X[:, 0] % 2)
    assert "+ 1,494 leaves below" in parse_svg_texts(export_svg(model))
    n_edges = 2998
    assert export_svg(model, max_depth=1499).count("<path") == n_edges
    assert export_dot(model).count("->") == n_edges


def test_wide_tree_is_truncated_with_a_note(parse_svg_texts):
    X = np.arange(1500.0)[:, None]
    model = ID3Classifier(min_category_count=1, categorical_features=[0]).fit(X, X[:, 0] % 2)
    assert "+ 1,470 smaller branches" in parse_svg_texts(export_svg(model))
