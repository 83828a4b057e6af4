"""Summing a node's samples into histogram bins, and searching the bins of one feature."""

from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.buffers import clear_items
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.scatter import list_flagged_indices, load_four
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT, load_vector, store_vector
from triarbor.engine.preprocessing.feature_index import get_feature_codes, read_code
from triarbor.engine.records import CLASS_OFFSET, COUNT_OFFSET, UNDECIDED, WEIGHT_OFFSET, Candidate
from triarbor.engine.splitting.sample_sums import get_block_size, load_block_sums
from triarbor.engine.splitting.scan import accumulate_bins, find_best_split, initialize_scan
from triarbor.engine.splitting.state import Workspace, reserve_bins, set_item_count
from triarbor.utils.arrays import Array

# An addition waits for the previous one to the same bin. So a large node's samples take turns among several copies.
_N_COPIES = 4
_MIN_SAMPLES_PER_COPIED_VECTOR = 8

GATHERED_CODES = -1  # as the feature of `build_histogram`: read `workspace.codes`


@inline_function
def _add_sample(
    bins: Array, offset: int, sample_sums: Array, sample: int, class_offset: int, has_classes: bool
) -> None:
    store_vector(bins, offset, load_vector(bins, offset) + load_vector(sample_sums, LANE_COUNT * sample))
    if has_classes:
        bins[offset + class_offset] += sample_sums[LANE_COUNT * sample + WEIGHT_OFFSET]


class _BinLayout(NamedTuple):
    """A sample's bin is `(code - min_code) >> shift`, in one of the copies that are `copy_stride` elements apart."""

    feature: int
    min_code: int
    shift: int
    copy_stride: int


@inline_function
def _add_samples(
    workspace: Workspace,
    layout: _BinLayout,
    start: int,
    n_samples: int,
    sample_sums: Array,
    is_gathered: bool,
    has_classes: bool,
) -> None:
    """Add a block of samples to their bins. The flags must be constants, so that each call compiles to its own loop."""
    node = workspace.node
    feature, min_code, shift, copy_stride = layout
    n_sums = node.n_sums if has_classes else CLASS_OFFSET
    bins = workspace.bins
    class_offsets = node.class_offsets[start * has_classes :]
    source = workspace.codes[start:] if is_gathered else node.rows[start:]
    feature = max(feature, 0)
    code_shift = node.features.feature_infos[feature].code_shift
    code_mask = node.features.feature_infos[feature].code_mask
    feature_codes = get_feature_codes(node.features, feature)
    for index in range(0, n_samples & -4, 4):  # see `compiler/scatter.py`
        first, second, third, fourth = load_four(source, index)
        if is_gathered:
            first, second, third, fourth = first - min_code, second - min_code, third - min_code, fourth - min_code
        else:
            first = read_code(feature_codes, first, code_shift, code_mask)
            second = read_code(feature_codes, second, code_shift, code_mask)
            third = read_code(feature_codes, third, code_shift, code_mask)
            fourth = read_code(feature_codes, fourth, code_shift, code_mask)
        offsets = load_four(class_offsets, index) if has_classes else (0, 0, 0, 0)
        _add_sample(bins, (first >> shift) * n_sums, sample_sums, index, offsets[0], has_classes)
        _add_sample(bins, (second >> shift) * n_sums + copy_stride, sample_sums, index + 1, offsets[1], has_classes)
        _add_sample(bins, (third >> shift) * n_sums + 2 * copy_stride, sample_sums, index + 2, offsets[2], has_classes)
        _add_sample(bins, (fourth >> shift) * n_sums + 3 * copy_stride, sample_sums, index + 3, offsets[3], has_classes)
    for index in range(n_samples & -4, n_samples):
        code = (
            source[index] - min_code if is_gathered else read_code(feature_codes, source[index], code_shift, code_mask)
        )
        class_offset = class_offsets[index] if has_classes else 0
        _add_sample(bins, (code >> shift) * n_sums, sample_sums, index, class_offset, has_classes)


@subroutine
def build_histogram(workspace: Workspace, feature: int, min_code: int, shift: int, n_bins: int) -> None:
    """Sum the samples into `n_bins` bins, by `(code - min_code) >> shift`, and make the non-empty bins the items.

    `min_code` must be 0 unless `feature` is `GATHERED_CODES`. An item's `bin_codes` is the lowest code of its bin.
    """
    node = workspace.node
    n_sums = node.n_sums
    size = n_bins * n_sums
    n_copies = _N_COPIES if node.n_samples * LANE_COUNT >= size * _MIN_SAMPLES_PER_COPIED_VECTOR + 256 else 1
    reserve_bins(workspace, n_bins * n_copies)
    bins = workspace.bins
    clear_items(bins, size * n_copies)
    layout = _BinLayout(feature, min_code, shift, size * (n_copies > 1))
    start = 0
    while start < node.n_samples:
        count = min(get_block_size(node), node.n_samples - start)
        sample_sums = load_block_sums(workspace, start, count)
        if feature == GATHERED_CODES and n_sums > CLASS_OFFSET:
            _add_samples(workspace, layout, start, count, sample_sums, True, True)
        elif feature == GATHERED_CODES:
            _add_samples(workspace, layout, start, count, sample_sums, True, False)
        elif n_sums > CLASS_OFFSET:
            _add_samples(workspace, layout, start, count, sample_sums, False, True)
        else:
            _add_samples(workspace, layout, start, count, sample_sums, False, False)
        start += count
    for copy_index in range(1, n_copies):
        for offset in range(0, size, LANE_COUNT):
            store_vector(bins, offset, load_vector(bins, offset) + load_vector(bins, copy_index * size + offset))

    bin_offsets = workspace.bin_offsets
    bin_codes = workspace.bin_codes
    for bin_index in range(n_bins):
        bin_offsets[bin_index] = bins[bin_index * n_sums + COUNT_OFFSET] > 0
    n_items = list_flagged_indices(bin_offsets, n_bins, bin_offsets)
    for index in range(n_items):
        bin_codes[index] = min_code + (bin_offsets[index] << shift)
        bin_offsets[index] *= n_sums
    set_item_count(workspace, n_items)


@inline_function
def initialize_bin_scan(workspace: Workspace, last_bin_is_missing: bool) -> None:
    """Call `initialize_scan`, after moving the last item to `sum_missing` if it holds the missing values."""
    last_bin = workspace.bins[workspace.bin_offsets[workspace.n_items - 1] :]
    for offset in range(0, workspace.node.n_sums, LANE_COUNT):
        store_vector(workspace.sum_missing, offset, load_vector(last_bin, offset) * last_bin_is_missing)
    workspace.n_items -= last_bin_is_missing
    initialize_scan(workspace)


@subroutine
def search_bins(workspace: Workspace, candidate: Candidate) -> None:
    """Write the best split between the items to `candidate`. Each is a bin of a single code."""
    node = workspace.node
    feature_info = node.features.feature_infos[candidate.feature]
    if workspace.n_items < 2:
        candidate.is_constant = True
        return
    has_missing = workspace.bin_codes[workspace.n_items - 1] >= feature_info.n_values
    if not feature_info.is_categorical:
        initialize_bin_scan(workspace, has_missing)
        split_index = find_best_split(workspace, accumulate_bins, workspace.dominated_gain, candidate)
        if split_index:
            candidate.left_code = workspace.bin_codes[split_index - 1]
        return

    # If their direction is learned, the missing values are one more category.
    initialize_bin_scan(workspace, has_missing and not node.learn_missing_direction)
    n_categories = workspace.n_items
    if n_categories < 2:
        return
    candidate.first_category = feature_info.first_category
    node.split_categories(workspace, candidate)
    if candidate.gain == -np.inf:
        return
    categories = node.categories[feature_info.first_category :]
    for index in range(n_categories):
        categories[index].code = workspace.bin_codes[index]
    candidate.n_categories = n_categories
    candidate.default_branch = UNDECIDED
    if has_missing and node.learn_missing_direction:
        candidate.n_categories -= 1
        candidate.default_branch = categories[n_categories - 1].branch
