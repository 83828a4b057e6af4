"""Histograms of the split feature at the nodes of a tree. They do not reveal the values of any single row."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.data.model_input import encode_for_model, encode_without_bins
from triarbor.engine import TreePredictor
from triarbor.formatting.values import format_decimal, format_value
from triarbor.model.schema import MICROSECONDS_PER_DAY, Column
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array, BoolArray, Float64Array, Int32Array
from triarbor.utils.parallel import Executor

_MAX_NODES = 1_000
_MIN_BIN_ROWS = 5
_MAX_CATEGORIES = 12
_TARGET_BIN_COUNT = 14

_SECONDS_PER_HOUR = 3600.0
_MICROSECONDS_PER_SECOND = 1_000_000
_MAX_MAGNITUDE = 1e300  # so that the range of the values cannot overflow
_MIN_STEP = 1e-290  # so that a power of ten below the step cannot underflow
_MIN_RELATIVE_STEP = 1e-12  # so that adjacent edges differ within `_EDGE_DIGITS`
_EDGE_DIGITS = 14
_EDGE_TOLERANCE = 1e-9  # in steps; a value on an edge stays in the lower bin despite rounding error


class Histogram(NamedTuple):
    """The distribution of a node's rows over the values of its split feature."""

    labels: list[str]  # one per bin
    weights: Float64Array  # shape (n_bins, n_classes), or (n_bins, 1) for regression


def compute_node_histograms(model: TreeModel, dataset: Dataset, executor: Executor) -> dict[int, Histogram]:
    """Return histograms of `dataset` by node ID, for the `_MAX_NODES` internal nodes of the highest weight.

    A node is omitted if too few rows reach it to fill two bins.
    """
    tree = model.tree
    features = tree.feature
    X_encoded = encode_for_model(dataset.table, model)
    X_unbinned = encode_without_bins(dataset.table, model)
    row_weights = dataset.weights_or_ones
    n_classes = 1 if model.classes is None else len(model.classes)

    histograms = {}
    for node_id, chunks in _group_rows_by_node(tree, _mask_heaviest_nodes(tree), X_encoded, executor).items():
        row_indices, fractions = map(np.concatenate, zip(*chunks, strict=True))
        has_weight = row_weights[row_indices] > 0
        row_indices = row_indices[has_weight]
        fractions = fractions[has_weight]
        feature = features[node_id]
        values = X_unbinned[row_indices, feature].astype(float)
        labels, bin_indices = _assign_bins(values, fractions, model.schema.columns[feature])
        if len(labels) < 2:
            continue
        class_indices = 0 if model.classes is None else dataset.y[row_indices]
        weights = np.zeros((len(labels), n_classes))
        np.add.at(weights.reshape(-1), bin_indices * n_classes + class_indices, fractions * row_weights[row_indices])
        histograms[node_id] = Histogram(labels, weights)
    return histograms


def _mask_heaviest_nodes(tree: Tree) -> BoolArray:
    """Return a mask, of shape (n_nodes,), of the `_MAX_NODES` internal nodes of the highest weight."""
    internal_ids = np.flatnonzero(~tree.is_leaf)
    order = (-tree.nodes["weight"][internal_ids]).argsort(kind="stable")
    is_selected = np.zeros(tree.node_count, bool)
    is_selected[internal_ids[order[:_MAX_NODES]]] = True
    return is_selected


def _group_rows_by_node(
    tree: Tree, is_selected: BoolArray, X_encoded: Array, executor: Executor
) -> dict[int, list[tuple[Int32Array, Float64Array]]]:
    """Return, for each selected node, chunks of the indices of the rows that reach it and of their fractions."""
    chunks_by_node: dict[int, list[tuple[Int32Array, Float64Array]]] = {}
    for assignments in TreePredictor(tree, ~is_selected).iter_assignments(X_encoded, executor):
        for row_indices, node_ids, fractions in assignments.iter_ancestors(tree):
            order = node_ids.argsort(kind="stable")
            group_starts = np.flatnonzero(np.diff(node_ids[order])) + 1
            for group in np.split(order, group_starts):
                node_id = int(node_ids[group[0]])
                if is_selected[node_id]:
                    chunk = (row_indices[group].astype(np.int32), fractions[group])
                    chunks_by_node.setdefault(node_id, []).append(chunk)
    return chunks_by_node


def _assign_bins(values: Float64Array, fractions: Float64Array, column: Column) -> tuple[list[str], Array]:
    """Return the label of each bin, and the bin index of each of `values`.

    `fractions` has the fraction of each row that reaches the node. Every bin has at least `_MIN_BIN_ROWS` rows. If
    there are too few non-missing values for one bin, there are no labels.
    """
    is_missing = np.isnan(values)
    is_known = ~is_missing
    bin_indices = np.zeros(len(values), np.int64)
    if fractions[is_known].sum() < _MIN_BIN_ROWS:
        return [], bin_indices
    bin_values = _bin_categories if column.has_categories else _bin_intervals
    labels, bin_indices[is_known] = bin_values(values[is_known], fractions[is_known], column)
    if fractions[is_missing].sum() >= _MIN_BIN_ROWS:
        bin_indices[is_missing] = len(labels)
        labels.append("(missing)")
    elif is_missing.any():
        largest_bin = int(np.bincount(bin_indices[is_known], fractions[is_known]).argmax())
        bin_indices[is_missing] = largest_bin
        labels[largest_bin] += ", or missing"
    return labels, bin_indices


def _bin_categories(codes: Float64Array, fractions: Float64Array, column: Column) -> tuple[list[str], Array]:
    """As `_assign_bins`, for non-missing categories: one bin for each of the most frequent, and one for the rest."""
    distinct_codes, distinct_indices = np.unique(codes, return_inverse=True)
    row_counts = np.bincount(distinct_indices, fractions)
    order = (-row_counts).argsort(kind="stable")
    shown_count = min(int((row_counts >= _MIN_BIN_ROWS).sum()), _MAX_CATEGORIES)
    if shown_count and 0 < row_counts[order[shown_count:]].sum() < _MIN_BIN_ROWS:
        shown_count -= 1  # the rest are too few for a bin, so the smallest shown category is merged with them
    shown_indices = np.sort(order[:shown_count])
    bin_indices = np.full(len(distinct_codes), shown_count)
    bin_indices[shown_indices] = np.arange(shown_count)
    labels = [format_value(code, column) for code in distinct_codes[shown_indices]]
    if shown_count < len(distinct_codes):
        labels.append("(others)")
    return labels, bin_indices[distinct_indices]


def _bin_intervals(values: Float64Array, fractions: Float64Array, column: Column) -> tuple[list[str], Array]:
    """As `_assign_bins`, for non-missing numbers or dates.

    The edges are round numbers and the outer bins are unbounded, so nothing depends on the most extreme values.
    """
    unit = _get_unit(column)
    values = values.clip(-_MAX_MAGNITUDE, _MAX_MAGNITUDE) / unit
    trimmed_extremes = np.sort(values)[[_MIN_BIN_ROWS - 1, -_MIN_BIN_ROWS]]
    lower, upper = np.sort(trimmed_extremes).tolist()  # with few values, the two are reversed
    step = _compute_step(lower, upper, is_temporal=column.is_date)
    # Each value is rounded up to a multiple of `step`, and so is each edge.
    multiples = np.ceil(values.clip(lower - step, upper + step) / step - _EDGE_TOLERANCE).astype(np.int64)
    edge_multiples = _select_edges(multiples, fractions)
    edge_texts = [_format_edge(multiple * step * unit, column) for multiple in edge_multiples]
    return _format_interval_labels(edge_texts), np.searchsorted(edge_multiples, multiples)


def _get_unit(column: Column) -> float:
    """Return the encoded value of the unit in which edges are round: a day, a second, an hour for a time, or 1."""
    if column.kind == "number":
        return 1.0
    if column.kind == "time":
        return _SECONDS_PER_HOUR
    return float(MICROSECONDS_PER_DAY if column.kind == "date" else _MICROSECONDS_PER_SECOND)


def _compute_step(lower: float, upper: float, is_temporal: bool) -> float:
    """Return 1, 2 or 5 times a power of ten that divides the range into at most `_TARGET_BIN_COUNT` steps."""
    magnitude = max(abs(lower), abs(upper))
    value_range = upper - lower or magnitude
    min_step = 1.0 if is_temporal or magnitude == 0 else _MIN_STEP
    unrounded_step = max(value_range / _TARGET_BIN_COUNT, magnitude * _MIN_RELATIVE_STEP, min_step)
    power = 10.0 ** math.floor(math.log10(unrounded_step))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= unrounded_step)


def _select_edges(multiples: Array, fractions: Float64Array) -> list[int]:
    """Return the ascending values of `multiples` that serve as upper edges, so that each bin has enough rows."""
    distinct_multiples, distinct_indices = np.unique(multiples, return_inverse=True)
    cumulative_counts = np.bincount(distinct_indices, fractions).cumsum().tolist()
    total_count = cumulative_counts[-1]
    edge_multiples = []
    binned_count = 0.0
    for multiple, cumulative_count in zip(distinct_multiples.tolist(), cumulative_counts, strict=True):
        if min(cumulative_count - binned_count, total_count - cumulative_count) >= _MIN_BIN_ROWS:
            edge_multiples.append(multiple)
            binned_count = cumulative_count
    return edge_multiples


def _format_edge(edge: float, column: Column) -> str:
    if column.kind == "number":
        return format_decimal(edge, _EDGE_DIGITS)
    return str(column.decode_value(edge)).removesuffix(" 00:00:00")


def _format_interval_labels(edge_texts: list[str]) -> list[str]:
    if not edge_texts:
        return ["(known)"]
    inner_labels = [f"{lower} to {upper}" for lower, upper in pairwise(edge_texts)]
    return [f"up to {edge_texts[0]}", *inner_labels, f"over {edge_texts[-1]}"]
