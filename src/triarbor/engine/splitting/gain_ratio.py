"""How C4.5 chooses a split: by gain ratio, among the features of at least average gain."""

import math

import numpy as np

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.subroutines import bulk_subroutine, subroutine
from triarbor.engine.compiler.vectors import make_vector, sum_lanes
from triarbor.engine.criteria.base import compute_xlogx
from triarbor.engine.pruning.pessimistic import C45_TOLERANCE, get_weight_tolerance
from triarbor.engine.records import WEIGHT_OFFSET, Candidate
from triarbor.engine.splitting.state import SearchNode, Workspace

_AVERAGE_GAIN_TOLERANCE = 0.001


@subroutine
def compute_split_information(workspace: Workspace, first_weight: float, second_weight: float) -> float:
    """Return the split information, times the node's weight, of two branches and of the unscored samples."""
    node_weight = workspace.node.sum_total[WEIGHT_OFFSET]
    missing_weight = node_weight - workspace.sum_scored[WEIGHT_OFFSET]
    terms = compute_xlogx(make_vector(node_weight, first_weight, second_weight, missing_weight), 0.0)
    return sum_lanes(terms * make_vector(1.0, -1.0, -1.0, -1.0))


@inline_function
def _compute_threshold_information(workspace: Workspace, split_index: int) -> float:
    left_weight = workspace.left_weights[split_index]
    return compute_split_information(workspace, left_weight, workspace.sum_scored[WEIGHT_OFFSET] - left_weight)


@bulk_subroutine
def describe_threshold(workspace: Workspace, split_index: int, candidate: Candidate) -> None:
    """Write the `split_information` and `threshold_penalty` of the split at `split_index`."""
    gains = workspace.gains
    n_thresholds = workspace.n_skipped_thresholds
    for index in range(1, workspace.n_items + 1):
        n_thresholds += gains[index] > -np.inf
    candidate.threshold_penalty = math.log2(n_thresholds)
    candidate.split_information = _compute_threshold_information(workspace, split_index)


@subroutine
def select_by_gain_ratio(workspace: Workspace) -> int:
    """Return the index of the split with the highest gain ratio among those with a positive gain, or 0."""
    node = workspace.node
    best_index = 0
    best_ratio = 0.0
    for index in range(1, workspace.n_items + 1):
        gain = workspace.gains[index]
        if gain > node.tie_tolerance:
            ratio = gain / _compute_threshold_information(workspace, index)
            if ratio > best_ratio + node.weight_tolerance:
                best_index = index
                best_ratio = ratio
    return best_index


@inline_function
def _get_penalized_gain(node: SearchNode, candidate: Candidate) -> float:
    """Return the gain in bits per unit of weight, or -inf if a threshold's penalty leaves none."""
    if candidate.gain == -np.inf:
        return -np.inf
    if not len(node.is_in_average):  # the textbook variant
        return candidate.gain / node.sum_total[WEIGHT_OFFSET]
    gain = (candidate.gain - candidate.threshold_penalty) / node.sum_total[WEIGHT_OFFSET]
    return gain if gain > C45_TOLERANCE or candidate.n_categories > 0 else -np.inf


@inline_function
def _compute_average_gain(node: SearchNode) -> float:
    """Return the average over the features in `is_in_average` that have a split, or NaN if there is none."""
    gain_sum = 0.0
    count = 0
    # If every sampled feature has too many categories, a second pass counts them all.
    for pass_index in range(1 + node.samples_features):
        for index in range(node.n_candidates):
            gain = _get_penalized_gain(node, node.candidates[index])
            if gain > -np.inf and (pass_index or node.is_in_average[node.candidates[index].feature]):
                gain_sum += gain
                count += 1
        if count:
            break
    return gain_sum / count


@subroutine
def score_by_gain_ratio(node: SearchNode) -> None:
    """Write `node.average_gain`, and each candidate's `score`: its gain ratio, or -inf if it is not eligible."""
    node_weight = node.sum_total[WEIGHT_OFFSET]
    node.average_gain = _compute_average_gain(node) if len(node.is_in_average) else 0.0
    for index in range(node.n_candidates):
        candidate = node.candidates[index]
        candidate.score = -np.inf
        gain = _get_penalized_gain(node, candidate)
        if gain >= node.average_gain - _AVERAGE_GAIN_TOLERANCE:
            ratio = gain * node_weight / candidate.split_information
            if candidate.split_information >= get_weight_tolerance(node_weight) and ratio > C45_TOLERANCE:
                candidate.score = ratio
