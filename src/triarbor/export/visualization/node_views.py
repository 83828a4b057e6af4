"""The text and colors of each node, shared by the SVG, Matplotlib, DOT and HTML exporters."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from triarbor.engine import CRITERIA
from triarbor.export.visualization.colors import REGRESSION_COLOR, get_class_color, mix_with_white
from triarbor.formatting.nodes import NodeFormatter
from triarbor.formatting.values import (
    escape_text,
    format_bounds,
    format_categories,
    format_condition,
    format_decimal,
    format_quantity,
    format_statistic,
    truncate_list,
    truncate_text,
)
from triarbor.learn.parameters.declaration import NONE, check_parameter, integer_interval
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY, STOP_AT_NODE
from triarbor.model.schema import Column
from triarbor.model.traversal import CategorySet, Condition, Missing, NodeVisit, walk_tree
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Float64Array, Int64Array

# Limits that keep a visualization readable. They apply only if `max_depth` is None.
_MAX_VISIBLE_LEAVES = 48
_MAX_VISIBLE_BRANCHES = 30  # per node
_MAX_VISIBLE_DEPTH = 6
_SMALL_TREE_MAX_LEAVES = 20
_SMALL_TREE_MAX_VISIBLE_DEPTH = 12

# Text widths, in terminal columns.
_MAX_NAME_WIDTH = 40
_MAX_CATEGORY_LIST_WIDTH = 34

_MIN_REGRESSION_FILL_OPACITY = 0.04
_FILL_OPACITY_RANGE = 0.3
_DISPERSION_OPACITY = 0.5
_MARKER_HALF_WIDTH = 0.015  # of the marker at a regression prediction, as a fraction of the bar's length
_ROUNDING_TOLERANCE = 1e-9  # keeps a rounding error from lowering an exact percentage by 1


class BarSegment(NamedTuple):
    """A colored part of a node's bar. `start` and `stop` are fractions of the bar's length."""

    start: float
    stop: float
    color: str


class LegendEntry(NamedTuple):
    """A color and the text that explains it."""

    color: str
    text: str


@dataclass(frozen=True)
class NodeView:
    """The displayed content of one node and of the edge from its parent."""

    node_id: int
    depth: int
    title: str  # the split feature, or the prediction if the node is displayed as a leaf
    lines: list[str]  # the text below the title
    bar_segments: list[BarSegment]  # the class probabilities, or the prediction and its dispersion
    fill_color: str | None  # None unless the node is displayed as a leaf
    edge_label: str  # the branch condition without the feature name; empty at the root
    is_default_branch: bool  # whether samples that none of the parent's splits can route go to this node
    weight_fraction: float  # the node's weight divided by the root's
    truncation_note: str  # describes the omitted descendants; empty if there are none
    tooltip: str


class NodeViewBuilder:
    """Builds the node views and the legend of `model`. With `show_impurity`, each view lists the node's impurity."""

    def __init__(self, model: TreeModel, show_impurity: bool = False) -> None:
        self.model = model
        self._tree = model.tree
        self._formatter = NodeFormatter(model)
        self._is_classifier = bool(self._formatter.classes)
        self._show_impurity = show_impurity
        self._leaf_counts = _count_subtree_leaves(model.tree)

        # All regression bars use one scale, which covers every node's prediction and dispersion.
        self._dispersions = _compute_dispersions(model)
        predictions = model.tree.value[:, 0]
        self._scale_min = float((predictions - self._dispersions).min())
        self._scale_max = float((predictions + self._dispersions).max())

    def iter_views(self, max_depth: int | None) -> Iterator[NodeView]:
        """Yield the views of the nodes down to `max_depth`, in preorder.

        If `max_depth` is None, the depth and the number of branches per node are limited to keep the tree readable.
        """
        check_parameter("max_depth", max_depth, NONE | integer_interval(0))
        depth_limit = _select_readable_depth(self._tree) if max_depth is None else max_depth
        weights = self._tree.nodes["weight"]
        omitted_node_ids: set[int] = set()
        for visit in walk_tree(self.model, depth_limit):
            children = self._tree.children(visit.node_id)
            if visit.node_id in omitted_node_ids:
                omitted_node_ids.update(children)
                continue

            is_at_depth_limit = visit.depth == depth_limit
            truncation_note = ""
            if children and is_at_depth_limit:
                leaf_count = int(self._leaf_counts[visit.node_id])
                truncation_note = f"+ {format_quantity(leaf_count, 'leaf', 'leaves')} below"
            elif max_depth is None and len(children) > _MAX_VISIBLE_BRANCHES:
                omitted_children = sorted(children, key=lambda child: -weights[child])[_MAX_VISIBLE_BRANCHES:]
                omitted_node_ids.update(omitted_children)
                truncation_note = f"+ {format_quantity(len(omitted_children), 'smaller branch', 'smaller branches')}"
            yield self.build_view(visit, as_leaf=is_at_depth_limit, truncation_note=truncation_note)

    def build_view(self, visit: NodeVisit, *, as_leaf: bool, truncation_note: str = "") -> NodeView:
        """Return the view of the visited node. With `as_leaf`, an internal node shows its prediction, not its split."""
        node_id = visit.node_id
        prediction = self._formatter.format_prediction(node_id)
        shows_split = not as_leaf and bool(self._tree.children(node_id))
        lines = self._format_statistics(node_id, prediction, shows_split)

        if shows_split:
            split_column = self._get_condition_column(node_id, 0)
            title = _format_column_name(split_column) + "?"
            fill_color = None
            has_surrogate = self._tree.nodes["n_conditions"][node_id] > 1
            if has_surrogate and split_column.has_missing:
                surrogate_column = self._get_condition_column(node_id, 1)
                lines.append(f"if missing: {_format_column_name(surrogate_column)}")
        else:
            title = truncate_text(prediction, _MAX_NAME_WIDTH)
            fill_color = self._compute_fill_color(node_id)

        weights = self._tree.nodes["weight"]
        return NodeView(
            node_id=node_id,
            depth=visit.depth,
            title=title,
            lines=lines,
            bar_segments=self._build_class_bar(node_id) if self._is_classifier else self._build_regression_bar(node_id),
            fill_color=fill_color,
            edge_label=self._format_edge_label(visit),
            is_default_branch=visit.is_default_branch,
            weight_fraction=float(weights[node_id] / weights[0]),
            truncation_note=truncation_note,
            tooltip=self._format_tooltip(visit, prediction),
        )

    def build_legend(self) -> list[LegendEntry]:
        """Return one entry per class, or for regression a single entry that describes the bars."""
        if self._is_classifier:
            return [
                LegendEntry(get_class_color(class_index), truncate_text(class_name, _MAX_NAME_WIDTH))
                for class_index, class_name in enumerate(self._formatter.classes)
            ]
        spec = CRITERIA.get(self.model.criterion)  # None for a boosted tree
        statistic = spec.dispersion_legend if spec else "the prediction"
        scale = f"on a bar from {format_decimal(self._scale_min, 4)} to {format_decimal(self._scale_max, 4)}"
        return [LegendEntry(REGRESSION_COLOR, f"{statistic}, {scale}")]

    def format_missing_value_note(self) -> str:
        """Return a sentence on how the tree routes missing values, or "" if it has no split."""
        internal_nodes = self._tree.nodes[~self._tree.is_leaf]
        if not len(internal_nodes):
            return ""
        default_branches = internal_nodes["default_branch"]
        if default_branches[0] == DISTRIBUTE_FRACTIONALLY:
            return "Missing values go down every branch in part."
        if (default_branches == STOP_AT_NODE).all():
            return "A missing value gets the majority class of the node that splits on it."
        if (internal_nodes["n_conditions"] > 1).any():
            return "Missing values go by a surrogate split, or else down the dashed branch."
        if (default_branches == STOP_AT_NODE).any():
            return "Missing values go down the dashed branch, or stop where there is none."
        return "Missing values go down the dashed branch."

    def _get_condition_column(self, node_id: int, rank: int) -> Column:
        """Return the column of a node's primary split (`rank` 0) or of one of its surrogates (`rank` 1 and above)."""
        condition_index = int(self._tree.nodes["first_condition"][node_id]) + rank
        return self.model.schema.columns[self._tree.conditions["feature"][condition_index]]

    def _format_statistics(self, node_id: int, prediction: str, shows_split: bool) -> list[str]:
        """Return the lines below a node's title: its size, the uncertainty of its prediction, and its impurity."""
        size = self._formatter.format_size(node_id)
        dispersion = self._dispersions[node_id]
        if self._is_classifier and shows_split:
            lines = [size]
        elif self._is_classifier:
            probability = self.model.outputs[node_id, self.model.class_indices[node_id]]
            lines = [f"{size} · {math.floor(100 * probability + _ROUNDING_TOLERANCE)}%"]
        elif shows_split:
            lines = [f"{prediction} ± {format_decimal(dispersion, 3)}" if dispersion else prediction, size]
        else:
            lines = [f"± {format_decimal(dispersion, 3)} · {size}" if dispersion else size]

        if self._show_impurity and self.model.criterion in CRITERIA:
            description = CRITERIA[self.model.criterion].description
            lines.append(f"{description} {format_statistic(self._tree.impurity[node_id])}")
        return lines

    def _format_edge_label(self, visit: NodeVisit) -> str:
        if visit.condition is None:
            return ""
        label = _format_condition_values(visit.condition)
        return f"{label} or missing" if self._formatter.receives_missing(visit) else label

    def _format_tooltip(self, visit: NodeVisit, prediction: str) -> str:
        lines = [
            "" if visit.condition is None else format_condition(visit.condition),
            f"predicts {prediction}",
            self._formatter.format_size(visit.node_id),
            self._formatter.format_class_counts(visit.node_id),
        ]
        return "\n".join(line for line in lines if line)

    def _build_class_bar(self, node_id: int) -> list[BarSegment]:
        """Return one segment per class of nonzero probability."""
        probabilities = self.model.outputs[node_id]
        stops = probabilities.cumsum().tolist()
        return [
            BarSegment(stops[class_index] - probability, stops[class_index], get_class_color(class_index))
            for class_index, probability in enumerate(probabilities.tolist())
            if probability
        ]

    def _build_regression_bar(self, node_id: int) -> list[BarSegment]:
        """Return a segment for the prediction ± its dispersion, and a marker at the prediction."""
        prediction = self._tree.value[node_id, 0]
        dispersion = self._dispersions[node_id]
        interval = BarSegment(
            start=self._normalize_value(prediction - dispersion),
            stop=self._normalize_value(prediction + dispersion),
            color=mix_with_white(REGRESSION_COLOR, _DISPERSION_OPACITY),
        )
        marker_center = min(max(self._normalize_value(prediction), _MARKER_HALF_WIDTH), 1 - _MARKER_HALF_WIDTH)
        marker = BarSegment(marker_center - _MARKER_HALF_WIDTH, marker_center + _MARKER_HALF_WIDTH, REGRESSION_COLOR)
        return [interval, marker]

    def _compute_fill_color(self, node_id: int) -> str:
        """Return a color whose opacity grows with the predicted class's probability, or with the predicted value."""
        if self._is_classifier:
            class_index = int(self.model.class_indices[node_id])
            probability = self.model.outputs[node_id, class_index]
            return mix_with_white(get_class_color(class_index), _FILL_OPACITY_RANGE * probability)
        relative_value = self._normalize_value(self._tree.value[node_id, 0])
        return mix_with_white(REGRESSION_COLOR, _MIN_REGRESSION_FILL_OPACITY + _FILL_OPACITY_RANGE * relative_value)

    def _normalize_value(self, value: float) -> float:
        """Map a target value to its position on the regression bars, between 0 and 1."""
        if self._scale_max > self._scale_min:
            return (value - self._scale_min) / (self._scale_max - self._scale_min)
        return 0.5


def _count_subtree_leaves(tree: Tree) -> Int64Array:
    """Return the number of leaves in each node's subtree, of shape (n_nodes,)."""
    leaf_counts = tree.is_leaf.astype(np.int64)
    levels_below_root = list(tree.iter_depth_levels())[1:]
    for level_nodes in reversed(levels_below_root):
        np.add.at(leaf_counts, tree.parent[level_nodes], leaf_counts[level_nodes])
    return leaf_counts


def _compute_dispersions(model: TreeModel) -> Float64Array:
    """Return each node's standard deviation or mean absolute deviation, or 0 for other criteria. Shape (n_nodes,)."""
    spec = CRITERIA.get(model.criterion)
    if spec is None or spec.dispersion_exponent is None:
        return np.zeros_like(model.tree.impurity)
    return np.abs(model.tree.impurity) ** spec.dispersion_exponent


def _select_readable_depth(tree: Tree) -> int:
    """Return the greatest depth, at least 1, at which the truncated tree is within the leaf and depth limits."""
    # Truncation at a depth keeps the leaves down to it, and turns the internal nodes at that depth into leaves.
    leaf_count_by_depth = np.bincount(tree.depths, tree.is_leaf).cumsum() + np.bincount(tree.depths, ~tree.is_leaf)
    depth = int((leaf_count_by_depth <= _MAX_VISIBLE_LEAVES).sum()) - 1
    is_small_tree = leaf_count_by_depth[-1] <= _SMALL_TREE_MAX_LEAVES
    max_depth = _SMALL_TREE_MAX_VISIBLE_DEPTH if is_small_tree else _MAX_VISIBLE_DEPTH
    return min(max(depth, 1), max_depth)


def _format_column_name(column: Column) -> str:
    return truncate_text(escape_text(column.name), _MAX_NAME_WIDTH)


def _format_condition_values(condition: Condition) -> str:
    """Return `condition` without its feature name, such as "≤ 2.5" or "red, green"."""
    if isinstance(condition, Missing):
        return "missing"
    if isinstance(condition, CategorySet):
        return truncate_list(format_categories(condition), _MAX_CATEGORY_LIST_WIDTH)
    lower, upper = format_bounds(condition, abbreviate=True)
    if lower is None:
        return "known" if upper is None else f"≤ {upper}"
    return f"> {lower}" if upper is None else f"> {lower}, ≤ {upper}"
