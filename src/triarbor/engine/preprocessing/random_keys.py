"""Random sampling that depends only on the seed and a node's path, so that neither threads nor pruning change it.

A key is a 64-bit seed. A node's key is derived from its parent's with `derive_key`.
"""

from typing import Any

import numpy as np

from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.jit import kernel
from triarbor.utils.arrays import Array, Int64Array, UInt64Array

_SPLITMIX_INCREMENT = 0x9E3779B97F4A7C15
_SPLITMIX_FIRST_MULTIPLIER = 0xBF58476D1CE4E5B9
_SPLITMIX_SECOND_MULTIPLIER = 0x94D049BB133111EB

# Knuth's 64-bit linear congruential generator.
_LCG_MULTIPLIER = 6364136223846793005
_LCG_INCREMENT = 1442695040888963407

# The round function of the Feistel network, whose constants fit in an int64.
_FEISTEL_ROUNDS = 4
_FEISTEL_ROUND_INCREMENT = 0x632BE59BD9B4E019
_FEISTEL_FIRST_MULTIPLIER = 0x1E3779B97F4A7C15
_FEISTEL_SECOND_MULTIPLIER = 0x3F58476D1CE4E5B9


@inline_function
def _mix_bits(keys: Any, salts: Any) -> Any:
    """Apply the finalizer of SplitMix64 to uint64 numbers or arrays."""
    mixed = keys + (salts + np.uint64(1)) * np.uint64(_SPLITMIX_INCREMENT)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(_SPLITMIX_FIRST_MULTIPLIER)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(_SPLITMIX_SECOND_MULTIPLIER)
    return mixed ^ (mixed >> np.uint64(31))


def mix_keys(keys: UInt64Array, salts: Array) -> UInt64Array:
    """Derive a new key from each pair of `keys` and integer `salts`."""
    return _mix_bits(keys, salts.astype(np.uint64))


@inline_function
def derive_key(key: int, salt: int) -> int:
    """Like `mix_keys`, for one key in compiled code, where keys are int64."""
    return np.int64(_mix_bits(np.uint64(key), np.uint64(salt)))  # type: ignore[return-value]


@inline_function
def draw_index(state: int, count: int) -> tuple[int, int]:
    """Advance the generator's `state`, and return it with a random index below `count`, which is below 2 ** 31."""
    next_state = np.uint64(state) * np.uint64(_LCG_MULTIPLIER) + np.uint64(_LCG_INCREMENT)
    top_bits = np.int64(next_state >> np.uint64(33))
    return np.int64(next_state), (top_bits * count) >> 31  # type: ignore[return-value]


def permute_within_strata(
    strata: Array, preceding_counts: Array, stratum_sizes: Array, keys: UInt64Array
) -> Int64Array:
    """Return each row's rank in a random permutation of its stratum.

    `strata` has shape (n_rows,), and the other arrays (n_strata,). The rows may be a part of a table:
    `preceding_counts` counts each stratum's rows before that part, and `stratum_sizes` those in the whole table.
    """
    ranks = np.empty(len(strata), np.int64)
    _permute_ranks(strata, preceding_counts.copy(), stratum_sizes, keys, ranks)
    return ranks


@kernel
def _permute_ranks(
    strata: Array, row_counts: Array, stratum_sizes: Array, keys: UInt64Array, ranks: Int64Array
) -> None:
    """Write `ranks`, of shape (n_rows,), and add the rows to `row_counts`, of shape (n_strata,).

    A Feistel network permutes a range whose size is a power of four. It is applied again to a result that is not below
    the size of the stratum (cycle walking).
    """
    for row in range(len(strata)):
        stratum = strata[row]
        stratum_size = stratum_sizes[stratum]
        key = np.int64(keys[stratum])
        rank = row_counts[stratum]
        row_counts[stratum] += 1
        half_bits = 1
        while 1 << (2 * half_bits) < stratum_size:
            half_bits += 1
        half_mask = (1 << half_bits) - 1
        while True:
            for round_index in range(_FEISTEL_ROUNDS):
                low_half = rank & half_mask
                hashed = ((low_half + round_index * _FEISTEL_ROUND_INCREMENT) ^ key) * _FEISTEL_FIRST_MULTIPLIER
                hashed = ((hashed ^ (hashed >> 29)) * _FEISTEL_SECOND_MULTIPLIER) >> 32
                rank = (low_half << half_bits) | ((rank >> half_bits) ^ (hashed & half_mask))
            if rank < stratum_size:
                break
        ranks[row] = rank
