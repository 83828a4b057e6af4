"""Surrogate splits, found by the ordinary split search with the branches of the primary split as the target."""

from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.jit import Record
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT, broadcast, make_vector, store_vector
from triarbor.engine.criteria.agreement import Agreement
from triarbor.engine.exact.routing import append_routed_condition, route_samples
from triarbor.engine.exact.samples import ExactSamples, get_weights
from triarbor.engine.growth.splitter import is_known_constant
from triarbor.engine.growth.state import Grower
from triarbor.engine.growth.tree_buffers import append_categories
from triarbor.engine.preprocessing.feature_index import FeatureIndex
from triarbor.engine.records import CLASS_OFFSET, STATISTIC_OFFSET, WEIGHT_OFFSET, Candidate, NodeState
from triarbor.engine.splitting.categorical import split_surrogate_subset
from triarbor.engine.splitting.exact_search import prepare_sample_sums, search_feature
from triarbor.engine.splitting.sample_sums import get_weight
from triarbor.engine.splitting.scoring import bind_criterion
from triarbor.engine.splitting.selection import rank_candidates, reserve_results, search_candidates
from triarbor.engine.splitting.state import SEARCH_OVERHEAD, SearchNode

_MIN_SAMPLES_PER_BRANCH = 2
_RELATIVE_TIE_TOLERANCE = 1e-10  # a fraction of the weight that the primary split routes


def make_surrogate_node(features: FeatureIndex, max_surrogates: int) -> SearchNode:
    node = SearchNode(
        features=features,
        search_feature=search_feature,
        split_categories=split_surrogate_subset,
        min_samples_leaf=_MIN_SAMPLES_PER_BRANCH,
        n_best_features=max_surrogates,
        allow_reversed_direction=True,
        n_sums=CLASS_OFFSET,
    )
    bind_criterion(node, Agreement)
    return node


@subroutine
def prepare_surrogate_search(samples: ExactSamples, state: NodeState) -> None:
    """Fill in `samples.surrogate_node` from the samples that have a branch in `samples.branches`."""
    node = samples.surrogate_node
    n_samples = state.stop - state.start
    reserve_results(node)
    # The branches are the classes. The statistic is the weight in the left branch minus that in the right branch.
    node.class_vectors = grow_buffer(node.class_vectors, 2 * LANE_COUNT)
    store_vector(node.class_vectors, 0, make_vector(0.0, 1.0, 1.0, 0.0))
    store_vector(node.class_vectors, LANE_COUNT, make_vector(0.0, 1.0, -1.0, 0.0))
    node.class_offsets = grow_buffer(node.class_offsets, n_samples)
    node.sum_total = grow_buffer(node.sum_total, CLASS_OFFSET)
    node.rows = samples.row_buffer
    node.weights = samples.value_buffer[: n_samples * samples.is_weighted]
    routed_rows = node.rows
    routed_weights = node.weights
    routed_branches = node.class_offsets
    rows = samples.rows[state.start :]
    weights = get_weights(samples, state.start)
    branches = samples.branches
    sum_total = broadcast(0.0)
    # Each difference is the left child's sum minus the right child's.
    adjusted_weight_sum = adjusted_weight_difference = target_sum = target_difference = 0.0
    n_routed = 0
    for index in range(n_samples):
        if branches[index] < 0:
            continue
        row = rows[index]
        sign = 1 - 2 * branches[index]
        weight = get_weight(weights, index)
        routed_rows[n_routed] = row
        routed_branches[n_routed] = branches[index]
        if len(weights):
            routed_weights[n_routed] = weight
        sum_total += make_vector(1.0, weight, sign * weight, 0.0)
        n_routed += 1
        adjusted_weight = weight
        if len(samples.labels):
            target = float(samples.labels[row])
            adjusted_weight *= samples.class_scale[samples.labels[row]]
        else:
            target = samples.targets[row]
        adjusted_weight_sum += adjusted_weight
        adjusted_weight_difference += sign * adjusted_weight
        target_sum += adjusted_weight * target
        target_difference += sign * adjusted_weight * target

    store_vector(node.sum_total, 0, sum_total)
    routed_weight = node.sum_total[WEIGHT_OFFSET]
    node.n_samples = n_routed
    node.search_cost = n_routed + SEARCH_OVERHEAD
    node.min_gain = (routed_weight + abs(node.sum_total[STATISTIC_OFFSET])) / 2  # all samples going with the majority
    node.max_gain = routed_weight
    node.tie_tolerance = _RELATIVE_TIE_TOLERANCE * routed_weight
    # As in rpart, a category that nothing else decides goes to the child with the higher mean target.
    node.left_has_higher_mean = target_difference * adjusted_weight_sum >= target_sum * adjusted_weight_difference
    prepare_sample_sums(node)


@inline_function
def compute_agreement(node: SearchNode, agreeing_weight: float, primary_gain: float) -> tuple[float, float]:
    """Return a surrogate's agreement, and its gain: the primary gain times the adjusted agreement."""
    routed_weight = node.max_gain
    gain = primary_gain * (agreeing_weight - node.min_gain) / (routed_weight - node.min_gain)
    return agreeing_weight / routed_weight, gain


@inline_function
def _can_route_every_row(feature_info: Record, split: Candidate) -> bool:
    lists_every_category = not feature_info.is_categorical or split.n_categories == feature_info.n_values
    return lists_every_category and not feature_info.has_missing


@subroutine
def add_surrogates(samples: ExactSamples, grower: Grower, state: NodeState, split: Candidate, n_undecided: int) -> None:
    """Append the surrogates of `split` to the tree, and let them route the undecided samples in `samples.branches`."""
    node = samples.surrogate_node
    n_samples = state.stop - state.start
    if n_samples - n_undecided < 2 * _MIN_SAMPLES_PER_BRANCH:
        return
    if samples.omits_unused_surrogates and _can_route_every_row(node.features.feature_infos[split.feature], split):
        return
    prepare_surrogate_search(samples, state)
    node.n_candidates = 0
    for feature in range(node.features.n_features):
        is_excluded = feature == split.feature or samples.is_surrogate_excluded[feature]
        if not is_excluded and not is_known_constant(grower.constant_masks, feature):
            node.candidates[node.n_candidates].feature = feature
            node.n_candidates += 1
    search_candidates(grower.searcher, node)

    tree = grower.tree
    branches = samples.branches
    surrogate_branches = samples.row_buffer
    for rank in range(rank_candidates(node, samples.max_surrogates)):
        surrogate = node.candidates[node.best_candidates[rank]]
        surrogate.first_category = append_categories(
            tree, node.categories, surrogate.first_category, surrogate.n_categories
        )
        route_samples(samples, grower, state, surrogate, surrogate_branches)
        append_routed_condition(samples, tree, surrogate)
        condition = tree.conditions[tree.n_conditions - 1]
        condition.agreement, condition.gain = compute_agreement(node, surrogate.gain, split.gain)
        if n_undecided:
            for index in range(n_samples):
                branches[index] = surrogate_branches[index] if branches[index] < 0 else branches[index]
