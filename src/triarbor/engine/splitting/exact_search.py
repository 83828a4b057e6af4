"""The exact search of one feature at one node, which tries a threshold between every two consecutive values.

The method depends on the node's size and on the range of the codes that occur in it, and never changes the result:

| Method | Used if | Items of the scan |
| --- | --- | --- |
| Histogram | The range is small, or the feature is categorical | A bin per code |
| Coarse bins | The range and the node are large | The sorted samples of the promising bins |
| Sorting | The node is small, or every threshold must be scored | All samples, sorted |
"""

import numpy as np

from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import RANKED_LANE_COUNT, count_bits
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT, broadcast, load_vector, store_vector
from triarbor.engine.preprocessing.feature_index import get_feature_codes, read_code
from triarbor.engine.records import CLASS_OFFSET, COUNT_OFFSET, WEIGHT_OFFSET, Candidate
from triarbor.engine.splitting.coarse_bins import count_distinct_codes, mark_promising_bins, select_promising_samples
from triarbor.engine.splitting.histogram import GATHERED_CODES, build_histogram, search_bins
from triarbor.engine.splitting.sample_sums import MAX_STORED_SAMPLES, store_sample_sums
from triarbor.engine.splitting.scan import accumulate_samples, find_best_split, initialize_scan
from triarbor.engine.splitting.small_nodes import MAX_SMALL_NODE_SAMPLES, is_feature_dominated
from triarbor.engine.splitting.sorting import SAMPLE_INDEX_MASK, sort_by_code
from triarbor.engine.splitting.state import SearchNode, Workspace, set_item_count

_MAX_HISTOGRAM_SIZE = 1 << 14  # sums; a larger histogram would not stay in the cache
_MAX_SMALL_HISTOGRAM_SIZE = 256
_SUMS_PER_SAMPLE = 4  # a histogram that has more is slower than sorting
_MIN_PROBED_SAMPLES = 128
_N_PROBES = 8
_MIN_COARSE_SAMPLES = 65
_SAMPLES_PER_COARSE_BIN = 4  # at least, on average
_MAX_COARSE_BINS = 256
_MIN_COARSE_BINS = 8


@subroutine
def prepare_sample_sums(node: SearchNode) -> None:
    """Complete `node` for `search_feature`. Sorting all samples needs their sums to be stored."""
    node.has_sample_sums = node.n_samples <= MAX_STORED_SAMPLES or _get_coarse_bin_count(node) < _MIN_COARSE_BINS
    if node.has_sample_sums:
        store_sample_sums(node)


@subroutine
def search_feature(workspace: Workspace, candidate: Candidate) -> None:
    """Write the best split on `candidate.feature` to `candidate`, whose gain must be -inf."""
    node = workspace.node
    feature_info = node.features.feature_infos[candidate.feature]
    n_samples = node.n_samples
    # In a large node, the range of the whole table serves as well as the node's own, and takes no pass to find.
    full_size = (feature_info.n_values + 1) * node.n_sums
    if full_size <= min(_SUMS_PER_SAMPLE * n_samples // 2, _MAX_HISTOGRAM_SIZE) and not node.uses_median:
        build_histogram(workspace, candidate.feature, 0, 0, feature_info.n_values + 1)
        search_bins(workspace, candidate)
        return
    is_complete_numeric = not (feature_info.is_categorical or feature_info.has_missing)
    if n_samples >= _MIN_PROBED_SAMPLES and is_complete_numeric and _search_full_range(workspace, candidate):
        return

    min_code, max_code = _gather_codes(workspace, candidate.feature)
    if min_code == max_code:
        candidate.is_constant = True
        return

    has_rival = node.n_best_features > 0 and workspace.dominated_gain > -np.inf
    has_only_thresholds = not feature_info.is_categorical and max_code < feature_info.n_values
    is_small = n_samples <= MAX_SMALL_NODE_SAMPLES and not node.needs_child_statistics
    if is_small and has_rival and has_only_thresholds and is_feature_dominated(workspace):
        return

    histogram_size = (max_code - min_code + 1) * node.n_sums
    fits_in_cache = histogram_size <= _MAX_HISTOGRAM_SIZE or feature_info.is_categorical  # categories need bins anyway
    is_dense = histogram_size <= _SUMS_PER_SAMPLE * n_samples and fits_in_cache and not node.uses_median
    if feature_info.is_categorical and not (
        is_dense or (histogram_size <= _MAX_SMALL_HISTOGRAM_SIZE and not node.uses_median)
    ):
        _build_sparse_histogram(workspace, min_code, max_code)
        search_bins(workspace, candidate)
    elif is_dense or feature_info.is_categorical:
        build_histogram(workspace, GATHERED_CODES, min_code, 0, max_code - min_code + 1)
        search_bins(workspace, candidate)
    elif n_samples >= _MIN_COARSE_SAMPLES and _get_coarse_bin_count(node) >= _MIN_COARSE_BINS:
        _search_coarse_bins(workspace, min_code, max_code, candidate)
    else:
        _search_sorted_samples(workspace, min_code, max_code, candidate)


@inline_function
def _gather_codes(workspace: Workspace, feature: int) -> tuple[int, int]:
    """Write `workspace.codes`, and return the lowest and the highest."""
    node = workspace.node
    feature_info = node.features.feature_infos[feature]
    code_shift = feature_info.code_shift
    code_mask = feature_info.code_mask
    feature_codes = get_feature_codes(node.features, feature)
    rows = node.rows
    if node.n_samples + RANKED_LANE_COUNT > len(workspace.codes):
        workspace.codes = grow_buffer(workspace.codes, node.n_samples + RANKED_LANE_COUNT)
        workspace.destinations = grow_buffer(workspace.destinations, len(workspace.codes))
    codes = workspace.codes
    min_code = code_mask
    max_code = 0
    for index in range(node.n_samples):
        code = read_code(feature_codes, rows[index], code_shift, code_mask)
        codes[index] = code
        min_code = min(min_code, code)
        max_code = max(max_code, code)
    return min_code, max_code


@inline_function
def _get_coarse_bin_count(node: SearchNode) -> int:
    """Return the number of coarse bins that suits the node, or 0 if bounds are of no use."""
    if node.uses_median or node.compare_by_gain_ratio:
        return 0
    max_bin_count = (
        node.n_samples * LANE_COUNT // (_SAMPLES_PER_COARSE_BIN * max(node.n_sums - CLASS_OFFSET, LANE_COUNT))
    )
    return min(max_bin_count, _MAX_COARSE_BINS)


@subroutine
def _build_sparse_histogram(workspace: Workspace, min_code: int, max_code: int) -> None:
    """Like `build_histogram`, in a time that does not depend on the range. Each code becomes its item's index."""
    n_samples = workspace.node.n_samples
    sort_by_code(workspace, n_samples, min_code, max_code)
    entries = workspace.entries
    codes = workspace.codes
    n_bins = 0
    previous_code = -1
    for index in range(n_samples):
        entry = entries[index]
        n_bins += entry >> 32 != previous_code
        previous_code = entry >> 32
        codes[entry & SAMPLE_INDEX_MASK] = n_bins - 1
        entries[n_bins - 1] = previous_code
    build_histogram(workspace, GATHERED_CODES, 0, 0, n_bins)
    for index in range(n_bins):
        workspace.bin_codes[index] = entries[index]


@subroutine
def _search_full_range(workspace: Workspace, candidate: Candidate) -> bool:
    """Search with coarse bins over all codes and return True, unless probes show that the node's range is narrow."""
    node = workspace.node
    feature_info = node.features.feature_infos[candidate.feature]
    max_bin_count = _get_coarse_bin_count(node)
    if not _MIN_COARSE_BINS <= max_bin_count < feature_info.n_values:
        return False
    feature_codes = get_feature_codes(node.features, candidate.feature)
    min_code = feature_info.n_values
    max_code = 0
    for probe in range(_N_PROBES):
        row = node.rows[probe * (node.n_samples // _N_PROBES)]
        code = read_code(feature_codes, row, feature_info.code_shift, feature_info.code_mask)
        min_code = min(min_code, code)
        max_code = max(max_code, code)
    if 3 * (max_code - min_code) < feature_info.n_values:
        return False

    max_code = feature_info.n_values - 1
    shift = count_bits(max_code // max_bin_count)
    build_histogram(workspace, candidate.feature, 0, shift, (max_code >> shift) + 1)
    if mark_promising_bins(workspace, 0, shift, (max_code >> shift) + 1, False):
        _gather_codes(workspace, candidate.feature)
        _search_promising_bins(workspace, 0, max_code, shift, candidate)
    return True


@inline_function
def _count_known_values(workspace: Workspace, feature: int, stop_code: int) -> int:
    """Return the number of distinct values among `workspace.codes`, not counting the missing value."""
    node = workspace.node
    n_missing = int(workspace.sum_missing[COUNT_OFFSET])
    if not node.features.feature_infos[feature].has_ties:
        return node.n_samples - n_missing
    return count_distinct_codes(workspace, node.n_samples, stop_code) - (n_missing > 0)


@subroutine
def _search_promising_bins(
    workspace: Workspace, min_code: int, max_code: int, shift: int, candidate: Candidate
) -> None:
    node = workspace.node
    stop_code = max_code + (1 << shift)
    counts_thresholds = node.compute_split_information
    n_values = _count_known_values(workspace, candidate.feature, stop_code) if counts_thresholds else 0
    n_selected = select_promising_samples(workspace, min_code, shift)
    if counts_thresholds:
        workspace.n_skipped_thresholds = n_values - count_distinct_codes(workspace, n_selected, stop_code)
    sort_by_code(workspace, n_selected, min_code, stop_code)
    _scan_entries(workspace, n_selected, candidate)
    workspace.n_skipped_thresholds = 0
    candidate.left_code = min(candidate.left_code, max_code)


@subroutine
def _search_coarse_bins(workspace: Workspace, min_code: int, max_code: int, candidate: Candidate) -> None:
    node = workspace.node
    codes = workspace.codes
    missing_code = node.features.feature_infos[candidate.feature].n_values
    has_missing = max_code == missing_code
    max_known_code = max_code
    if has_missing:
        max_known_code = min_code
        for index in range(node.n_samples):
            max_known_code = max(max_known_code, codes[index] if codes[index] < missing_code else 0)
    shift = count_bits((max_known_code - min_code) // _get_coarse_bin_count(node))
    n_known_bins = ((max_known_code - min_code) >> shift) + 1
    stop_code = min_code + (n_known_bins << shift)
    if has_missing:  # they need a bin of their own
        for index in range(node.n_samples):
            codes[index] = codes[index] if codes[index] < missing_code else stop_code

    build_histogram(workspace, GATHERED_CODES, min_code, shift, n_known_bins + 1)
    if mark_promising_bins(workspace, min_code, shift, n_known_bins + 1, has_missing):
        _search_promising_bins(workspace, min_code, max_known_code, shift, candidate)


@subroutine
def _search_sorted_samples(workspace: Workspace, min_code: int, max_code: int, candidate: Candidate) -> None:
    node = workspace.node
    sort_by_code(workspace, node.n_samples, min_code, max_code)
    workspace.sample_sums = node.sample_sums
    workspace.class_offsets = node.class_offsets
    entries = workspace.entries
    sum_missing = workspace.sum_missing
    for offset in range(CLASS_OFFSET, node.n_sums, LANE_COUNT):
        store_vector(sum_missing, offset, broadcast(0.0))
    missing_code = node.features.feature_infos[candidate.feature].n_values
    sums = broadcast(0.0)
    n_known = node.n_samples
    while max_code == missing_code and entries[n_known - 1] >> 32 == missing_code:
        n_known -= 1
        sample = entries[n_known] & SAMPLE_INDEX_MASK
        sums += load_vector(node.sample_sums, LANE_COUNT * sample)
        if node.n_sums > CLASS_OFFSET:
            sum_missing[node.class_offsets[sample]] += node.sample_sums[LANE_COUNT * sample + WEIGHT_OFFSET]
    store_vector(sum_missing, 0, sums)
    initialize_scan(workspace)
    _scan_entries(workspace, n_known, candidate)


@inline_function
def _scan_entries(workspace: Workspace, n_known: int, candidate: Candidate) -> None:
    workspace.entries[workspace.n_entries] = -1  # no code, so that a threshold follows the last
    set_item_count(workspace, n_known)
    split_index = find_best_split(workspace, accumulate_samples, workspace.dominated_gain, candidate)
    if split_index:
        candidate.left_code = workspace.entries[split_index - 1] >> 32
