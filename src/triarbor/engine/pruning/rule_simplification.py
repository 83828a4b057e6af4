"""Dropping the clauses of a tree's path that do not lower its error rate, as C4.5rules does."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from triarbor.engine.compiler.inlining import by_value_struct, inline_function
from triarbor.engine.compiler.jit import kernel
from triarbor.engine.pruning.pessimistic import compute_added_errors
from triarbor.utils.arrays import Array, BoolArray, Float64Array, Int32Array, Int64Array, UInt8Array

_BLOCK_SIZE = 128  # rows that are tested together, in vector registers

# The columns of `_Workspace.excluded_sums`.
_WEIGHT = 0
_ERRORS = 1


class SimplifiedPath(NamedTuple):
    """The rule that a path reduces to."""

    clause_indices: list[int]  # the clauses of the path that remain
    error_rate: float  # pessimistic
    covered_rows: Int64Array  # the indices of the rows that satisfy every remaining clause


@by_value_struct
class _Path(NamedTuple):
    """The training rows, evaluated against the clauses of the current path."""

    failures: UInt8Array  # (max_clause_count, n_rows): 1 where the row fails the clause
    failure_counts: Array  # (n_rows,): the sum of `failures` over the path's clauses
    y: Int32Array  # (n_rows,): class indices
    weights: Float64Array  # (n_rows,)
    confidence: float
    z: float  # the normal quantile for `confidence`


@by_value_struct
class _Workspace(NamedTuple):
    """The state of one call of `_drop_clauses`."""

    failure_counts: Array  # (n_rows,): over the clauses that are kept
    is_kept: BoolArray  # (max_clause_count,)
    excluded_sums: Float64Array  # (max_clause_count, 2): weight and errors of the rows that fail that kept clause only


class PathSimplifier:
    """A stack of clauses, from the root to the current node of a depth-first traversal."""

    def __init__(self, y: Array, weights: Array, max_clause_count: int, confidence: float) -> None:
        failure_counts = np.zeros(len(y), np.min_scalar_type(max_clause_count))
        self._path = _Path(
            failures=np.empty((max_clause_count, len(y)), np.uint8),
            failure_counts=failure_counts,
            y=y.astype(np.int32),
            weights=weights.astype(float),
            confidence=confidence,
            z=NormalDist().inv_cdf(1 - confidence),
        )
        self._workspace = _Workspace(
            failure_counts=failure_counts.copy(),
            is_kept=np.empty(max_clause_count, bool),
            excluded_sums=np.empty((max_clause_count, 2)),
        )
        self._clause_count = 0

    def push_clause(self, is_satisfied: BoolArray) -> None:
        """Append the clause that holds for the rows marked in `is_satisfied`."""
        failures = self._path.failures[self._clause_count]
        np.logical_not(is_satisfied, out=failures.view(bool))
        self._path.failure_counts[:] += failures
        self._clause_count += 1

    def pop_clause(self) -> None:
        self._clause_count -= 1
        self._path.failure_counts[:] -= self._path.failures[self._clause_count]

    def simplify_path(self, class_index: int) -> SimplifiedPath:
        """Return the rule for class `class_index` that the current path reduces to."""
        self._workspace.failure_counts[:] = self._path.failure_counts
        error_rate = _drop_clauses(self._path, self._workspace, self._clause_count, class_index)
        clause_indices = np.flatnonzero(self._workspace.is_kept[: self._clause_count]).tolist()
        return SimplifiedPath(clause_indices, error_rate, np.flatnonzero(self._workspace.failure_counts == 0))


@kernel
def _drop_clauses(path: _Path, workspace: _Workspace, clause_count: int, class_index: int) -> float:
    """Drop clauses while some drop does not raise the pessimistic or the observed error rate, and return the former.

    Writes all of `workspace`, whose `failure_counts` must start as a copy of the path's.
    """
    sums = workspace.excluded_sums
    for clause in range(clause_count):
        workspace.is_kept[clause] = True
        sums[clause, _WEIGHT] = 0.0
        sums[clause, _ERRORS] = 0.0
    weight, errors = _sum_initial_rows(path, workspace, class_index)
    while True:
        error_rate, observed_rate = _compute_error_rates(path, weight, errors)
        can_drop = False
        best_clause = 0
        best_rate = np.inf
        for clause in range(clause_count):
            if not workspace.is_kept[clause]:
                continue
            new_rate, new_observed_rate = _compute_error_rates(
                path, weight + sums[clause, _WEIGHT], errors + sums[clause, _ERRORS]
            )
            can_drop |= new_rate <= error_rate or new_observed_rate <= observed_rate
            if new_rate <= best_rate:  # the deepest of tied clauses is dropped
                best_clause = clause
                best_rate = new_rate
        if not can_drop:
            return error_rate
        weight += sums[best_clause, _WEIGHT]
        errors += sums[best_clause, _ERRORS]
        _drop_clause(path, workspace, best_clause, class_index)


@inline_function
def _compute_error_rates(path: _Path, weight: float, errors: float) -> tuple[float, float]:
    """Return the pessimistic and the observed error rate."""
    if weight == 0:
        return 1.0, 1.0
    estimated_errors = errors + compute_added_errors(weight, errors, path.confidence, path.z)
    return estimated_errors / weight, errors / weight


@inline_function
def _sum_initial_rows(path: _Path, workspace: _Workspace, class_index: int) -> tuple[float, float]:
    """Return the weight and errors of the rows that fail no clause, and add those that fail one to `excluded_sums`."""
    counts = workspace.failure_counts
    weight = 0.0
    errors = 0.0
    for start in range(0, len(counts), _BLOCK_SIZE):
        stop = min(start + _BLOCK_SIZE, len(counts))
        has_relevant_row = False
        for row in range(start, stop):
            has_relevant_row |= counts[row] <= 1
        if not has_relevant_row:
            continue
        for row in range(start, stop):
            if counts[row] == 0:
                weight += path.weights[row]
                errors += path.weights[row] * (path.y[row] != class_index)
            elif counts[row] == 1:
                _add_excluded_row(path, workspace, row, class_index)
    return weight, errors


@inline_function
def _drop_clause(path: _Path, workspace: _Workspace, clause: int, class_index: int) -> None:
    """Mark `clause` as dropped, and update `workspace.failure_counts`, the number of kept clauses that each row fails.

    Each row that now fails exactly one kept clause is added to the `workspace.excluded_sums` of that clause.
    """
    workspace.is_kept[clause] = False
    counts = workspace.failure_counts
    failures = path.failures[clause]
    for start in range(0, len(counts), _BLOCK_SIZE):
        stop = min(start + _BLOCK_SIZE, len(counts))
        has_relevant_row = False
        for row in range(start, stop):
            has_relevant_row |= (counts[row] == 2) & (failures[row] != 0)
        if not has_relevant_row:
            continue
        for row in range(start, stop):
            if (counts[row] == 2) & (failures[row] != 0):
                _add_excluded_row(path, workspace, row, class_index)
    for row in range(len(counts)):
        counts[row] -= failures[row]


@inline_function
def _add_excluded_row(path: _Path, workspace: _Workspace, row: int, class_index: int) -> None:
    """Add `row` to the sums of the only kept clause that it fails."""
    clause = 0
    while not (workspace.is_kept[clause] and path.failures[clause, row]):
        clause += 1
    workspace.excluded_sums[clause, _WEIGHT] += path.weights[row]
    workspace.excluded_sums[clause, _ERRORS] += path.weights[row] * (path.y[row] != class_index)
