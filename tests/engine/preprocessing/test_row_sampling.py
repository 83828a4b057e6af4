"""The rows that each tree of an ensemble draws. A statistical test allows five standard errors."""

import numpy as np
import pytest

from triarbor.engine import Stratum, draw_rows, make_row_draw

N_ROWS = 60
N_DRAWS = 4_000
MAX_CORRELATION = 5 / np.sqrt(N_DRAWS)


def collect_counts(strata, with_replacement, seed=0, draw_numbers=range(N_DRAWS)):
    """Return the counts of each draw, in shape (n_draws, N_ROWS)."""
    draw = make_row_draw(strata, with_replacement, N_ROWS, seed)
    counts = []
    for draw_number in draw_numbers:
        draw_rows(draw, draw_number)
        counts.append(draw.counts.copy())
    return np.array(counts)


@pytest.mark.parametrize("with_replacement", [False, True])
def test_each_stratum_supplies_its_sample_size_uniformly(with_replacement):
    rows = np.random.default_rng(0).permutation(N_ROWS)
    strata = [Stratum(rows[:30], 9), Stratum(rows[30:40], 10), Stratum(rows[40:45], 12), Stratum(rows[45:55], 1)]
    counts = collect_counts(strata, with_replacement)
    assert not counts[:, rows[55:]].any()
    for stratum_rows, sample_size in strata:
        stratum_counts = counts[:, stratum_rows]
        assert (stratum_counts.sum(axis=1) == sample_size).all()
        expected_mean = sample_size / len(stratum_rows)
        np.testing.assert_allclose(
            stratum_counts.mean(axis=0), expected_mean, atol=5 * np.sqrt(expected_mean / N_DRAWS)
        )
        assert (stratum_counts.max() > 1) == (sample_size > 1 and (with_replacement or expected_mean > 1))


def test_a_bootstrap_sample_omits_the_expected_fraction():
    counts = collect_counts([Stratum(np.arange(N_ROWS), N_ROWS)], True)
    assert (counts == 0).mean() == pytest.approx((1 - 1 / N_ROWS) ** N_ROWS, abs=0.005)


@pytest.mark.parametrize("with_replacement", [False, True])
def test_draws_are_independent_between_rows_trees_and_seeds(with_replacement):
    strata = [Stratum(np.arange(N_ROWS), 30)]
    counts = collect_counts(strata, with_replacement)
    row_correlations = np.corrcoef(counts.T)[~np.eye(N_ROWS, dtype=bool)]
    np.testing.assert_allclose(row_correlations, -1 / (N_ROWS - 1), atol=MAX_CORRELATION)  # the total is fixed
    next_seed_counts = collect_counts(strata, with_replacement, seed=1)
    for first, second in ((counts[1:], counts[:-1]), (counts, next_seed_counts), (counts[1:], next_seed_counts[:-1])):
        assert np.abs(np.corrcoef(first.T, second.T)[:N_ROWS, N_ROWS:]).max() < MAX_CORRELATION


@pytest.mark.parametrize("seed", [0, 2**32, 2**64 - 1])
@pytest.mark.parametrize("with_replacement", [False, True])
def test_a_draw_depends_only_on_the_seed_and_its_number(with_replacement, seed):
    strata = [Stratum(np.arange(N_ROWS), 30)]
    expected = collect_counts(strata, with_replacement, seed, range(6))[[5, 2]]
    np.testing.assert_array_equal(collect_counts(strata, with_replacement, seed, [5, 2]), expected)
