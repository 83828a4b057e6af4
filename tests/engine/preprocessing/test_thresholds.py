"""The position of a threshold between two values."""

import numpy as np
import pytest

from triarbor.engine import compute_thresholds


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_threshold_separates_its_values_at_every_magnitude(dtype):
    rng = np.random.default_rng(0)
    limits = np.finfo(dtype)
    powers_of_ten = 10.0 ** np.arange(-30, 30)
    magnitudes = np.concatenate(
        [
            2.0 ** rng.uniform(limits.minexp, limits.maxexp - 1, 2_000),
            10.0 ** rng.uniform(-11, 15, 2_000),
            powers_of_ten,
            [0, limits.smallest_subnormal, limits.max],
        ]
    ).astype(dtype)
    magnitudes = np.concatenate([magnitudes, np.nextafter(magnitudes, dtype(0))])
    values = np.unique(np.concatenate([-magnitudes, magnitudes]))
    for offset in (1, 2, 100, len(values) // 2):
        lower, upper = values[:-offset], values[offset:]
        thresholds = compute_thresholds(lower, upper)
        assert ((lower <= thresholds) & (thresholds < upper)).all()
        errors = np.abs(thresholds - (lower.astype(float) / 2 + upper.astype(float) / 2))
        magnitude = np.maximum(np.abs(lower), np.abs(upper)).astype(float)
        assert (errors <= 4 * limits.eps * magnitude + limits.smallest_subnormal).all()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("exponent", range(-8, 3))
def test_the_decimal_midway_between_two_decimals_goes_left(exponent, dtype):
    def parse_decimals(mantissas):
        return np.array([float(f"{mantissa}e{exponent}") for mantissa in mantissas]).astype(dtype)

    mantissas = np.arange(-1_100, 1_100)
    thresholds = compute_thresholds(parse_decimals(mantissas - 1), parse_decimals(mantissas + 1))
    assert (parse_decimals(mantissas) <= thresholds).all()


def test_a_threshold_between_values_of_opposite_sign_is_a_short_decimal():
    thresholds = compute_thresholds(np.array([-0.1, -0.3, -1.1]), np.array([0.3, 0.3, 1.3]))
    assert list(map(str, thresholds.tolist())) == ["0.1", "0.0", "0.1"]
