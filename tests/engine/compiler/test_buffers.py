"""Buffers in compiled code."""

import numpy as np
import pytest

from triarbor.engine.compiler.buffers import CACHE_LINE_BYTES, align_buffer, clear_items, copy_items, grow_buffer
from triarbor.engine.compiler.structs import Float64View, Int32Buffer, Int32View, Struct, UInt8View, define_struct
from triarbor.engine.compiler.subroutines import subroutine

pytestmark = pytest.mark.usefixtures("empty_cache")

BOUNDS_SCRIPT = """
import numpy as np
from triarbor.engine.compiler.buffers import clear_items, copy_items
from triarbor.engine.compiler.intrinsics import add_pair, load_word
from triarbor.engine.compiler.structs import Float64View, Int64View, Struct, UInt8View, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import load_vector

@define_struct
class Buffers(Struct):
    floats: Float64View
    integers: Int64View
    octets: UInt8View

@subroutine
def access_buffer(buffers: Buffers, mode: int, index: int) -> None:
    if mode == 0:
        buffers.floats[0] = buffers.floats[index]
    if mode == 1:
        buffers.floats[index] = 1.0
    if mode == 2:
        buffers.floats[2:6][index] = 1.0
    if mode == 3:
        load_vector(buffers.floats, index)
    if mode == 4:
        add_pair(buffers.integers, index, 1, 1)
    if mode == 5:
        load_word(buffers.octets, index)
    if mode == 6:
        copy_items(buffers.floats, 0, buffers.floats, index, 3)
    if mode == 7:
        clear_items(buffers.floats[index:], 3)

buffers = Buffers(floats=np.zeros(8), integers=np.zeros(8, np.int64), octets=np.zeros(8, np.uint8))
for mode in range(8):
    valid_indices = []
    for index in range(-2, 11):
        try:
            access_buffer(buffers, mode, index)
            valid_indices.append(index)
        except IndexError:
            pass
    print(f"{min(valid_indices)}..{max(valid_indices)}")
"""


@define_struct
class Buffers(Struct):
    integers: Int32View
    octets: UInt8View
    floats: Float64View
    storage: Int32Buffer


@subroutine
def append_squares(buffers: Buffers, count: int) -> int:
    """Grow `storage` one element at a time, and return how often its capacity changed."""
    growth_count = 0
    for index in range(count):
        growth_count += index == len(buffers.storage)
        buffers.storage = grow_buffer(buffers.storage, index + 1)
        buffers.storage[index] = index * index
    return growth_count


@subroutine
def reserve_storage(buffers: Buffers, length: int) -> None:
    buffers.storage = grow_buffer(buffers.storage, length)


@subroutine
def fill_slice(buffers: Buffers, start: int, stop: int) -> int:
    items = buffers.integers[start:stop]
    for index in range(len(items)):
        items[index] = -1
    return len(buffers.integers[start:])


@subroutine
def move_items(buffers: Buffers, source_start: int, destination_start: int, count: int) -> None:
    copy_items(buffers.integers, source_start, buffers.integers, destination_start, count)


def test_an_element_is_read_as_an_int64():
    @subroutine
    def combine_items(buffers: Buffers) -> int:
        return buffers.integers[0] * buffers.integers[0] - buffers.octets[0]

    assert (
        combine_items(Buffers(integers=np.array([-(2**31)], np.int32), octets=np.array([255], np.uint8))) == 2**62 - 255
    )


@pytest.mark.parametrize(("start", "stop"), [(0, 6), (2, 4), (3, 3), (4, 99), (6, 6)])
def test_a_slice_is_a_view_that_ends_with_its_buffer(start, stop):
    actual, expected = np.zeros((2, 8), np.int32)
    expected[:6][start:stop] = -1
    assert fill_slice(Buffers(integers=actual[:6]), start, stop) == 6 - start
    np.testing.assert_array_equal(actual, expected)


def test_a_buffer_grows_geometrically_and_keeps_its_elements():
    buffers = Buffers()
    assert append_squares(buffers, 10_000) < 60
    reserve_storage(buffers, 3)
    np.testing.assert_array_equal(buffers.storage[:10_000], np.arange(10_000) ** 2)


def test_a_failed_allocation_raises_and_keeps_the_buffer():
    buffers = Buffers()
    append_squares(buffers, 3)
    with pytest.raises(MemoryError):
        reserve_storage(buffers, 1 << 60)
    assert buffers.storage[:3].tolist() == [0, 1, 4]


@pytest.mark.parametrize(("source_start", "destination_start", "count"), [(0, 2, 5), (2, 0, 6), (8, 8, 0)])
def test_copied_ranges_may_overlap(source_start, destination_start, count):
    actual = np.arange(8, dtype=np.int32)
    expected = actual.copy()
    expected[destination_start:][:count] = actual[source_start:][:count]
    move_items(Buffers(integers=actual), source_start, destination_start, count)
    np.testing.assert_array_equal(actual, expected)


def test_an_aligned_buffer_starts_at_the_first_cache_line_boundary():
    @subroutine
    def clear_aligned_items(buffers: Buffers) -> int:
        aligned_items = align_buffer(buffers.floats)
        clear_items(aligned_items, 2)
        return len(aligned_items)

    for offset in range(8):
        floats = np.ones(24)[offset:]
        start = -floats.ctypes.data % CACHE_LINE_BYTES // floats.itemsize
        assert clear_aligned_items(Buffers(floats=floats)) == len(floats) - start
        assert np.flatnonzero(floats == 0).tolist() == [start, start + 1]


def test_bounds_checks_cover_every_element_that_is_accessed(tmp_path, run_python):
    (tmp_path / "bounds.py").write_text(BOUNDS_SCRIPT)
    script_path = tmp_path / "script.py"
    script_path.write_text("import bounds")  # the cache cannot pickle a struct class that `__main__` defines
    process = run_python(script_path, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path))
    assert process.stdout.split() == [f"0..{max_index}" for max_index in (7, 7, 3, 4, 6, 4, 5, 5)]
