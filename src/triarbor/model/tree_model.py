"""A fitted model that consists of one tree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from triarbor.model.base import Model
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY, GREATER, MULTIWAY
from triarbor.model.tree import Tree
from triarbor.model.validation import MIN_WEIGHT, require_in_range, require_valid
from triarbor.utils.arrays import Array, Float64Array, reduce_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeModel(Model):
    """A tree with the schema that encodes its input and the classes that decode its output."""

    tree: Tree
    prior_scale: Array | None = None  # shape (n_classes,): each class's prior over its fraction of the training weight

    @property
    def adjusted_weights(self) -> Float64Array:
        """The class weights of each node after the priors are applied, of shape (n_nodes, n_classes)."""
        if self.prior_scale is None:
            return self.tree.value
        return self.tree.value * self.prior_scale

    @cached_property
    def outputs(self) -> Float64Array:
        """The class probabilities of each node, of shape (n_nodes, n_classes), or its prediction, as (n_nodes, 1)."""
        if self.classes is None:
            return self.tree.value
        weights = self.adjusted_weights
        return np.asarray(weights / reduce_rows(np.add, weights)[:, None])

    @cached_property
    def class_indices(self) -> Array:
        """The index of the class that each node predicts."""
        return self.select_class_indices(self.outputs)

    @cached_property
    def predictions(self) -> Array:
        """The class label or the regression value that each node predicts."""
        if self.classes is None:
            return self.tree.value[:, 0]
        return self.classes[self.class_indices]

    @property
    def n_leaves(self) -> int:
        """The number of leaves, counting the empty branches of multiway splits as Weka does."""
        return self.tree.n_leaves + self._count_empty_branches()

    def _count_empty_branches(self) -> int:
        """Return the number of multiway branches that are not stored because no training row took them."""
        columns = self.schema.columns
        is_multiway = self.tree.is_multiway
        nodes = self.tree.nodes[is_multiway]
        features = self.tree.feature[is_multiway]
        code_counts = np.array([column.n_codes or 0 for column in columns])[features]
        has_missing = np.array([column.has_missing for column in columns])[features]
        has_missing_branch = has_missing & (nodes["default_branch"] != DISTRIBUTE_FRACTIONALLY)
        return int((code_counts + has_missing_branch - nodes["n_children"]).sum())

    @property
    def depth(self) -> int:
        return self.tree.max_depth

    @property
    def used_features(self) -> list[int]:
        return np.bincount(self.tree.conditions["feature"]).nonzero()[0].tolist()

    def _get_thresholds(self) -> tuple[Array, Float64Array]:
        return self.tree.conditions["feature"], self.tree.conditions["threshold"]

    @property
    def gains(self) -> Float64Array:
        """The total impurity decrease of each feature, including its surrogate splits, of shape (n_features,)."""
        conditions = self.tree.conditions
        condition_gains = np.maximum(conditions["gain"], 0)
        totals = np.bincount(conditions["feature"], weights=condition_gains, minlength=len(self.schema.columns))
        return totals.astype(np.float64)  # bincount returns integers if there are no conditions

    @property
    def importances(self) -> Float64Array:
        gains = self.gains
        return np.asarray(gains / (gains.sum() or 1.0))

    def validate(self) -> None:
        super().validate()
        self.validate_tree()

    def validate_tree(self) -> None:
        """Raise InputError unless `tree` matches the schema and the classes.

        The tree's internal consistency is checked by `build_validated_tree`.
        """
        self._validate_values()
        self._validate_fractional_routing()
        self._validate_features()

    def _validate_values(self) -> None:
        value = self.tree.value
        if self.classes is None:
            require_valid(value.shape[1] == 1, "value must have one column for regression")
            require_valid(self.prior_scale is None, "prior_scale requires classes")
            return
        require_valid(value.shape[1] == self.n_classes, "value must have one column per class")
        require_in_range(value, "value", 0)
        require_in_range(value.sum(axis=1), "the sum of each node's value", MIN_WEIGHT)
        if self.prior_scale is not None:
            require_valid(self.prior_scale.shape == (self.n_classes,), "prior_scale must have one entry per class")
            require_in_range(self.prior_scale, "prior_scale", MIN_WEIGHT)

    def _validate_fractional_routing(self) -> None:
        """Check that fractional instances are used as in C4.5, or not at all."""
        subject = f"nodes.default_branch {DISTRIBUTE_FRACTIONALLY} (fractional instances)"
        is_fractional = self.tree.nodes["default_branch"] == DISTRIBUTE_FRACTIONALLY
        require_valid(self.classes is not None or not is_fractional.any(), f"{subject} requires classes")
        is_fractional_split = is_fractional[~self.tree.is_leaf]
        if not is_fractional_split.any():
            return
        require_valid(is_fractional_split, f"{subject} must be used by all internal nodes or by none")
        require_valid(self.loss is None, f"{subject} is not supported with a loss matrix")
        has_bins = any(column.bin_thresholds is not None for column in self.schema.columns)
        require_valid(not has_bins, f"{subject} is not supported with bin_thresholds")

    def _validate_features(self) -> None:
        """Check that each split condition refers to a column, and that its kind and codes match that column."""
        columns = self.schema.columns
        conditions = self.tree.conditions
        require_in_range(conditions["feature"], "conditions.feature", 0, len(columns) - 1)

        used_features, inverse_indices = np.unique(conditions["feature"], return_inverse=True)
        used_columns = [columns[feature] for feature in used_features.tolist()]
        code_counts = np.array([column.n_codes or 0 for column in used_columns], int)[inverse_indices]
        is_categorical = np.array([column.kind == "category" for column in used_columns], bool)[inverse_indices]

        allows_threshold = ~is_categorical & (code_counts == 0)
        allows_codes = (code_counts > 0) & (is_categorical | (conditions["kind"] == MULTIWAY))
        require_valid(
            np.where(conditions["kind"] <= GREATER, allows_threshold, allows_codes),
            "conditions.kind must match the kind of its column",
        )
        require_valid(
            self.tree.categories["code"] < code_counts.repeat(conditions["n_categories"]),
            "categories.code must be less than the number of codes of its column",
        )
