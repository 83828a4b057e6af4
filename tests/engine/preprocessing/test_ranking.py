"""The codes of an exact search against `np.unique`."""

import numpy as np
import pytest

from triarbor.engine import build_feature_index
from triarbor.engine.preprocessing.thresholds import UNROUNDED
from triarbor.utils.parallel import Executor

MAX_FLOAT = np.finfo(float).max

# (rng, n_rows) -> the values of one feature
VALUE_GENERATORS = {
    "distinct": lambda rng, n_rows: rng.normal(size=n_rows),
    "tied": lambda rng, n_rows: rng.normal(size=n_rows).round(1),
    "constant": lambda _, n_rows: np.full(n_rows, 0.5),
    "all_missing": lambda _, n_rows: np.full(n_rows, np.nan),
    "signed_zeros": lambda rng, n_rows: rng.choice([-0.0, 0.0], n_rows),
    "signed_zeros_among_fractions": lambda rng, n_rows: rng.choice([-0.5, -5e-324, -0.0, 0.0, 5e-324], n_rows),
    "small_integers": lambda rng, n_rows: rng.integers(-5, 5, n_rows),
    "integers_near_the_range_limit": lambda rng, n_rows: np.append(0, rng.integers(-1, 2, n_rows - 1) * n_rows),
    "sparse_integers": lambda rng, n_rows: rng.integers(-(10**9), 10**9, n_rows),
    "integers_around_2_to_the_53": lambda rng, n_rows: 2.0**53 + rng.integers(-9, 9, n_rows),
    "huge_integers": lambda rng, n_rows: -(2.0**62) + 512 * rng.integers(-3, 3, n_rows),
    "extremes": lambda rng, n_rows: rng.choice([-MAX_FLOAT, -1e300, 1e19, 1e300, MAX_FLOAT], n_rows),
    "one_fraction_among_integers": lambda rng, n_rows: np.append(rng.integers(0, 3, n_rows - 1), 1.5),
    "last_bits": lambda rng, n_rows: 1 + rng.permutation(n_rows) * 2.0**-52,
    "negative_last_bits": lambda rng, n_rows: -1 - rng.integers(0, 40, n_rows) * 2.0**-52,
    "some_last_bits": lambda rng, n_rows: 1 + rng.permutation(n_rows) * 300 * 2.0**-52,
}


def build_index(X, n_categories=None, n_threads=1, ranked_source=None):
    n_features = X.shape[1]
    roundings = np.full(n_features, UNROUNDED, np.int8)
    with Executor(n_threads) as executor:
        return build_feature_index(X, n_categories or [None] * n_features, executor, roundings, ranked_source)


def read_codes(index, feature):
    byte_count = 1 << index.feature_infos["code_shift"][feature]
    return index.codes[feature, : index.n_rows * byte_count].view(f"<u{byte_count}")


def assert_ranked(index, feature, values):
    is_missing = np.isnan(values)
    distinct_values = np.unique(values[~is_missing])
    np.testing.assert_array_equal(read_codes(index, feature), distinct_values.searchsorted(values))  # NaN is last
    assert index.feature_infos["n_values"][feature] == len(distinct_values)
    assert index.feature_infos["has_missing"][feature] == is_missing.any()


def make_table(n_rows, missing_fraction):
    rng = np.random.default_rng(n_rows)
    X = np.column_stack([generate_values(rng, n_rows) for generate_values in VALUE_GENERATORS.values()])
    X[rng.random(X.shape) < missing_fraction] = np.nan
    return X


@pytest.mark.parametrize("missing_fraction", [0, 0.3])
@pytest.mark.parametrize("n_rows", [1, 2, 64, 3_000])
@pytest.mark.parametrize("kind", VALUE_GENERATORS)
def test_a_code_is_the_rank_among_the_distinct_values(kind, n_rows, missing_fraction):
    X = make_table(n_rows, missing_fraction)[:, [list(VALUE_GENERATORS).index(kind)]]
    assert_ranked(build_index(X), 0, X[:, 0])


@pytest.mark.parametrize("n_threads", [1, 5])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("arrange", [np.ascontiguousarray, np.asfortranarray, lambda X: X[::2, ::-1]])
def test_features_of_every_kind_are_ranked_together_in_any_layout(arrange, dtype, n_threads):
    X = arrange(make_table(9_000, 0.1).clip(-1e38, 1e38).astype(dtype))
    index = build_index(X, n_threads=n_threads)
    for feature, values in enumerate(X.T):
        assert_ranked(index, feature, values)


@pytest.mark.parametrize("step", [1, 0.3])  # integers are ranked without a sort
@pytest.mark.parametrize(("n_values", "expected_byte_count"), [(255, 1), (256, 2), (65_535, 2), (65_536, 4)])
def test_codes_are_wide_enough_for_the_missing_code(n_values, expected_byte_count, step):
    values = np.random.default_rng(0).permutation(np.append(np.arange(n_values) * step, np.nan))
    index = build_index(np.column_stack([values, -values]))
    assert read_codes(index, 0).itemsize == expected_byte_count
    assert_ranked(index, 0, values)
    assert_ranked(index, 1, -values)


@pytest.mark.parametrize("category_count", [3, 256, 70_000])
def test_a_category_keeps_its_code(category_count):
    values = np.array([category_count - 1, np.nan, 1, 1])
    index = build_index(np.column_stack([values, values]), [category_count, None])
    assert read_codes(index, 0).tolist() == [category_count - 1, category_count, 1, 1]
    assert_ranked(index, 1, values)


@pytest.mark.parametrize("source_category_count", [3, 70_000])  # the second changes the stride of the codes
def test_ranked_source_supplies_only_features_that_are_numeric_in_both(source_category_count):
    X = np.array([[0.3, 2, 0], [np.nan, 0, 2], [0.1, 2, 2]])
    source = build_index(X, [None, source_category_count, None])
    index = build_index(X, [None, None, 3], ranked_source=source)
    assert_ranked(index, 0, X[:, 0])
    assert_ranked(index, 1, X[:, 1])
    assert read_codes(index, 2).tolist() == [0, 2, 2]


def test_ranked_source_is_copied_instead_of_sorting_again():
    X = np.array([[0.3], [0.2], [0.1]])
    assert read_codes(build_index(-X, ranked_source=build_index(X)), 0).tolist() == [2, 1, 0]
