"""A quick test that spares a small node the sort of most features.

Most nodes of a deep tree have a few samples, and most of their features lose to an earlier one. The sums left of every
threshold follow from comparing all pairs of samples, which takes no sort and no unpredictable branch.
"""

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.vectors import LANE_COUNT, broadcast, make_vector, select_lanes, store_vector
from triarbor.engine.records import STATISTIC_OFFSET, WEIGHT_OFFSET
from triarbor.engine.splitting.scan import initialize_scan
from triarbor.engine.splitting.state import Workspace, set_item_count

MAX_SMALL_NODE_SAMPLES = 16


@inline_function
def is_feature_dominated(workspace: Workspace) -> bool:
    """Return whether no threshold in `workspace.codes` gains more than `dominated_gain`.

    No value may be missing, and the statistic must be a sum. Here split i + 1 has the threshold just above sample i.
    """
    node = workspace.node
    n_samples = node.n_samples
    codes = workspace.codes
    sample_sums = node.sample_sums
    set_item_count(workspace, n_samples)
    for start in range(0, n_samples, LANE_COUNT):
        thresholds = make_vector(codes[start], codes[start + 1], codes[start + 2], codes[start + 3])
        counts = weights = statistics = broadcast(0.0)
        for sample in range(n_samples):
            goes_left = select_lanes(thresholds >= codes[sample], 1.0, 0.0)
            counts += goes_left
            weights += goes_left * sample_sums[LANE_COUNT * sample + WEIGHT_OFFSET]
            statistics += goes_left * sample_sums[LANE_COUNT * sample + STATISTIC_OFFSET]
        store_vector(workspace.left_counts, start + 1, counts)
        store_vector(workspace.left_weights, start + 1, weights)
        store_vector(workspace.left_statistics, start + 1, statistics)

    store_vector(workspace.sum_missing, 0, broadcast(0.0))
    initialize_scan(workspace)
    workspace.scored_statistic = node.sum_total[STATISTIC_OFFSET]
    max_gain = node.score_splits(node.criterion_parameter, workspace, n_samples)
    return max_gain <= workspace.dominated_gain + node.tie_tolerance / 2
