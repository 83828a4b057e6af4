"""C4.5 (Quinlan, 1993; Release 8, 1996): gain ratio, thresholds, fractional instances and pessimistic pruning."""

from typing import Any, ClassVar

import numpy as np

from triarbor.engine import C45_TOLERANCE, PessimisticPruner, TargetSpec, get_weight_tolerance, sum_over_subtrees
from triarbor.learn.backend.base import EncodedData, TreeTrainingConfig
from triarbor.learn.fit_result import FitResult
from triarbor.learn.learner import NODE_LIMIT_NAMES, Finalizer
from triarbor.learn.parameters.trees import C45Params
from triarbor.learn.training_set import TrainingSet
from triarbor.learn.trees.base import SplitDescriptions, TreeLearner
from triarbor.learn.trees.c45_policy import make_c45_policy
from triarbor.model.schema import Schema
from triarbor.model.tree import Tree
from triarbor.utils.arrays import reduce_rows

_COLLAPSE_TOLERANCE = 0.001  # training errors


class C45Learner(TreeLearner[C45Params]):
    """The learner of a C4.5 tree. It grows, collapses and prunes, and then lowers the thresholds to training values."""

    default_grid: ClassVar = {"confidence": [0.01, 0.05, 0.1, 0.25, 0.5], "min_samples_leaf": [1, 2, 5, 10, 20]}
    counts_weights_as_cases = True
    ranks_by_gain_ratio = True
    collapses_trees = True
    split_descriptions = SplitDescriptions(
        many_categories="gives a branch to each of",
        numeric_features="finds thresholds in",
        few_categories="gives each category a branch of its own",
        missing_values="every branch in part",
    )

    @property
    def class_weight(self) -> Any:
        return self.params.class_weight

    def make_config(
        self, training_set: TrainingSet, seed: int, total_weight: float | None = None
    ) -> TreeTrainingConfig:
        return TreeTrainingConfig(
            TargetSpec(self.criterion, training_set.n_classes, weight_cutoff=C45_TOLERANCE),
            make_c45_policy(self.params, training_set),
            n_bins=self.params.bins,
            snaps_thresholds=bool(self.params.bins) or self.params.variant == "release8",
        )

    def grow_encoded(self, encoded_data: EncodedData, seed: int) -> Finalizer[C45Params]:
        training_set = encoded_data.training_set
        config = self.make_config(training_set, seed)
        grown_tree = encoded_data.grow_tree(config)

        def finalize_model(params: C45Params) -> FitResult:
            tree = self.collapse_tree(grown_tree.get_tree(make_c45_policy(params, training_set)))
            pruner = C45Learner(params).make_pessimistic_pruner(training_set.schema)
            if pruner and tree.node_count > 1:
                tree = grown_tree.prune_pessimistically(tree, pruner)
            if config.snaps_thresholds:
                tree = grown_tree.snap_thresholds(tree)
            return FitResult(training_set.make_model(tree, self.criterion, tie_tolerance=C45_TOLERANCE))

        return finalize_model

    def collapse_tree(self, tree: Tree) -> Tree:
        """Make a leaf of every node whose subtree makes no fewer training errors than that leaf would."""
        leaf_errors = tree.nodes["weight"] - reduce_rows(np.maximum, tree.value)
        subtree_errors = sum_over_subtrees(tree, np.where(tree.is_leaf, leaf_errors, 0.0))
        tolerances = np.maximum(_COLLAPSE_TOLERANCE, get_weight_tolerance(tree.nodes["weight"]))
        return tree.prune_nodes(subtree_errors >= leaf_errors - tolerances)

    def make_pessimistic_pruner(self, schema: Schema) -> PessimisticPruner | None:
        if self.params.pruning != "pessimistic":
            return None
        return PessimisticPruner(
            confidence=float(self.params.confidence),
            max_branch_count=max(2, *(column.n_codes or 0 for column in schema.columns)),
            has_complete_data=not any(column.has_missing for column in schema.columns),
        )

    def get_finalizer_parameter_names(self) -> frozenset[str]:
        return NODE_LIMIT_NAMES | {"pruning", "confidence"}

    def get_unsupported_sharded_parameters(self) -> dict[str, Any]:
        return {} if self.params.bins is None else {"bins": self.params.bins}
