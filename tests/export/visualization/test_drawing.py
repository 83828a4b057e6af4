"""The geometry of a tree's drawing."""

import itertools

import pytest
from support import TREE_ESTIMATORS, make_all_types_table, make_unpruned

from triarbor import CARTRegressor
from triarbor.export.visualization.drawing import draw_tree
from triarbor.export.visualization.shapes import Box, Label, estimate_text_width


def are_disjoint(first, second):
    is_disjoint_in_x = first.x + first.width <= second.x or second.x + second.width <= first.x
    is_disjoint_in_y = first.y + first.height <= second.y or second.y + second.height <= first.y
    return is_disjoint_in_x or is_disjoint_in_y


def contains_point(box, x, y):
    return 0 < x - box.x < box.width and 0 < y - box.y < box.height


@pytest.mark.parametrize("max_depth", [None, 2])
@pytest.mark.parametrize("estimator", TREE_ESTIMATORS)
def test_boxes_do_not_overlap_and_contain_their_text(estimator, max_depth):
    n_classes = 0 if estimator is CARTRegressor else 4
    X, y = make_all_types_table(0, n_rows=900, n_classes=n_classes, category_count=50)
    drawing = draw_tree(make_unpruned(estimator).fit(X, y).model_, max_depth)
    # Only the boxes of nodes and edge labels have tooltips, and only their text is centered.
    boxes = [shape for shape in drawing.shapes if isinstance(shape, Box) and shape.tooltip]
    labels = [shape for shape in drawing.shapes if isinstance(shape, Label) and shape.is_centered]

    for first, second in itertools.combinations(boxes, 2):
        assert are_disjoint(first, second)
    for box in boxes:
        assert 0 < box.x < drawing.width - box.width
        assert 0 < box.y < drawing.height - box.height
    for label in labels:
        (enclosing_box,) = [box for box in boxes if contains_point(box, label.x, label.y)]
        assert estimate_text_width(label.text, label.font_size, label.is_bold) < enclosing_box.width


def test_cjk_character_is_at_least_one_em_wide():
    assert estimate_text_width("梦岛") >= 2 * 12
