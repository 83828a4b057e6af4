"""Choosing one node's split: which features are candidates, and which candidate wins."""

from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.growth.state import Grower
from triarbor.engine.preprocessing.random_keys import draw_index
from triarbor.engine.records import NodeState
from triarbor.engine.splitting.selection import rank_candidates, reserve_results, search_candidates
from triarbor.utils.arrays import Array


@subroutine
def initialize_splitter(grower: Grower) -> None:
    """Allocate the buffers whose size depends only on the features, unless that has been done."""
    n_features = grower.node.features.n_features
    if not len(grower.shuffled_features):
        reserve_results(grower.node)
        grower.swap_indices = grow_buffer(grower.swap_indices, n_features)
        grower.shuffled_features = grow_buffer(grower.shuffled_features, n_features)
        for feature in range(n_features):
            grower.shuffled_features[feature] = feature


@inline_function
def is_known_constant(constant_mask: Array, feature: int) -> int:
    return (constant_mask[feature >> 6] >> (feature & 63)) & 1


@inline_function
def set_tolerance(grower: Grower, node_id: int) -> None:
    """Write the limits on the gain to `grower.node`."""
    node = grower.node
    summary = grower.tree.nodes[node_id]
    node.impurity = summary.total_impurity
    node.tie_tolerance = grower.impurity_tolerance * summary.total_impurity + grower.weight_tolerance * summary.weight
    node.min_gain = grower.min_candidate_gain - 2 * grower.accepts_tied_gain * node.tie_tolerance


@subroutine
def choose_split(grower: Grower, state: NodeState) -> int:
    """Search `grower.node`, which is in the frontier's next slot, and return the best candidate's index, or -1.

    Features are sampled by the first steps of a Fisher-Yates shuffle, which is undone afterward.
    """
    node = grower.node
    set_tolerance(grower, state.node_id)
    candidates = node.candidates
    constant_mask = grower.constant_masks[grower.n_slots * grower.n_mask_words :]
    features = grower.shuffled_features
    swap_indices = grower.swap_indices
    n_features = node.features.n_features if grower.only_feature < 0 else grower.only_feature + 1
    random_state = ~state.random_key
    best_index = -1
    stop = max(grower.only_feature, 0)
    while stop < n_features:
        start = stop
        stop = min(start + grower.max_features, n_features) if grower.max_features else n_features
        n_candidates = 0
        for index in range(start, stop):
            feature = index
            if grower.max_features:
                random_state, offset = draw_index(random_state, n_features - index)
                swap_indices[index] = index + offset
                feature = features[index + offset]
                features[index + offset] = features[index]
            candidates[n_candidates].feature = feature
            n_candidates += 1 - is_known_constant(constant_mask, feature)  # branchless
        node.n_candidates = n_candidates
        search_candidates(grower.searcher, node)
        for index in range(n_candidates):
            candidate = candidates[index]
            constant_mask[candidate.feature >> 6] |= candidate.is_constant << (candidate.feature & 63)
        if rank_candidates(node, 1):
            best_index = node.best_candidates[0]
            break
        if not grower.resample_features:
            break

    if grower.max_features:
        for index in range(stop):
            features[swap_indices[index]] = swap_indices[index]
    return best_index
