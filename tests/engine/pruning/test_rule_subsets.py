"""The incremental description length of a subset of rules."""

import numpy as np
import pytest

from triarbor.engine.pruning.rule_subsets import RuleSubset


def test_the_predicted_cost_of_a_flip_equals_the_cost_after_it():
    rng = np.random.default_rng(0)
    rule_count = 12
    is_target_class = np.arange(300) < 120
    weights = rng.integers(1, 3, 300).astype(float)
    rule_bits = rng.uniform(5, 20, rule_count)
    covered_rows = [np.arange(start, start + 30) for start in rng.integers(0, 130, rule_count)]
    subset = RuleSubset(covered_rows, rule_bits, is_target_class, weights)
    for step in range(1, 1 << rule_count):
        rule_index = (step & -step).bit_length() - 1  # the lowest set bit: Gray code order visits every subset
        _, flip_costs = subset.compute_costs()
        expected_cost = flip_costs[rule_index]
        subset.flip_rules(np.array([rule_index]))
        actual_cost, _ = subset.compute_costs()
        assert actual_cost == pytest.approx(expected_cost)
