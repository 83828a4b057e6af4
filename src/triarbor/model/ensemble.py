"""A forest or a boosted model: trees whose outputs are summed and passed through an inverse link function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from triarbor.model.base import Model
from triarbor.model.packing import LazyTreeSequence, PackedTree
from triarbor.model.sparse_rows import SparseRows
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.model.validation import require_in_range, require_valid
from triarbor.utils.arrays import Array, Float64Array

# A forest has the link "mean", and each of its trees predicts every output.
# With any other link, tree i predicts only output i % n_outputs.
Link = Literal["mean", "identity", "log", "logit", "softmax"]

MAX_EXPONENT = 700.0  # beyond this, exp() raises an error in some of the engines that run exported models


@dataclass(frozen=True, eq=False, kw_only=True)
class Ensemble(Model):
    """A model whose raw prediction is `baseline_prediction` plus the sum of the outputs of `trees`."""

    trees: Sequence[PackedTree]
    link: Link
    baseline_prediction: Float64Array  # shape (n_outputs,): the raw prediction before any tree is added

    @property
    def tree_models(self) -> Sequence[TreeModel]:
        """Each tree as a model, unpacked on access."""
        return LazyTreeSequence(self.trees, self.make_tree_model)

    def make_tree_model(self, tree: Tree) -> TreeModel:
        """Return `tree` as a model with the ensemble's schema. A boosted tree is always a regression tree."""
        classes = self.classes if self.link == "mean" else None
        return TreeModel(
            schema=self.schema, tree=tree, target_name=self.target_name, criterion=self.criterion, classes=classes
        )

    @property
    def n_iterations(self) -> int:
        """The number of trees in a forest, or the number of boosting iterations."""
        if self.link == "mean":
            return len(self.trees)
        return len(self.trees) // len(self.baseline_prediction)

    def get_first_output(self, tree_index: int) -> int:
        """Return the index of the first output that the tree at `tree_index` contributes to."""
        if self.link == "mean":
            return 0
        return tree_index % len(self.baseline_prediction)

    def apply_inverse_link(self, raw_predictions: Array) -> Array:
        """Convert `raw_predictions`, of shape (n_samples, n_outputs), to class probabilities or regression values."""
        if self.link == "mean":
            return raw_predictions / len(self.trees)
        if self.link == "identity":
            return raw_predictions
        if self.link == "log":
            return np.asarray(np.exp(raw_predictions.clip(-MAX_EXPONENT, MAX_EXPONENT)))
        if self.link == "logit":
            odds = np.exp(raw_predictions.clip(-MAX_EXPONENT, MAX_EXPONENT))
            return np.column_stack([1 / (1 + odds), odds / (1 + odds)])
        row_maxima = raw_predictions.max(axis=1, keepdims=True)
        exponentials = np.exp(np.maximum(raw_predictions - row_maxima, -MAX_EXPONENT))
        return np.asarray(exponentials / exponentials.sum(axis=1, keepdims=True))

    @property
    def n_leaves(self) -> int:
        return sum(tree.n_leaves for tree in self.trees)

    @property
    def depth(self) -> int:
        return max(_compute_max_depth(tree.nodes["n_children"]) for tree in self.trees)

    @property
    def used_features(self) -> list[int]:
        return np.unique(self._concatenate_condition_field("feature")).tolist()

    def _get_thresholds(self) -> tuple[Array, Float64Array]:
        features = self._concatenate_condition_field("feature")
        thresholds = self._concatenate_condition_field("threshold").astype(np.float64)
        return features, thresholds

    def _concatenate_condition_field(self, field_name: str) -> Array:
        return np.concatenate([tree.conditions[field_name] for tree in self.trees])

    @property
    def importances(self) -> Float64Array:
        """As in scikit-learn, a forest's trees are weighted equally, and boosted trees by their total gain."""
        tree_models = (self.make_tree_model(tree.unpack_splits()) for tree in self.trees)
        if self.link == "mean":
            totals = sum(tree_model.importances for tree_model in tree_models)
        else:
            totals = sum(tree_model.gains for tree_model in tree_models)
        return np.asarray(totals / (np.sum(totals) or 1.0))

    def validate(self) -> None:
        super().validate()
        n_outputs = self._count_link_outputs()
        require_valid(n_outputs > 0, f"link {self.link!r} does not support {self.n_classes} classes")
        require_valid(
            self.baseline_prediction.shape == (n_outputs,), f"baseline_prediction must have shape ({n_outputs},)"
        )
        require_in_range(self.baseline_prediction, "baseline_prediction")
        require_valid(self.loss is None, "an ensemble must not have a loss matrix")
        require_valid(len(self.trees) > 0, "trees must not be empty")
        if self.link == "mean":
            require_valid(self.baseline_prediction == 0, "baseline_prediction must be 0 with link 'mean'")
        else:
            require_valid(len(self.trees) % n_outputs == 0, f"the number of trees must be a multiple of {n_outputs}")
        for tree in self.trees:
            self._validate_packed_tree(tree)

    def _count_link_outputs(self) -> int:
        """Return the number of raw outputs that `link` needs, or 0 if it does not support `n_classes`."""
        if self.link == "mean":
            return max(self.n_classes, 1)
        if self.link == "softmax":
            return self.n_classes
        if self.link == "logit":
            return 1 if self.n_classes == 2 else 0
        return 1 if self.n_classes == 0 else 0

    def _validate_packed_tree(self, tree: PackedTree) -> None:
        if not isinstance(tree.value, SparseRows):
            self.make_tree_model(tree.unpack(validate=True)).validate_tree()
            return
        require_valid(self.link == "mean", "a sparse value requires link 'mean'")
        require_valid(tree.value.column_count == self.n_classes, "value must have one column per class")
        tree.value.validate()
        # The classes are merged into one, which avoids allocating the dense class weights.
        merged_tree = replace(tree, value=tree.value.sum_rows()[:, None]).unpack(validate=True)
        replace(self.make_tree_model(merged_tree), classes=np.zeros(1)).validate_tree()


def _compute_max_depth(child_counts: Array) -> int:
    """Return the depth of a tree from the `child_counts` of its nodes in breadth-first order, without unpacking it."""
    last_child_ids = child_counts.cumsum(dtype=np.int64)  # of all the nodes up to each one
    depth = 0
    last_id = 0  # of the nodes at `depth`
    while last_child_ids[last_id] > last_id:
        last_id = last_child_ids[last_id]
        depth += 1
    return depth
