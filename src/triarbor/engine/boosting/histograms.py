"""Building the gradient histogram of a node, for all features at once.

Of two siblings, only the smaller is summed from its samples; the larger is their parent's histogram minus that one.
A bin is two integers: the sum of the gradients, and the sum of the packed hessians.
"""

import numpy as np

from triarbor.engine.boosting.samples import NO_HISTOGRAM, GradientSamples, count_samples, get_segment_rows
from triarbor.engine.compiler.buffers import clear_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import add_pair, prefetch
from triarbor.engine.compiler.scatter import load_four
from triarbor.engine.compiler.subroutines import bulk_subroutine, subroutine
from triarbor.engine.compiler.team import run_team_tasks
from triarbor.engine.preprocessing.binning import MAX_BINS, BinnedFeatures
from triarbor.utils.arrays import Array

GROUP_SIZE = 8  # features whose codes share an int64
FEATURE_HISTOGRAM_SIZE = 2 * MAX_BINS + 8  # the padding keeps the features' first bins in different cache sets
GROUP_HISTOGRAM_SIZE = GROUP_SIZE * FEATURE_HISTOGRAM_SIZE

_MIN_SAMPLES_PER_PARTIAL_HISTOGRAM = 256
_MIN_SAMPLES_TO_KEEP = 1024  # the histogram of a smaller node is kept only while the pool is small
_MAX_SMALL_POOL_SIZE = 1 << 20  # int64 elements
_TRANSPOSED_ROWS = 1024  # at a time, so that they stay in the cache
_BLOCK_ROWS = 1024  # whose codes and gradients stay in the cache from one group to the next
_PREFETCH_DISTANCE = 32  # samples


def pack_codes(features: BinnedFeatures, n_rows: int) -> Array:
    """Return `GradientSamples.packed_codes` for the first `n_rows` rows."""
    bin_codes = features.bin_codes[:, :n_rows]
    packed_codes = np.zeros((n_rows, -(-len(bin_codes) // GROUP_SIZE) * GROUP_SIZE), np.uint8)
    for start in range(0, n_rows, _TRANSPOSED_ROWS):
        rows = slice(start, start + _TRANSPOSED_ROWS)
        packed_codes[rows, : len(bin_codes)] = bin_codes[:, rows].T
    return packed_codes.view("<i8")


@inline_function
def get_histogram(samples: GradientSamples, histogram_index: int) -> Array:
    return samples.histogram_storage[histogram_index * samples.histogram_size :]


@subroutine
def _allocate_histogram(samples: GradientSamples) -> int:
    if samples.n_free_histograms:
        samples.n_free_histograms -= 1
        return samples.free_histograms[samples.n_free_histograms]
    samples.n_histograms += 1
    samples.histogram_storage = grow_buffer(samples.histogram_storage, samples.n_histograms * samples.histogram_size)
    samples.free_histograms = grow_buffer(samples.free_histograms, samples.n_histograms)
    return samples.n_histograms - 1


@inline_function
def release_histogram(samples: GradientSamples, histogram_index: int) -> None:
    if histogram_index != NO_HISTOGRAM:
        samples.free_histograms[samples.n_free_histograms] = histogram_index
        samples.n_free_histograms += 1


@inline_function
def should_keep_histogram(samples: GradientSamples, n_samples: int) -> bool:
    """Return whether a node should keep its histogram for its children. This bounds the memory of the pool."""
    used_size = (samples.n_histograms - samples.n_free_histograms) * samples.histogram_size
    return n_samples >= _MIN_SAMPLES_TO_KEEP or used_size <= _MAX_SMALL_POOL_SIZE


@subroutine
def take_node_histogram(samples: GradientSamples, node_id: int) -> int:
    """Return the index of the histogram of a new node, which the caller must keep or release."""
    reusable_histogram = samples.reusable_histogram
    if reusable_histogram == NO_HISTOGRAM:
        return _build_histogram(samples, node_id, False)
    if samples.reusable_node_id == node_id:
        samples.reusable_histogram = NO_HISTOGRAM
        return reusable_histogram

    sibling_id = node_id + 1 if node_id & 1 else node_id - 1  # the root is 0, and every split has two children
    samples.reusable_node_id = sibling_id
    nodes = samples.nodes
    if count_samples(samples.node, nodes[node_id]) <= count_samples(samples.node, nodes[sibling_id]):
        return _build_histogram(samples, node_id, True)
    samples.reusable_histogram = _build_histogram(samples, sibling_id, True)
    return reusable_histogram


@subroutine
def _build_histogram(samples: GradientSamples, node_id: int, subtracts_from_parent: bool) -> int:
    """Sum a node's samples into a new histogram, and return its index.

    The threads divide a large node by shard, and a small one by group of features.
    """
    n_samples = count_samples(samples.node, samples.nodes[node_id])
    n_partials = samples.n_shards if n_samples >= _MIN_SAMPLES_PER_PARTIAL_HISTOGRAM * samples.n_shards else 1
    samples.partial_histograms = grow_buffer(samples.partial_histograms, n_partials)
    for index in range(n_partials):
        samples.partial_histograms[index] = _allocate_histogram(samples)
    samples.n_partial_histograms = n_partials
    samples.summed_node_id = node_id
    samples.subtracts_from_parent = subtracts_from_parent
    if n_partials > 1:
        run_team_tasks(samples.team, _sum_shard, samples, n_partials)
    run_team_tasks(samples.team, _complete_groups, samples, min(samples.n_groups, samples.team.n_threads))
    for index in range(n_partials - 1, 0, -1):  # so that each shard tends to get the same memory again
        release_histogram(samples, samples.partial_histograms[index])
    return samples.partial_histograms[0]


@subroutine
def _sum_shard(samples: GradientSamples, _thread_index: int, shard: int) -> None:
    _sum_groups(samples, samples.partial_histograms[shard], 0, samples.n_groups, shard, shard + 1)


@bulk_subroutine
def _complete_groups(samples: GradientSamples, _thread_index: int, task_index: int) -> None:
    """Build some groups of the first partial histogram, or add the others to it. Then subtract them if asked."""
    n_tasks = min(samples.n_groups, samples.team.n_threads)
    first_group = samples.n_groups * task_index // n_tasks
    stop_group = samples.n_groups * (task_index + 1) // n_tasks
    if samples.n_partial_histograms == 1:
        _sum_groups(samples, samples.partial_histograms[0], first_group, stop_group, 0, samples.n_shards)
    features = samples.features.index
    for feature in range(first_group * GROUP_SIZE, min(stop_group * GROUP_SIZE, features.n_features)):
        start = feature * FEATURE_HISTOGRAM_SIZE
        size = 2 * (features.feature_infos[feature].n_values + 1)
        bins = get_histogram(samples, samples.partial_histograms[0])[start:]
        for partial_index in range(1, samples.n_partial_histograms):
            partial_bins = get_histogram(samples, samples.partial_histograms[partial_index])[start:]
            for index in range(size):
                bins[index] += partial_bins[index]
        if samples.subtracts_from_parent:
            reusable_bins = get_histogram(samples, samples.reusable_histogram)[start:]
            for index in range(size):
                reusable_bins[index] -= bins[index]


@bulk_subroutine
def _sum_groups(
    samples: GradientSamples, histogram_index: int, first_group: int, stop_group: int, first_shard: int, stop_shard: int
) -> None:
    """Overwrite some groups of a histogram with the sums of some shards."""
    features = samples.features.index
    histogram = get_histogram(samples, histogram_index)
    for feature in range(first_group * GROUP_SIZE, min(stop_group * GROUP_SIZE, features.n_features)):
        clear_items(histogram[feature * FEATURE_HISTOGRAM_SIZE :], 2 * (features.feature_infos[feature].n_values + 1))
    for shard in range(first_shard, stop_shard):
        rows = get_segment_rows(samples, samples.summed_node_id, 2 * shard)
        for start in range(0, len(rows), _BLOCK_ROWS):
            for group in range(first_group, stop_group):
                # With a constant number of features, the inner loop is unrolled. Surplus features' bins are never read.
                n_features = features.n_features - group * GROUP_SIZE
                if n_features > GROUP_SIZE - 2:
                    _add_rows(samples, histogram, group, rows[start:], GROUP_SIZE)
                elif n_features > GROUP_SIZE - 4:
                    _add_rows(samples, histogram, group, rows[start:], GROUP_SIZE - 2)
                else:
                    _add_rows(samples, histogram, group, rows[start:], GROUP_SIZE - 4)


@inline_function
def _add_rows(samples: GradientSamples, histogram: Array, group: int, rows: Array, n_features: int) -> None:
    """Add the first block of `rows` to the bins of the first `n_features` features of `group`."""
    bins = histogram[group * GROUP_HISTOGRAM_SIZE :]
    packed_codes = samples.packed_codes[group:]
    n_groups = samples.n_groups
    gradient_pairs = samples.gradient_pairs
    count = min(len(rows), _BLOCK_ROWS)
    for position in range(0, count & -4, 4):  # see `compiler/scatter.py`
        if position + _PREFETCH_DISTANCE + 4 <= len(rows):
            for upcoming_row in load_four(rows, position + _PREFETCH_DISTANCE):
                prefetch(gradient_pairs, 2 * upcoming_row)
                prefetch(packed_codes, n_groups * upcoming_row)
        lane_rows = load_four(rows, position)
        lane_codes = (
            packed_codes[n_groups * lane_rows[0]],
            packed_codes[n_groups * lane_rows[1]],
            packed_codes[n_groups * lane_rows[2]],
            packed_codes[n_groups * lane_rows[3]],
        )
        for lane in range(4):
            _add_row(bins, lane_codes[lane], gradient_pairs[2 * lane_rows[lane] :], n_features)
    for position in range(count & -4, count):
        _add_row(bins, packed_codes[n_groups * rows[position]], gradient_pairs[2 * rows[position] :], n_features)


@inline_function
def _add_row(bins: Array, codes: int, gradient_pair: Array, n_features: int) -> None:
    gradient = gradient_pair[0]
    packed_hessian = gradient_pair[1]
    for index in range(n_features):
        add_pair(bins, index * FEATURE_HISTOGRAM_SIZE + 2 * ((codes >> (8 * index)) & 0xFF), gradient, packed_hessian)
