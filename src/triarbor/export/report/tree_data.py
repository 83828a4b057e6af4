"""The JSON data from which report.js renders the tree explorer."""

from dataclasses import replace
from typing import Any

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.export.visualization.colors import REGRESSION_COLOR, get_class_color
from triarbor.export.visualization.node_views import NodeView, NodeViewBuilder
from triarbor.formatting.values import escape_text, format_condition
from triarbor.inspection.histograms import Histogram, compute_node_histograms
from triarbor.model.schema import Column
from triarbor.model.traversal import get_node_splits, walk_tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

MAX_REPORT_NODES = 300_000  # a page with more is too large for a browser
MIN_ENSEMBLE_NODE_ROWS = 10

_MAX_DEPTH = 100  # a deeper tree is too deeply nested for a browser
_TRUNCATION_NOTE = "(more is below)"


def build_tree_data(model: TreeModel, dataset: Dataset | None) -> dict[str, Any]:
    """Return the explorer data of a single tree. If `dataset` is given, nodes include histograms of it."""
    return _serialize_tree(model, NodeViewBuilder(model), np.arange(model.tree.node_count), dataset)


def build_redacted_tree_data(model: TreeModel, dataset: Dataset | None) -> dict[str, Any]:
    """Return the explorer data of one tree of an ensemble, without the parts that describe single training rows.

    Such a tree is unpruned, so nodes of fewer than `MIN_ENSEMBLE_NODE_ROWS` rows are omitted, and the categories of
    identifier columns are replaced by numbers.
    """
    tree = model.tree
    # The siblings of a small node are omitted too, because subtracting them from the parent would reveal it.
    leaf_mask = tree.sum_over_children(tree.n_node_samples < MIN_ENSEMBLE_NODE_ROWS) > 0
    pruned_model = replace(model, tree=tree.prune_nodes(leaf_mask))
    redacted_schema = replace(model.schema, columns=tuple(map(_redact_identifiers, model.schema.columns)))
    builder = NodeViewBuilder(replace(pruned_model, schema=redacted_schema))
    tree_data = _serialize_tree(pruned_model, builder, tree.find_retained_nodes(leaf_mask), dataset)
    for node_id in np.flatnonzero(leaf_mask).tolist():
        if node_id in tree_data["nodes"]:
            tree_data["nodes"][node_id]["lines"].append(_TRUNCATION_NOTE)
    return tree_data


def _redact_identifiers(column: Column) -> Column:
    if not column.identifies_rows:
        return column
    return replace(column, categories=tuple(f"#{code + 1}" for code in range(len(column.categories))))


def _serialize_tree(
    model: TreeModel, builder: NodeViewBuilder, original_node_ids: Array, dataset: Dataset | None
) -> dict[str, Any]:
    """Return the nodes, legend and colors of a tree, truncated to `MAX_REPORT_NODES` and `_MAX_DEPTH`.

    `builder.model` has the same tree as `model`, but may have a redacted schema. `original_node_ids`, of shape
    (n_nodes,), has each node's id before pruning, by which the page and its form refer to the node.
    """
    tree = model.tree
    with Executor(None) as executor:
        histograms = {} if dataset is None else compute_node_histograms(model, dataset, executor)
    cumulative_node_counts = np.bincount(tree.depths).cumsum()
    n_levels = int((cumulative_node_counts <= MAX_REPORT_NODES).sum())
    max_depth = min(n_levels - 1, _MAX_DEPTH)

    nodes = {}
    for visit in walk_tree(builder.model, max_depth):
        children = tree.children(visit.node_id)
        is_truncated = bool(children) and visit.depth == max_depth
        node_data = _serialize_view(builder.build_view(visit, as_leaf=is_truncated))
        if is_truncated:
            node_data["lines"].append(_TRUNCATION_NOTE)
            node_data["children"] = []
        else:
            node_data["children"] = original_node_ids[children.start : children.stop].tolist()
            node_data |= _serialize_split_details(model, visit.node_id, histograms.get(visit.node_id))
        nodes[int(original_node_ids[visit.node_id])] = node_data

    if model.classes is None:
        histogram_colors = [REGRESSION_COLOR]
    else:
        histogram_colors = [get_class_color(class_index) for class_index in range(len(model.classes))]
    return {
        "nodes": nodes,
        "legend": builder.build_legend(),
        "missingValueNote": builder.format_missing_value_note(),
        "histogramColors": histogram_colors,
    }


def _serialize_view(view: NodeView) -> dict[str, Any]:
    """Return the fields of `view` under short keys and with rounded numbers, since they repeat for every node."""
    return {
        "title": view.title,
        "lines": view.lines,
        "bar": [(round(start, 3), round(stop, 3), color) for start, stop, color in view.bar_segments],
        "fill": view.fill_color,
        "edgeLabel": view.edge_label,
        "isDefault": view.is_default_branch,
        "fraction": round(view.weight_fraction, 3),
        "tooltip": view.tooltip,
    }


def _serialize_split_details(model: TreeModel, node_id: int, histogram: Histogram | None) -> dict[str, Any]:
    """Return a node's surrogate splits and `histogram` for the details panel. A leaf has neither."""
    # Each split is displayed as the condition of its first branch.
    conditions = [branch_conditions[0] for branch_conditions in get_node_splits(model, node_id)]
    if not conditions:
        return {}
    primary_condition, *surrogate_conditions = conditions

    details: dict[str, Any] = {}
    if surrogate_conditions:
        first_surrogate = model.tree.nodes["first_condition"][node_id] + 1
        agreements = model.tree.conditions["agreement"][first_surrogate : first_surrogate + len(surrogate_conditions)]
        details["primarySplit"] = format_condition(primary_condition, all_categories=True)
        details["surrogates"] = [
            (format_condition(condition), f"{agreement:.0%}")
            for condition, agreement in zip(surrogate_conditions, agreements, strict=True)
        ]
    if histogram is not None:
        details["histogram"] = list(zip(histogram.labels, histogram.weights.round(2).tolist(), strict=True))
        details["feature"] = escape_text(primary_condition.column.name)
    return details
