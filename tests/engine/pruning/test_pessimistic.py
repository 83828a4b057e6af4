"""C4.5's pessimistic error estimate."""

import numpy as np
import pytest

from triarbor.engine.pruning.pessimistic import compute_added_errors


def test_the_estimate_for_a_pure_leaf_of_large_weight_is_its_limit():
    """As the weight grows, `weight * (1 - confidence ** (1 / weight))` tends to `log(1 / confidence)`."""
    assert compute_added_errors(weight=1e20, errors=0.0, confidence=0.25, z=0.6745) == pytest.approx(np.log(4))
