"""The description length of a subset of one class's rules, updated as rules enter and leave the subset.

A flip adds a rule that is not in the subset, or removes one that is. Arrays with a last axis of 2 hold a weight for the
rules' class and one for all other classes.
"""

import math
from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.inlining import by_value_struct, inline_function
from triarbor.engine.compiler.jit import kernel
from triarbor.utils.arrays import Array, BoolArray, Float64Array, Int32Array, Int64Array, UInt8Array

_THEORY_WEIGHT = 0.5  # rules tend to be redundant, so the bits that encode them count half
_MIN_WEIGHT = 1e-9  # avoids a division by zero
_MIN_ERROR_RATE = 1e-12  # keeps the logarithms finite

# The elements of `_State.selected_sums`.
_BITS = 0
_RULE_COUNT = 1


@by_value_struct
class _Coverage(NamedTuple):
    """Which rules cover which rows, in compressed sparse row form in both directions."""

    rule_offsets: Int64Array  # (n_rules + 1,), into `rows`
    rows: Int32Array  # the rows that each rule covers
    row_offsets: Int64Array  # (n_rows + 1,), into `rules`
    rules: Int32Array  # the rules that cover each row
    rule_bits: Float64Array  # (n_rules,): the description length of each rule
    log_factorials: Float64Array  # (n_rules + 1,), in bits
    weights: Float64Array  # (n_rows,)
    is_other_class: UInt8Array  # (n_rows,), 0 or 1
    class_weight: float  # of the rows of the rules' class
    total_weight: float


@by_value_struct
class _State(NamedTuple):
    """The selected rules, and the sums from which the cost of any flip follows in constant time."""

    is_selected: BoolArray  # (n_rules,)
    cover_counts: Int32Array  # (n_rows,): the number of selected rules that cover the row
    weight_by_cover_count: Float64Array  # (2, n_rules, 2): of each rule's rows that 0 or 1 selected rules cover
    covered_weights: Float64Array  # (2,): of the rows that any selected rule covers
    selected_sums: Float64Array  # (2,): the bits and the number of the selected rules


class RuleSubset:
    """A subset of one class's rules, initially empty.

    `covered_rows` has the row indices of each rule, and `rule_bits` its description length. `is_target_class` and
    `weights` have shape (n_rows,).
    """

    def __init__(self, covered_rows: list[Array], rule_bits: Array, is_target_class: Array, weights: Array) -> None:
        rule_count = len(covered_rows)
        rows = np.concatenate(covered_rows, dtype=np.int32)
        row_counts = np.array([len(rule_rows) for rule_rows in covered_rows])
        rules = np.arange(rule_count, dtype=np.int32).repeat(row_counts)
        self._coverage = _Coverage(
            rule_offsets=np.append(0, row_counts.cumsum()),
            rows=rows,
            row_offsets=np.append(0, np.bincount(rows, minlength=len(weights)).cumsum()),
            rules=rules[rows.argsort(kind="stable")],
            rule_bits=rule_bits,
            log_factorials=np.append(0, np.log2(np.arange(1, rule_count + 1)).cumsum()),
            weights=weights.astype(float),
            is_other_class=(~is_target_class).astype(np.uint8),
            class_weight=float(weights[is_target_class].sum()),
            total_weight=float(weights.sum()),
        )
        self._rule_weights = np.array(
            [np.bincount(self._coverage.is_other_class[rule_rows], weights[rule_rows], 2) for rule_rows in covered_rows]
        )
        self.clear_selection()

    def clear_selection(self) -> None:
        """Empty the subset, which also discards the rounding errors of earlier flips."""
        self._state = _State(
            is_selected=np.zeros(len(self._rule_weights), bool),
            cover_counts=np.zeros(len(self._coverage.weights), np.int32),
            weight_by_cover_count=np.array([self._rule_weights, np.zeros_like(self._rule_weights)]),
            covered_weights=np.zeros(2),
            selected_sums=np.zeros(2),
        )

    def get_selected_rules(self) -> list[int]:
        return np.flatnonzero(self._state.is_selected).tolist()

    def flip_rules(self, rule_indices: Array, min_improvement: float = -np.inf) -> None:
        """Flip each rule in turn, if that shortens the description by more than `min_improvement` bits."""
        _flip_rules(self._coverage, self._state, rule_indices, min_improvement)

    def compute_costs(self) -> tuple[float, Float64Array]:
        """Return the description length in bits, and the length after flipping each rule alone."""
        flip_costs = np.empty(len(self._rule_weights))
        return _compute_costs(self._coverage, self._state, flip_costs), flip_costs


@kernel
def _compute_costs(coverage: _Coverage, state: _State, flip_costs: Float64Array) -> float:
    """Write `flip_costs`, of shape (n_rules,), and return the current cost."""
    for rule in range(len(flip_costs)):
        flip_costs[rule] = _compute_cost(coverage, state, rule, _get_flip_sign(state, rule))
    return _compute_cost(coverage, state, 0, 0)


@kernel
def _flip_rules(coverage: _Coverage, state: _State, rule_indices: Array, min_improvement: float) -> None:
    """See `RuleSubset.flip_rules`. Writes all of `state`."""
    for index in range(len(rule_indices)):
        rule = rule_indices[index]
        sign = _get_flip_sign(state, rule)
        if _compute_cost(coverage, state, rule, sign) < _compute_cost(coverage, state, rule, 0) - min_improvement:
            _flip_rule(coverage, state, rule, sign)


@inline_function
def _get_flip_sign(state: _State, rule: int) -> int:
    return -1 if state.is_selected[rule] else 1


@inline_function
def _flip_rule(coverage: _Coverage, state: _State, rule: int, sign: int) -> None:
    """Add `rule` to the subset (`sign` 1) or remove it (-1), and update the sums in `state`."""
    state.is_selected[rule] = sign > 0
    state.selected_sums[_BITS] += sign * coverage.rule_bits[rule]
    state.selected_sums[_RULE_COUNT] += sign
    for position in range(coverage.rule_offsets[rule], coverage.rule_offsets[rule + 1]):
        row = coverage.rows[position]
        other_rule_count = state.cover_counts[row] - (sign < 0)
        state.cover_counts[row] += sign
        if other_rule_count > 1:
            continue
        class_index = coverage.is_other_class[row]
        weight = sign * coverage.weights[row]
        if other_rule_count == 0:
            state.covered_weights[class_index] += weight
        for entry in range(coverage.row_offsets[row], coverage.row_offsets[row + 1]):
            covering_rule = coverage.rules[entry]
            state.weight_by_cover_count[other_rule_count, covering_rule, class_index] -= weight
            if other_rule_count == 0:
                state.weight_by_cover_count[1, covering_rule, class_index] += weight


@inline_function
def _compute_cost(coverage: _Coverage, state: _State, rule: int, sign: int) -> float:
    """Return the description length after adding `rule` (`sign` 1), removing it (-1), or changing nothing (0)."""
    cover_count = int(sign < 0)  # of the rows that the flip covers or uncovers
    true_positives = state.covered_weights[0] + sign * state.weight_by_cover_count[cover_count, rule, 0]
    false_positives = state.covered_weights[1] + sign * state.weight_by_cover_count[cover_count, rule, 1]
    false_negatives = coverage.class_weight - true_positives
    covered = true_positives + false_positives
    uncovered = coverage.total_weight - covered
    mean_errors = (false_positives + false_negatives) / 2  # expected of the larger of the two groups
    exception_bits = _compute_code_length(
        covered, false_positives, mean_errors if covered > uncovered else false_positives
    )
    exception_bits += _compute_code_length(
        uncovered, false_negatives, false_negatives if covered > uncovered else mean_errors
    )
    rule_bits = state.selected_sums[_BITS] + sign * coverage.rule_bits[rule]
    order_bits = coverage.log_factorials[int(state.selected_sums[_RULE_COUNT]) + sign]
    return _THEORY_WEIGHT * (rule_bits - order_bits) + exception_bits


@inline_function
def _compute_code_length(weight: float, errors: float, expected_errors: float) -> float:
    """Return the bits that identify `errors` among rows of total `weight`, in a code optimal for `expected_errors`."""
    error_rate = min(max(expected_errors / max(weight, _MIN_WEIGHT), _MIN_ERROR_RATE), 1 - _MIN_ERROR_RATE)
    return -errors * math.log2(error_rate) - (weight - errors) * math.log2(1 - error_rate)
