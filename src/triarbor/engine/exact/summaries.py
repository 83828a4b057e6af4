"""Summarizing the targets of a new node, and preparing it for the search."""

import math

from triarbor.engine.compiler.buffers import clear_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.scatter import add_at_indices
from triarbor.engine.compiler.subroutines import GenericSubroutine, subroutine
from triarbor.engine.compiler.vectors import (
    LANE_COUNT,
    broadcast,
    get_lane,
    load_vector,
    make_vector,
    store_vector,
    sum_lanes,
)
from triarbor.engine.criteria.base import ClassCriterion, RegressionCriterion
from triarbor.engine.exact.samples import ExactSamples, get_weights
from triarbor.engine.growth.splitter import choose_split
from triarbor.engine.growth.state import Grower
from triarbor.engine.records import CLASS_OFFSET, SQUARES_OFFSET, STATISTIC_OFFSET, WEIGHT_OFFSET, NodeState
from triarbor.engine.splitting.exact_search import prepare_sample_sums
from triarbor.engine.splitting.sample_sums import compute_residual_sums, get_weight
from triarbor.engine.splitting.state import SEARCH_OVERHEAD, SearchNode
from triarbor.utils.arrays import Array

_MIN_SAMPLES_PER_COPIED_CLASS = 6
_MEDIAN_TOLERANCE = 1e-12  # relative: a cumulative weight this close to half of the total equals it


@inline_function
def _select_samples(samples: ExactSamples, node: SearchNode, state: NodeState) -> None:
    n_samples = state.stop - state.start
    node.n_samples = n_samples
    node.search_cost = n_samples + SEARCH_OVERHEAD
    node.rows = samples.rows[state.start : state.stop]
    node.weights = get_weights(samples, state.start)


@inline_function
def _sum_class_weights(samples: ExactSamples, node: SearchNode, class_weights: Array, n_classes: int) -> None:
    """Write the weight of each label in `node.class_offsets` to `class_weights`."""
    copy_stride = n_classes if node.n_samples >= _MIN_SAMPLES_PER_COPIED_CLASS * n_classes else 0
    samples.child_weights = grow_buffer(samples.child_weights, 4 * copy_stride)
    sums = samples.child_weights if copy_stride else class_weights
    clear_items(sums, n_classes + 3 * copy_stride)
    weights = node.weights if samples.is_weighted else samples.unit_weight
    add_at_indices(weights, samples.is_weighted, node.class_offsets, node.n_samples, sums, copy_stride)
    for label in range(copy_stride):
        class_weights[label] = (
            sums[label] + sums[label + n_classes] + sums[label + 2 * n_classes] + sums[label + 3 * n_classes]
        )


@subroutine
def summarize_classes(samples: ExactSamples, grower: Grower, state: NodeState) -> None:
    """The `summarize_node` of a classification tree. It leaves the samples' labels in `node.class_offsets`."""
    node = grower.node
    _select_samples(samples, node, state)
    n_samples = node.n_samples
    n_classes = grower.tree.n_outputs
    class_weights = grower.tree.values[state.node_id * n_classes :]
    node.class_offsets = grow_buffer(node.class_offsets, n_samples)
    node_labels = node.class_offsets
    rows = node.rows
    labels = samples.labels
    weights = node.weights
    if n_classes == 2:  # the sums stay in registers
        first_weight = 0.0
        second_weight = 0.0
        for index in range(n_samples):
            label = labels[rows[index]]
            node_labels[index] = label
            first_weight += get_weight(weights, index) * (1.0 - label)
            second_weight += get_weight(weights, index) * label
        class_weights[0] = first_weight
        class_weights[1] = second_weight
    else:
        for index in range(n_samples):
            node_labels[index] = labels[rows[index]]
        _sum_class_weights(samples, node, class_weights, n_classes)

    # Only the classes that occur in the node get an offset in its sums vectors, so small nodes have short ones.
    node.sum_total = grow_buffer(node.sum_total, CLASS_OFFSET + n_classes + LANE_COUNT)
    samples.offset_by_class = grow_buffer(samples.offset_by_class, n_classes)
    sum_total = node.sum_total
    offset_by_class = samples.offset_by_class
    class_scale = samples.class_scale
    weight = 0.0
    adjusted_weight = 0.0
    n_sums = CLASS_OFFSET
    for label in range(n_classes):
        weight += class_weights[label]
        adjusted_weight += class_weights[label] * class_scale[label]
        offset_by_class[label] = n_sums
        n_sums += class_weights[label] > 0  # branchless
    node.n_sums = n_sums
    summary = grower.tree.nodes[state.node_id]
    summary.n_samples = n_samples
    summary.weight = weight
    summary.total_impurity = 0.0
    if n_sums > CLASS_OFFSET + 1:
        for label in range(n_classes):  # the next class that occurs overwrites one that does not
            sum_total[offset_by_class[label]] = class_weights[label] * class_scale[label]
        store_vector(sum_total, 0, make_vector(n_samples, adjusted_weight, 0.0, 0.0))
        store_vector(sum_total, n_sums, broadcast(0.0))
        summary.total_impurity = samples.compute_impurity(node.criterion_parameter, samples, node)


@GenericSubroutine
def compute_class_impurity(criterion: ClassCriterion, _samples: ExactSamples, node: SearchNode) -> float:
    terms = broadcast(0.0)
    for offset in range(CLASS_OFFSET, node.n_sums, LANE_COUNT):
        terms += criterion.compute_class_term(load_vector(node.sum_total, offset))
    impurity = criterion.compute_child_impurity(broadcast(sum_lanes(terms)), broadcast(node.sum_total[WEIGHT_OFFSET]))
    return max(get_lane(impurity, 0), 0.0)


@subroutine
def prepare_class_search(samples: ExactSamples, node: SearchNode) -> None:
    """Choose the layout of the sums vectors of an impure node after `summarize_classes`, and each sample's offset."""
    sum_total = node.sum_total
    statistic_offset = -1
    node.needs_child_statistics = node.n_sums > CLASS_OFFSET + 2
    if node.needs_child_statistics:
        node.n_sums = (node.n_sums + LANE_COUNT - 1) & -LANE_COUNT
    else:
        # The statistic is the lighter class, which subtraction from the total would lose in a nearly pure node.
        is_second_lighter = sum_total[CLASS_OFFSET + 1] < sum_total[CLASS_OFFSET]
        statistic_offset = CLASS_OFFSET + is_second_lighter
        sum_total[STATISTIC_OFFSET] = sum_total[statistic_offset]
        node.mean_scale = 1.0 - 2.0 * is_second_lighter  # categories are ordered by their fraction of the first class
        node.n_sums = CLASS_OFFSET

    class_scale = samples.class_scale
    offset_by_class = samples.offset_by_class
    node.class_vectors = grow_buffer(node.class_vectors, LANE_COUNT * (CLASS_OFFSET + len(class_scale) + 1))
    class_vectors = node.class_vectors
    for label in range(len(class_scale)):  # the next class that occurs overwrites one that does not
        offset = offset_by_class[label]
        statistic = class_scale[label] * (offset == statistic_offset)
        store_vector(class_vectors, LANE_COUNT * offset, make_vector(0.0, class_scale[label], statistic, 0.0))
    class_offsets = node.class_offsets
    for index in range(node.n_samples):
        class_offsets[index] = offset_by_class[class_offsets[index]]


@subroutine
def summarize_regression(samples: ExactSamples, grower: Grower, state: NodeState) -> None:
    """The `summarize_node` of a regression tree. With a median, the samples must be in ascending order of y."""
    node = grower.node
    _select_samples(samples, node, state)
    rows = node.rows
    targets = samples.targets
    weights = node.weights
    node.targets = samples.value_buffer
    node_targets = node.targets
    first_target = targets[rows[0]]  # subtracted, so that the mean of equal targets is exact
    weight = 0.0
    difference_sum = 0.0
    for index in range(node.n_samples):
        target = targets[rows[index]]
        node_targets[index] = target
        weight += get_weight(weights, index)
        difference_sum += get_weight(weights, index) * (target - first_target)
    center = _compute_median(node, weight) if node.uses_median else first_target + difference_sum / weight

    summary = grower.tree.nodes[state.node_id]
    summary.n_samples = node.n_samples
    summary.weight = weight
    node.criterion_parameter = center
    node.n_sums = CLASS_OFFSET
    node.needs_child_statistics = node.uses_median
    node.sum_total = grow_buffer(node.sum_total, CLASS_OFFSET)
    summary.total_impurity = samples.compute_impurity(center, samples, node)
    # The mean residual corrects the rounding error of the mean.
    grower.tree.values[state.node_id] = (
        center if node.uses_median else center + node.sum_total[STATISTIC_OFFSET] / weight
    )


@subroutine
def _compute_median(node: SearchNode, total_weight: float) -> float:
    weights = node.weights
    half_weight = total_weight / 2
    tolerance = _MEDIAN_TOLERANCE * half_weight
    lower_index = 0
    cumulative_weight = get_weight(weights, 0)
    while cumulative_weight < half_weight - tolerance:
        lower_index += 1
        cumulative_weight += get_weight(weights, lower_index)
    upper_index = lower_index + 1 if cumulative_weight <= half_weight + tolerance else lower_index
    return (node.targets[lower_index] + node.targets[upper_index]) / 2


@GenericSubroutine
def compute_regression_impurity(criterion: RegressionCriterion, _samples: ExactSamples, node: SearchNode) -> float:
    """Return the total loss of `node.targets`, and write `node.sum_total`."""
    weights = node.weights
    targets = node.targets
    sum_total = broadcast(0.0)
    total_loss = 0.0
    for index in range(node.n_samples):
        weight = get_weight(weights, index)
        residual = targets[index] - criterion.parameter
        sum_total += compute_residual_sums(weight, residual)
        total_loss += weight * get_lane(criterion.compute_loss(broadcast(residual)), 0)
    store_vector(node.sum_total, 0, sum_total)
    return total_loss


@inline_function
def prepare_search(samples: ExactSamples, node: SearchNode, impurity: float) -> None:
    """Complete `node` for a search, after it has been summarized."""
    node.max_gain = impurity
    if len(samples.labels):
        prepare_class_search(samples, node)
    else:
        node.mean_scale = math.sqrt(node.sum_total[SQUARES_OFFSET] / node.sum_total[WEIGHT_OFFSET])
    prepare_sample_sums(node)


@subroutine
def search_node(samples: ExactSamples, grower: Grower, state: NodeState) -> int:
    prepare_search(samples, grower.node, grower.tree.nodes[state.node_id].total_impurity)
    return choose_split(grower, state)
