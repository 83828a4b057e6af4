"""Drawing the rows of each tree of an ensemble. A draw depends only on the seed and its index."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.buffers import clear_items
from triarbor.engine.compiler.structs import Int32View, Int64View, Struct, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.preprocessing.random_keys import derive_key, draw_index
from triarbor.utils.arrays import Array

_ROW_SALT = -2  # no branch has this index, so the rows are independent of the features that any node samples


class Stratum(NamedTuple):
    sample_indices: Array
    sample_size: int  # how many of them each draw takes. More than there are implies replacement


@define_struct
class RowDraw(Struct):
    """The counts of one draw. Each thread needs its own."""

    seed: int
    with_replacement: bool
    rows: Int32View  # of all strata, concatenated
    stratum_stops: Int64View
    sample_sizes: Int64View
    counts: Int32View  # (n_rows,): how many times each row was drawn


def make_row_draw(strata: Sequence[Stratum], with_replacement: bool, n_rows: int, seed: int) -> RowDraw:
    return RowDraw(
        seed=seed,
        with_replacement=with_replacement,
        rows=np.concatenate([stratum.sample_indices for stratum in strata], dtype=np.int32, casting="unsafe"),
        stratum_stops=np.cumsum([len(stratum.sample_indices) for stratum in strata]),
        sample_sizes=np.array([stratum.sample_size for stratum in strata], np.int64),
        counts=np.empty(n_rows, np.int32),
    )


@subroutine
def draw_rows(draw: RowDraw, draw_number: int) -> None:
    """Write `draw.counts`."""
    counts = draw.counts
    clear_items(counts, len(counts))
    state = derive_key(derive_key(draw.seed, draw_number), _ROW_SALT)
    start = 0
    for stratum_index in range(len(draw.sample_sizes)):
        rows = draw.rows[start : draw.stratum_stops[stratum_index]]
        start += len(rows)
        sample_size = draw.sample_sizes[stratum_index]
        if sample_size == len(rows) and not draw.with_replacement:
            for index in range(len(rows)):
                counts[rows[index]] = 1
        elif draw.with_replacement or sample_size > len(rows):
            for _ in range(sample_size):
                state, index = draw_index(state, len(rows))
                counts[rows[index]] += 1
        else:  # take each row with the probability of the remaining sample size over the remaining rows
            for index in range(len(rows)):
                state, position = draw_index(state, len(rows) - index)
                counts[rows[index]] = position < sample_size
                sample_size -= position < sample_size
