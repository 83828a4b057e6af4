"""The simplification of a path's clauses against brute force."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pytest

from triarbor.engine.pruning.pessimistic import compute_added_errors
from triarbor.engine.pruning.rule_simplification import PathSimplifier

CONFIDENCE = 0.25
ROW_COUNT = 300


class ErrorRates(NamedTuple):
    pessimistic: float
    observed: float


def compute_error_rates(is_covered, is_error, weights):
    weight = weights[is_covered].sum()
    if not weight:
        return ErrorRates(pessimistic=1.0, observed=1.0)
    errors = weights[is_covered & is_error].sum()
    added_errors = compute_added_errors(weight, errors, CONFIDENCE, NormalDist().inv_cdf(1 - CONFIDENCE))
    return ErrorRates(pessimistic=(errors + added_errors) / weight, observed=errors / weight)


def simplify_by_brute_force(is_satisfied, is_error, weights):
    """Return the indices of the clauses that remain, and their pessimistic error rate.

    `is_satisfied` has shape (n_clauses, n_rows). Clauses are dropped until every removal would raise both error rates.
    """
    clause_indices = list(range(len(is_satisfied)))
    while True:
        current_rates = compute_error_rates(is_satisfied[clause_indices].all(axis=0), is_error, weights)
        rates_by_dropped_index = {}
        for dropped_index in reversed(clause_indices):  # a tie drops the last clause
            other_indices = [index for index in clause_indices if index != dropped_index]
            is_covered = is_satisfied[other_indices].all(axis=0)
            rates_by_dropped_index[dropped_index] = compute_error_rates(is_covered, is_error, weights)
        can_drop_clause = any(
            rates.pessimistic <= current_rates.pessimistic or rates.observed <= current_rates.observed
            for rates in rates_by_dropped_index.values()
        )
        if not can_drop_clause:
            return clause_indices, current_rates.pessimistic
        clause_indices.remove(min(rates_by_dropped_index, key=lambda index: rates_by_dropped_index[index].pessimistic))


@pytest.mark.parametrize("clause_count", [1, 4, 9])
def test_path_simplification_equals_brute_force(clause_count):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        is_satisfied = rng.random((clause_count, ROW_COUNT)) < 0.7
        is_mislabeled = rng.random(ROW_COUNT) < 0.1
        y = np.where(is_satisfied[::2].all(axis=0) ^ is_mislabeled, 1, 0)
        weights = rng.integers(1, 4, ROW_COUNT).astype(float)
        simplifier = PathSimplifier(y, weights, clause_count, CONFIDENCE)
        for clause_mask in is_satisfied:
            simplifier.push_clause(~clause_mask)  # the sibling branch, which a traversal of the tree also visits
            simplifier.pop_clause()
            simplifier.push_clause(clause_mask)
        actual = simplifier.simplify_path(1)
        expected_indices, expected_rate = simplify_by_brute_force(is_satisfied, y != 1, weights)
        assert actual.clause_indices == expected_indices
        assert actual.error_rate == pytest.approx(expected_rate)
        assert actual.covered_rows.tolist() == np.flatnonzero(is_satisfied[expected_indices].all(axis=0)).tolist()
