"""Random sampling from keys, whose result must not depend on how the work is divided."""

import numpy as np

from triarbor.engine.preprocessing.random_keys import mix_keys, permute_within_strata


def make_keys(count):
    return mix_keys(np.zeros(count, np.uint64), np.arange(count))


def test_ranks_permute_each_stratum_and_can_be_computed_for_part_of_a_table():
    strata = np.random.default_rng(0).integers(0, 3, 100)
    stratum_sizes = np.bincount(strata)
    keys = make_keys(3)
    ranks = permute_within_strata(strata, np.zeros(3, np.int64), stratum_sizes, keys)
    for stratum, size in enumerate(stratum_sizes):
        assert sorted(ranks[strata == stratum]) == list(range(size))

    preceding_counts = np.bincount(strata[:40])
    np.testing.assert_array_equal(permute_within_strata(strata[40:], preceding_counts, stratum_sizes, keys), ranks[40:])
