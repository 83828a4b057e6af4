"""Repeating the steps of growth at a single node of a fitted tree, with the engine's own functions."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.data.encoding import encode_table
from triarbor.data.schema_inference import restore_omitted_categories
from triarbor.engine import ExactNode, FeatureSplit, RootSamples, Target, TreePredictor, build_conditions, grow_trees
from triarbor.errors import InputError
from triarbor.learn.backend.base import TrainingData
from triarbor.learn.backend.local import LocalData, LocalEncodedData, index_features
from triarbor.learn.training_set import TrainingSet, snap_thresholds_to_data
from triarbor.learn.trees.base import TreeLearner
from triarbor.learn.validation.folds import make_seed
from triarbor.model.layout import MULTIWAY
from triarbor.model.traversal import Condition, decode_split
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array, Float64Array
from triarbor.utils.parallel import Executor


class AppliedSplit(NamedTuple):
    """A candidate split, and how it divides the samples of its node."""

    branch_conditions: list[Condition]
    threshold: float  # NaN for a categorical split
    is_multiway: bool
    # The weight by branch and class, in shape (n_branches + 1, n_classes), with one class for regression.
    # The last row is for the samples with a missing value, unless they take a default branch.
    branch_weights: Float64Array


class ReplayedNode(NamedTuple):
    """A node of a fitted tree, with the training samples that reach it."""

    root: RootSamples
    exact_node: ExactNode
    adjusted_weights: Array  # after priors and loss, in the order of `exact_node.sample_indices`


class NodeReplay:
    """The grower's state for `model`, rebuilt from `learner` and the `dataset` that it was fitted on."""

    def __init__(self, learner: TreeLearner[Any], model: TreeModel, dataset: Dataset, executor: Executor) -> None:
        seed = make_seed(learner.params.random_state)
        training_set = _rebuild_training_set(learner, model, LocalData(dataset, executor), seed)
        config = learner.make_config(training_set, seed)
        self.learner = learner
        self.model = replace(model, schema=training_set.schema)
        self.policy = config.policy
        self._executor = executor
        self._training_set = training_set
        self._target = Target(config.target_spec, training_set.dataset.y)
        self._snaps_thresholds = config.snaps_thresholds
        self._features = index_features(training_set, config, executor, ranked_source=None)

    def replay_node(self, node_id: int) -> ReplayedNode:
        """Send the training samples down to `node_id`, and summarize those that reach it."""
        tree = self.model.tree
        predictor = TreePredictor(tree, np.arange(tree.node_count) == node_id)
        fractions = predictor.compute_node_fractions(node_id, self._training_set.X, self._executor)
        weights = fractions * self._training_set.dataset.weights_or_ones
        sample_indices = np.flatnonzero(weights)
        if not len(sample_indices):
            raise InputError(f"No row of X reaches node {node_id}.")
        root = RootSamples(sample_indices, weights, depth=int(tree.depths[node_id]))
        exact_node = ExactNode(self._features.codes, self._target, self.policy, root)

        adjusted_weights = weights[exact_node.sample_indices]
        class_scale = self._target.spec.class_scale
        if class_scale is not None:
            adjusted_weights *= class_scale[self._target.y[exact_node.sample_indices]]
        return ReplayedNode(root, exact_node, adjusted_weights)

    def regrow_subtree(self, node: ReplayedNode) -> Tree:
        """Return the subtree that grows from `node`, before any pruning."""
        return grow_trees(self._features.codes, self._target, self.policy, [node.root], self._executor)[0]

    def apply_split(self, node: ReplayedNode, split: FeatureSplit) -> AppliedSplit:
        """Route the samples of `node` by `split`, which its search has found."""
        split, branches = node.exact_node.route_samples(split)
        n_branches = split.n_branches
        branches[branches < 0] = n_branches if split.learned_branch is None else split.learned_branch

        conditions, categories = build_conditions([split])
        if self._snaps_thresholds:
            sample_indices = self._training_set.sample_indices
            conditions = snap_thresholds_to_data(conditions, self._features.X, sample_indices, self._executor)
        condition = conditions[0]
        return AppliedSplit(
            branch_conditions=decode_split(self.model.schema, condition, categories, n_branches),
            threshold=float(condition["threshold"]),
            is_multiway=bool(condition["kind"] == MULTIWAY),
            branch_weights=self._sum_branch_weights(node, branches, n_branches + 1),
        )

    def _sum_branch_weights(self, node: ReplayedNode, branches: Array, n_branches: int) -> Float64Array:
        """Return the weight in shape (n_branches, n_classes), given the branch of each of the node's samples."""
        classes = self.model.classes
        n_classes = 1 if classes is None else len(classes)
        class_indices = 0 if classes is None else self._target.y[node.exact_node.sample_indices]
        weights = np.zeros((n_branches, n_classes))
        np.add.at(weights.reshape(-1), branches * n_classes + class_indices, node.adjusted_weights)
        return weights


def _rebuild_training_set(learner: TreeLearner[Any], model: TreeModel, data: TrainingData, seed: int) -> TrainingSet:
    """Repeat the steps of `learner` that precede growth, but encode `data` by the schema of `model`."""
    params = learner.params
    if params.pruning == "reduced_error" and data.n_samples > model.tree.nodes["n_samples"][0]:
        parts = data.split_train_validation(params, params.validation_fraction, seed)
        if parts is not None:
            data, _ = parts
    data = learner.prepare_samples(data)
    assert isinstance(data, LocalData)
    dataset = data.dataset
    # A saved model has no categories or bins for the features that it does not split on, but those are scored too.
    schema = restore_omitted_categories(model.schema, dataset.table, dataset.sample_indices, params.min_category_count)
    training_set = TrainingSet(dataset, schema, encode_table(dataset.table, schema))
    return learner.preprocess_features(LocalEncodedData(data, training_set, params)).training_set
