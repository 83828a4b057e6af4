"""Loops whose store addresses depend on the data.

On many cloud machines a load waits until the addresses of all earlier stores are known (the mitigation of speculative
store bypass). A loop that loads an index and stores at it then runs several times slower, one latency at a time. So the
hot loops of that kind compute their indices in a separate pass, or load four indices before they store at any.
"""

from typing import Any

from triarbor.engine.compiler.buffers import copy_items
from triarbor.engine.compiler.inlining import inline_function
from triarbor.utils.arrays import Array


@inline_function
def load_four(buffer: Array, index: int) -> tuple[Any, Any, Any, Any]:
    return buffer[index], buffer[index + 1], buffer[index + 2], buffer[index + 3]


@inline_function
def scatter_items(values: Array, indices: Array, count: int, output: Array) -> None:
    """Set `output[indices[i]] = values[i]` for each i below `count`."""
    for index in range(0, count & -4, 4):
        first, second, third, fourth = load_four(indices, index)
        output[first] = values[index]
        output[second] = values[index + 1]
        output[third] = values[index + 2]
        output[fourth] = values[index + 3]
    for index in range(count & -4, count):
        output[indices[index]] = values[index]


@inline_function
def add_at_indices(
    amounts: Array, amount_stride: int, indices: Array, count: int, output: Array, copy_stride: int
) -> None:
    """Add `amounts[i * amount_stride]` to `output[indices[i]]` for each i below `count`.

    An addition waits for the previous one to the same element. So they can take turns among four copies of the output,
    which are `copy_stride` elements apart.
    """
    for index in range(0, count & -4, 4):
        first, second, third, fourth = load_four(indices, index)
        output[first] += amounts[index * amount_stride]
        output[second + copy_stride] += amounts[(index + 1) * amount_stride]
        output[third + 2 * copy_stride] += amounts[(index + 2) * amount_stride]
        output[fourth + 3 * copy_stride] += amounts[(index + 3) * amount_stride]
    for index in range(count & -4, count):
        output[indices[index]] += amounts[index * amount_stride]


@inline_function
def _write_to_both_sides(values: Array, right_values: Array, index: int, n_right: int) -> None:
    value = values[index]
    values[index - n_right] = value
    right_values[n_right] = value


@inline_function
def partition_items(values: Array, goes_right: Array, count: int, right_values: Array) -> int:
    """Stably move the `values` whose element of `goes_right` is 1 behind the others, and return their number.

    Branchless: each value is written to both sides, and only one side advances. `right_values` is a buffer.
    """
    n_right = 0
    for index in range(0, count & -4, 4):
        first, second, third, fourth = load_four(goes_right, index)
        _write_to_both_sides(values, right_values, index, n_right)
        _write_to_both_sides(values, right_values, index + 1, n_right + first)
        _write_to_both_sides(values, right_values, index + 2, n_right + first + second)
        _write_to_both_sides(values, right_values, index + 3, n_right + first + second + third)
        n_right += first + second + third + fourth
    for index in range(count & -4, count):
        _write_to_both_sides(values, right_values, index, n_right)
        n_right += goes_right[index]
    copy_items(right_values, 0, values, count - n_right, n_right)
    return n_right


@inline_function
def list_flagged_indices(flags: Array, count: int, output: Array) -> int:
    """Write each i below `count` whose element of `flags` is 1 to `output`, and return their number.

    `output` needs `count` elements, and may be `flags` itself.
    """
    n_listed = 0
    for index in range(0, count & -4, 4):
        first, second, third, fourth = load_four(flags, index)
        output[n_listed] = index
        output[n_listed + first] = index + 1
        output[n_listed + first + second] = index + 2
        output[n_listed + first + second + third] = index + 3
        n_listed += first + second + third + fourth
    for index in range(count & -4, count):
        flag = flags[index]
        output[n_listed] = index
        n_listed += flag
    return n_listed
