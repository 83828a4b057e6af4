"""An ordered list of classification rules, in which the first matching rule predicts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from triarbor.model.base import Model
from triarbor.model.traversal import CategorySet, Condition, Interval
from triarbor.model.validation import require_in_range, require_valid
from triarbor.utils.arrays import Array, BoolArray, Float64Array, Int64Array

_COMPARISON_BY_RELATION = {"<=": np.less_equal, ">": np.greater, "=": np.equal}

# A rule's class counts as its majority class if its weight exceeds that of every other class by this factor.
_MIN_MAJORITY_RATIO = 1 + 1e-9
# Otherwise its weight becomes the largest other weight plus 1, or times this factor if that is more.
_ADJUSTED_MAJORITY_RATIO = 1.001


@dataclass(frozen=True)
class Clause:
    """The comparison of one feature with `value`. A missing value satisfies no clause."""

    feature: int
    relation: Literal["<=", ">", "="]
    value: float  # a category code if `relation` is "=", and otherwise a threshold

    def evaluate_rows(self, X: Array) -> BoolArray:
        """Return a mask of the rows that satisfy the clause. `X` is encoded, of shape (n_samples, n_features)."""
        compare = _COMPARISON_BY_RELATION[self.relation]
        return np.asarray(compare(X[:, self.feature], np.float64(self.value)))


@dataclass(frozen=True, eq=False, kw_only=True)
class RuleSet(Model):
    """A decision list. A rule matches if all its clauses do. The last rule is the default, and has no clauses."""

    clauses: tuple[tuple[Clause, ...], ...]  # the clauses of each rule
    class_indices: Array  # shape (n_rules,): the class that each rule predicts
    value: Array  # shape (n_rules, n_classes): the training weight for which each rule was the first match

    @cached_property
    def outputs(self) -> Float64Array:
        """The class probabilities of each rule, of shape (n_rules, n_classes).

        They are proportional to `value`, after the weight of the rule's class is raised, if necessary, to be largest.
        """
        rule_indices = np.arange(len(self.class_indices))
        predicted_weights = self.value[rule_indices, self.class_indices]
        weights = self.value.copy()
        weights[rule_indices, self.class_indices] = 0
        max_other_weights = weights.max(axis=1)
        is_majority = predicted_weights > max_other_weights * _MIN_MAJORITY_RATIO
        adjusted_weights = np.maximum(max_other_weights + 1, max_other_weights * _ADJUSTED_MAJORITY_RATIO)
        weights[rule_indices, self.class_indices] = np.where(is_majority, predicted_weights, adjusted_weights)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def find_first_matches(self, X: Array) -> Int64Array:
        """Return the index of the first rule that matches each row of the encoded matrix `X`."""
        rule_indices = np.empty(len(X), np.int64)
        for rule_index in reversed(range(len(self.clauses))):  # so that earlier rules overwrite later ones
            is_match = np.ones(len(X), bool)
            for clause in self.clauses[rule_index]:
                is_match &= clause.evaluate_rows(X)
            rule_indices[is_match] = rule_index
        return rule_indices

    def get_conditions(self, rule_index: int) -> list[Condition]:
        """Return the decoded clauses of the rule at `rule_index`."""
        conditions: list[Condition] = []
        for clause in self.clauses[rule_index]:
            column = self.schema.columns[clause.feature]
            if clause.relation == "=":
                conditions.append(CategorySet(column, codes=(int(clause.value),)))
            elif clause.relation == "<=":
                conditions.append(Interval(column, upper=clause.value))
            else:
                conditions.append(Interval(column, lower=clause.value))
        return conditions

    @property
    def n_leaves(self) -> int:
        """The number of rules, including the default."""
        return len(self.clauses)

    @property
    def depth(self) -> int:
        """The largest number of clauses in a rule."""
        return max(map(len, self.clauses))

    @property
    def used_features(self) -> list[int]:
        return sorted({clause.feature for clause in self._list_clauses()})

    def _list_clauses(self) -> list[Clause]:
        return [clause for rule_clauses in self.clauses for clause in rule_clauses]

    def _get_thresholds(self) -> tuple[Array, Float64Array]:
        clauses = self._list_clauses()
        features = np.array([clause.feature for clause in clauses], int)
        thresholds = np.array([clause.value for clause in clauses])
        return features, thresholds

    @property
    def importances(self) -> Float64Array:
        """For each feature, the training weight of the rules that use it, normalized to sum to 1."""
        feature_weights = np.zeros(len(self.schema.columns))
        for rule_clauses, rule_weight in zip(self.clauses, self.value.sum(axis=1), strict=True):
            rule_features = list({clause.feature for clause in rule_clauses})
            feature_weights[rule_features] += rule_weight
        return feature_weights / (feature_weights.sum() or 1.0)

    def validate(self) -> None:
        super().validate()
        n_rules = len(self.clauses)
        require_valid(n_rules > 0 and not self.clauses[-1], "the last rule must be a default rule without clauses")
        require_valid(all(self.clauses[:-1]), "every rule except the last must have a clause")
        expected_shape = (n_rules, self.n_classes)
        require_valid(self.value.shape == expected_shape, f"value must have shape {expected_shape}")
        require_in_range(self.value, "value", 0)
        require_valid(self.class_indices.shape == (n_rules,), "class_indices must have one entry per rule")
        require_in_range(self.class_indices, "class_indices", 0, self.n_classes - 1)
        for clause in self._list_clauses():
            self._validate_clause(clause)

    def _validate_clause(self, clause: Clause) -> None:
        require_valid(0 <= clause.feature < len(self.schema.columns), "clause.feature must be a column index")
        require_valid(np.isfinite(clause.value), "clause.value must be finite")
        column = self.schema.columns[clause.feature]
        require_valid(column.bin_thresholds is None, "clause.feature must not be a binned column")
        if clause.relation == "=":
            is_code = clause.value % 1 == 0 and 0 <= clause.value < (column.n_codes or 0)
            require_valid(is_code, "clause.value must be a category code of its column if the relation is '='")
        else:
            require_valid(column.n_codes is None, "clause.relation must be '=' for a categorical column")
