"""The scan that finds the best binary split of a sequence of items: see `state.py`.

Every threshold, category subset and surrogate comes from `find_best_split`, whatever the criterion and the source of
the items. It sums the items cumulatively, has the criterion score all splits, and selects one.
"""

from collections.abc import Callable

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT, Vector, get_lane, load_vector, store_vector
from triarbor.engine.records import COUNT_OFFSET, STATISTIC_OFFSET, UNDECIDED, WEIGHT_OFFSET, Candidate
from triarbor.engine.splitting.gain_ratio import describe_threshold, select_by_gain_ratio
from triarbor.engine.splitting.scoring import NEGLIGIBLE_WEIGHT_FRACTION
from triarbor.engine.splitting.sorting import SAMPLE_INDEX_MASK
from triarbor.engine.splitting.state import SearchNode, Workspace
from triarbor.model.layout import GREATER, LESS_EQUAL

# A gain this many tie tolerances below the best has no effect on the choice, even through a chain of ties. The larger
# factor also covers the rounding error of a bound. C4.5's tolerance is itself far above that error.
_NEAR_TIE_FACTOR = 1e4
_C45_NEAR_TIE_FACTOR = 100.0

LEFT_BRANCH = 0
RIGHT_BRANCH = 1

ItemAccumulator = Callable[[Workspace], None]  # writes the counts, weights and statistics of the splits


@inline_function
def get_near_tie_margin(node: SearchNode) -> float:
    return node.tie_tolerance * (_C45_NEAR_TIE_FACTOR if node.compute_split_information else _NEAR_TIE_FACTOR)


@inline_function
def initialize_scan(workspace: Workspace) -> None:
    """Write `sum_scored` and `min_child_weight`, given `sum_missing`."""
    node = workspace.node
    omitted_fraction = 0.0 if node.learn_missing_direction else 1.0
    for offset in range(0, node.n_sums, LANE_COUNT):
        omitted_sums = omitted_fraction * load_vector(workspace.sum_missing, offset)
        store_vector(workspace.sum_scored, offset, load_vector(node.sum_total, offset) - omitted_sums)
    workspace.min_child_weight = _compute_min_child_weight(node, workspace.sum_scored[WEIGHT_OFFSET])


@inline_function
def _compute_min_child_weight(node: SearchNode, total_weight: float) -> float:
    """Return the weight that each side of a threshold needs, with the tolerance subtracted."""
    required_weight = min(node.min_child_fraction * total_weight, node.max_required_child_weight)
    if not required_weight > node.min_weight_leaf + node.weight_tolerance:
        required_weight = node.min_weight_leaf
    return max(required_weight - node.weight_tolerance, NEGLIGIBLE_WEIGHT_FRACTION * total_weight)


@inline_function
def get_first_missing_branch(workspace: Workspace) -> int:
    """Return the first branch to try for the missing values. If they are not scored, RIGHT_BRANCH stands for none."""
    scores_missing = workspace.node.learn_missing_direction and workspace.sum_missing[COUNT_OFFSET] > 0
    return LEFT_BRANCH if scores_missing else RIGHT_BRANCH


@inline_function
def _start_accumulation(workspace: Workspace) -> Vector:
    """Write split 0, and return the sums of its left child."""
    sums = workspace.missing_left_fraction * load_vector(workspace.sum_missing, 0)
    workspace.left_weights[0] = get_lane(sums, WEIGHT_OFFSET)
    workspace.left_statistics[0] = get_lane(sums, STATISTIC_OFFSET)
    workspace.scored_statistic = workspace.sum_scored[STATISTIC_OFFSET]
    return sums


@subroutine
def accumulate_bins(workspace: Workspace) -> None:
    """The `ItemAccumulator` for the bins at `bin_offsets`."""
    bins = workspace.bins
    bin_offsets = workspace.bin_offsets
    left_counts = workspace.left_counts
    left_weights = workspace.left_weights
    left_statistics = workspace.left_statistics
    sums = _start_accumulation(workspace)
    for index in range(workspace.n_items):
        sums += load_vector(bins, bin_offsets[index])
        left_counts[index + 1] = get_lane(sums, COUNT_OFFSET)
        left_weights[index + 1] = get_lane(sums, WEIGHT_OFFSET)
        left_statistics[index + 1] = get_lane(sums, STATISTIC_OFFSET)
    node = workspace.node
    if node.needs_child_statistics:
        node.compute_bin_statistics(node.criterion_parameter, workspace)


@subroutine
def accumulate_samples(workspace: Workspace) -> None:
    """The `ItemAccumulator` for the samples of `entries`. The element after the last item must have another code."""
    entries = workspace.entries
    sample_sums = workspace.sample_sums
    left_counts = workspace.left_counts
    left_weights = workspace.left_weights
    left_statistics = workspace.left_statistics
    sums = _start_accumulation(workspace)
    for index in range(workspace.n_items):
        entry = entries[index]
        sums += load_vector(sample_sums, LANE_COUNT * (entry & SAMPLE_INDEX_MASK))
        has_threshold = (entry ^ entries[index + 1]) >> 32 != 0
        left_counts[index + 1] = get_lane(sums, COUNT_OFFSET) * has_threshold  # branchless
        left_weights[index + 1] = get_lane(sums, WEIGHT_OFFSET)
        left_statistics[index + 1] = get_lane(sums, STATISTIC_OFFSET)
    node = workspace.node
    if node.needs_child_statistics:
        node.compute_sample_statistics(node.criterion_parameter, workspace)


@subroutine
def find_best_split(
    workspace: Workspace, accumulate_items: ItemAccumulator, dominated_gain: float, candidate: Candidate
) -> int:
    """Return the number of items left of the best split, or 0 if there is none that gains more than `dominated_gain`.

    Call `initialize_scan` first. Ties go to the first split, and to missing values on the left. The split is described
    in `candidate`, except for its `left_code`.
    """
    node = workspace.node
    n_items = workspace.n_items
    tolerance = node.tie_tolerance
    gain_to_beat = node.min_gain + tolerance
    best_index = 0
    first_branch = get_first_missing_branch(workspace)
    for missing_branch in range(first_branch, RIGHT_BRANCH + 1):
        workspace.missing_left_fraction = 1.0 if missing_branch == LEFT_BRANCH else 0.0
        accumulate_items(workspace)
        max_gain = node.score_splits(node.criterion_parameter, workspace, n_items)
        if not max_gain > max(gain_to_beat, dominated_gain):
            continue

        gains = workspace.gains
        if node.compare_by_gain_ratio:
            best_index = select_by_gain_ratio(workspace)
        else:
            # Starting near the maximum makes the branch predictable, and the result independent of other features.
            gain_to_beat = max(gain_to_beat, max_gain - get_near_tie_margin(node))
            for index in range(1, n_items + 1):
                if gains[index] >= gain_to_beat:
                    best_index = index
                    gain_to_beat = gains[index] + tolerance
        if best_index:
            is_reversed = 2 * workspace.left_statistics[best_index] < workspace.scored_statistic
            candidate.gain = gains[best_index]
            candidate.kind = GREATER if node.allow_reversed_direction and is_reversed else LESS_EQUAL
            candidate.default_branch = missing_branch if first_branch == LEFT_BRANCH else UNDECIDED
            candidate.n_branches = 2
            candidate.n_categories = 0
            if node.compute_split_information:
                describe_threshold(workspace, best_index, candidate)
    return best_index
