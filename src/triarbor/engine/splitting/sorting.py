"""Stable sorts that allocate only workspace buffers: of samples by code, and of categories by a float."""

from triarbor.engine.compiler.buffers import clear_items, copy_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import RANKED_LANE_COUNT, count_bits, count_smaller, select_branchless
from triarbor.engine.compiler.scatter import load_four, scatter_items
from triarbor.engine.compiler.structs import Int32View
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.splitting.state import Workspace
from triarbor.utils.arrays import Array

SAMPLE_INDEX_MASK = 0xFFFFFFFF  # an entry is code << 32 | sample index

# A key of the enumeration sort is a positive int32: the code, and then the sample's index to break ties.
_KEY_INDEX_BITS = 6
_MAX_ENUMERATED_KEYS = 1 << _KEY_INDEX_BITS
_MAX_KEY_CODE = (1 << (31 - _KEY_INDEX_BITS)) - 1

_MIN_DIGIT_BITS = 6
_MAX_DIGIT_BITS = 11
_RUN_LENGTH = 8  # of the merge sort


@inline_function
def sort_by_code(workspace: Workspace, n_samples: int, min_code: int, max_code: int) -> None:
    """Write `workspace.entries` from the first `n_samples` of `workspace.codes`, which this overwrites."""
    workspace.entries = grow_buffer(workspace.entries, n_samples + 1)
    workspace.entry_buffer = grow_buffer(workspace.entry_buffer, n_samples)
    workspace.n_entries = n_samples
    if n_samples > _MAX_ENUMERATED_KEYS or max_code > _MAX_KEY_CODE:
        _sort_by_radix(workspace, n_samples, min_code, max_code)
        return
    # An entry's sorted index is the number of smaller keys. Counting them takes no branch.
    keys = workspace.codes
    unsorted_entries = workspace.entry_buffer
    for index in range(n_samples):
        code = keys[index]
        unsorted_entries[index] = (code << 32) | index
        keys[index] = (code << _KEY_INDEX_BITS) | index
    for start in range(0, n_samples, RANKED_LANE_COUNT):
        count_smaller(keys, n_samples, start, workspace.destinations)
    scatter_items(unsorted_entries, workspace.destinations, n_samples, workspace.entries)


@inline_function
def _take_position(cursors: Array, digit: int) -> int:
    position = cursors[digit]
    cursors[digit] = position + 1
    return position


@subroutine
def _assign_positions(cursors: Int32View, digits: Int32View, count: int, positions: Int32View) -> None:
    """Give each of `digits` the next position of its bucket."""
    for index in range(0, count & -4, 4):  # see `compiler/scatter.py`
        first, second, third, fourth = load_four(digits, index)
        positions[index] = _take_position(cursors, first)
        positions[index + 1] = _take_position(cursors, second)
        positions[index + 2] = _take_position(cursors, third)
        positions[index + 3] = _take_position(cursors, fourth)
    for index in range(count & -4, count):
        positions[index] = _take_position(cursors, digits[index])


@subroutine
def _sort_by_radix(workspace: Workspace, n_samples: int, min_code: int, max_code: int) -> None:
    """Sort by the least significant digit first, in as few passes as the range of the codes allows."""
    code_bits = max(count_bits(max_code - min_code), 1)
    max_digit_bits = min(max(count_bits(n_samples), _MIN_DIGIT_BITS), _MAX_DIGIT_BITS)
    n_passes = 1
    while n_passes * max_digit_bits < code_bits:
        n_passes += 1
    digit_bits = (code_bits + n_passes - 1) // n_passes
    digit_mask = (1 << digit_bits) - 1
    workspace.bucket_offsets = grow_buffer(workspace.bucket_offsets, digit_mask + 1)
    offsets = workspace.bucket_offsets

    # The passes alternate between the two buffers, and the last must write to `workspace.entries`.
    source = workspace.entry_buffer if n_passes & 1 else workspace.entries
    target = workspace.entries if n_passes & 1 else workspace.entry_buffer
    codes = workspace.codes
    for index in range(n_samples):
        source[index] = (codes[index] << 32) | index
    digits = codes
    min_entry = min_code << 32
    for pass_index in range(n_passes):
        shift = 32 + pass_index * digit_bits
        for index in range(n_samples):
            digits[index] = ((source[index] - min_entry) >> shift) & digit_mask
        clear_items(offsets, digit_mask + 1)
        _assign_positions(offsets, digits, n_samples, workspace.destinations)  # only for the counts
        start = 0
        for digit in range(digit_mask + 1):
            count = offsets[digit]
            offsets[digit] = start
            start += count
        _assign_positions(offsets, digits, n_samples, workspace.destinations)
        scatter_items(source, workspace.destinations, n_samples, target)
        source, target = target, source


@subroutine
def sort_by_key(workspace: Workspace, n_keys: int) -> None:
    """Write to `workspace.order` the indices that sort the first `n_keys` of `workspace.sort_keys`."""
    workspace.order = grow_buffer(workspace.order, 2 * n_keys)
    keys = workspace.sort_keys
    order = workspace.order
    for start in range(0, n_keys, _RUN_LENGTH):  # short runs are sorted by counting
        stop = min(start + _RUN_LENGTH, n_keys)
        for index in range(start, stop):
            destination = start
            for other in range(start, stop):
                destination += (keys[other] < keys[index]) | ((keys[other] == keys[index]) & (other < index))
            order[destination] = index

    merged = order[n_keys:]
    run_length = _RUN_LENGTH
    while run_length < n_keys:
        for start in range(0, n_keys, 2 * run_length):
            middle = min(start + run_length, n_keys)
            stop = min(middle + run_length, n_keys)
            left = start
            right = middle
            for destination in range(start, stop):
                takes_right = left == middle or (right < stop and keys[order[right]] < keys[order[left]])
                merged[destination] = order[select_branchless(takes_right, right, left)]
                right += takes_right
                left += 1 - takes_right
        copy_items(merged, 0, order, 0, n_keys)
        run_length *= 2
