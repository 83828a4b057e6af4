"""Compiled vector operations against their Python bodies."""

import numpy as np
import pytest

from triarbor.engine.compiler import vectors
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.structs import Float64View, Struct, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT, load_vector, store_vector

pytestmark = pytest.mark.usefixtures("empty_cache")

OPERATIONS = {
    "arithmetic": lambda x, y: (x + y) * (x - y) / -y,
    "numbers": lambda x, y: (1 - x) * 2.5 + 3 / y + x * True,
    "and": lambda x, y: vectors.select_lanes((x < y) & (x >= 0), x, -np.inf),
    "or": lambda x, y: vectors.select_lanes((x > y) | (y <= 0), 1.0, y),
    "maximum": lambda x, y: vectors.maximum(x, y),
    "minimum": lambda x, y: vectors.minimum(x, y),
    "roots": lambda x, y: vectors.sqrt(vectors.absolute(x)),
    "swap": lambda x, y: vectors.swap_pairs(x),
    "lanes": lambda x, y: vectors.make_vector(vectors.get_lane(x, 3), vectors.get_lane(y, 0), 1, 2.5),
    "sum": lambda x, y: vectors.broadcast(vectors.sum_lanes(x)),
    "max_lane": lambda x, y: vectors.broadcast(vectors.get_max_lane(vectors.maximum(x, -9.0))),
}


@define_struct
class Operands(Struct):
    x: Float64View
    y: Float64View
    result: Float64View


def run_compiled(operation, x, y):
    """Apply `operation` to each vector of `x` and `y`. Call it once per test, because each has its own cache."""
    operation = inline_function(operation)

    @subroutine
    def map_vectors(operands: Operands) -> None:
        for index in range(0, len(operands.x), LANE_COUNT):
            store_vector(
                operands.result, index, operation(load_vector(operands.x, index), load_vector(operands.y, index))
            )

    operands = Operands(x=x, y=y, result=np.empty(len(x)))
    map_vectors(operands)
    return operands.result


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_a_compiled_operation_equals_numpy(operation):
    x, y = np.random.default_rng(0).choice([-2, -0.5, 0, 1, 3, np.inf, np.nan], (2, 200, LANE_COUNT))
    with np.errstate(all="ignore"):
        expected = np.concatenate([operation(*operands) for operands in zip(x, y, strict=True)])
    np.testing.assert_array_equal(run_compiled(operation, x.ravel(), y.ravel()), expected)


def test_log2_is_accurate_to_a_few_units_in_the_last_place():
    rng = np.random.default_rng(0)
    powers_of_two = 2.0 ** np.arange(-1022, 1022)
    near_one = 1 + rng.normal(size=10_000) * 10.0 ** rng.uniform(-16, -1, 10_000)
    x = np.concatenate([powers_of_two, 2.0 ** rng.uniform(-1022, 1023, 10_000), rng.uniform(0.5, 2, 10_000), near_one])
    actual = run_compiled(lambda x, _: vectors.log2(x), x, x)
    np.testing.assert_array_equal(actual[: len(powers_of_two)], np.arange(-1022, 1022))
    np.testing.assert_array_max_ulp(actual, np.log2(x), 4)


def test_exp_has_a_relative_error_below_1e_13():
    x = np.concatenate([[0, -700, 700, 1e-300], np.linspace(-700, 700, 20_000), np.linspace(-1, 1, 10_000)])
    actual = run_compiled(lambda x, _: vectors.exp(x), x, x)
    assert actual[0] == 1
    np.testing.assert_allclose(actual, np.exp(x), rtol=1e-13)
