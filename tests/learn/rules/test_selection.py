"""The search for the subset of a class's rules with the minimum description length."""

from itertools import combinations

import numpy as np

from triarbor.engine import RuleSubset
from triarbor.learn.rules import selection
from triarbor.learn.rules.selection import choose_rules
from triarbor.utils.parallel import Executor

ROWS_PER_RULE = 30


def compute_subset_cost(subset, rule_indices):
    subset.clear_selection()
    subset.flip_rules(np.array(rule_indices, np.int64))
    cost, _ = subset.compute_costs()
    return cost


def test_hill_climbing_finds_the_best_subset(spy_on):
    hill_climbing_spy = spy_on(selection, "_search_by_hill_climbing")
    rng = np.random.default_rng(0)
    rule_count = 12
    is_target_class = np.arange(300) < 120
    weights = rng.integers(1, 3, 300).astype(float)
    rule_bits = rng.uniform(5, 20, rule_count)
    covered_rows = [np.arange(start, start + ROWS_PER_RULE) for start in rng.integers(0, 130, rule_count)]

    actual = choose_rules(covered_rows, rule_bits, is_target_class, weights, rng, Executor())
    assert hill_climbing_spy.called

    subset = RuleSubset(covered_rows, rule_bits, is_target_class, weights)
    all_subsets = [indices for size in range(rule_count + 1) for indices in combinations(range(rule_count), size)]
    expected = min(all_subsets, key=lambda rule_indices: compute_subset_cost(subset, rule_indices))
    assert tuple(actual) == expected


def test_batched_hill_climbing_ends_at_a_local_minimum(monkeypatch):
    find_best_flips = selection._find_best_flips
    batch_sizes = []

    def record_batch_size(*arguments):
        rule_indices = find_best_flips(*arguments)
        batch_sizes.append(len(rule_indices))
        return rule_indices

    monkeypatch.setattr(selection, "_find_best_flips", record_batch_size)
    monkeypatch.setattr(selection, "_MAX_RULES_FOR_STEEPEST_DESCENT", 20)
    rng = np.random.default_rng(0)
    rule_count = 100
    is_target_class = np.arange(2000) < 900
    weights = rng.uniform(1, 9, 2000)
    rule_bits = rng.uniform(5, 20, rule_count)
    covered_rows = [np.arange(start, start + ROWS_PER_RULE) for start in rng.integers(0, 1100, rule_count)]

    selected_indices = choose_rules(covered_rows, rule_bits, is_target_class, weights, rng, Executor())
    assert max(batch_sizes) > 1

    subset = RuleSubset(covered_rows, rule_bits, is_target_class, weights)
    empty_cost, _ = subset.compute_costs()
    subset.flip_rules(np.array(selected_indices))
    cost, flip_costs = subset.compute_costs()
    assert cost < empty_cost
    assert cost <= flip_costs.min()
