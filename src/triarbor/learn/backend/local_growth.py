"""Growing trees in memory, and deriving the trees for stricter limits from them."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from triarbor.engine import GrowthPolicy, PessimisticPruner, RootSamples, Target, grow_trees, regrow_subtrees
from triarbor.learn.backend.base import ConfigFactory, GrownTree, TreeTrainingConfig
from triarbor.learn.training_set import IndexedFeatures, TrainingSet, snap_thresholds_to_data
from triarbor.model import limits
from triarbor.model.tree import Tree
from triarbor.utils.parallel import Executor


class GrownTreeCache(GrownTree):
    """The grown trees of one training set, by `min_samples_leaf`. Other limits are applied by trimming those."""

    def __init__(
        self,
        training_set: TrainingSet,
        config: TreeTrainingConfig,
        features: IndexedFeatures,
        executor: Executor,
        tree: Tree | None = None,
    ) -> None:
        """Cache `tree`, the tree for `config`, or grow it if it is None."""
        self.training_set = training_set
        self._config = config
        self._executor = executor
        self._features = features
        self._target = Target(config.target_spec, training_set.dataset.y)
        if tree is None:
            tree = self._grow_tree(config.policy)
        self._tree_by_leaf_size = {config.policy.constraints.min_samples_leaf: tree}

    def get_tree(self, policy: GrowthPolicy) -> Tree:
        min_samples_leaf = policy.constraints.min_samples_leaf
        if _get_node_limits(policy) == _get_node_limits(self._config.policy):
            return self._tree_by_leaf_size[min_samples_leaf]
        if min_samples_leaf not in self._tree_by_leaf_size:
            self._tree_by_leaf_size[min_samples_leaf] = self._regrow_tree(min_samples_leaf)
        return policy.trim_tree(self._tree_by_leaf_size[min_samples_leaf])

    def prune_pessimistically(self, tree: Tree, pruner: PessimisticPruner) -> Tree:
        dataset = self.training_set.dataset
        weights = dataset.weights_or_ones[dataset.sample_indices]
        return pruner.prune_tree(tree, self._features.X, dataset.y, dataset.sample_indices, weights, self._executor)

    def snap_thresholds(self, tree: Tree) -> Tree:
        sample_indices = self.training_set.sample_indices
        conditions = snap_thresholds_to_data(tree.conditions, self._features.X, sample_indices, self._executor)
        return replace(tree, conditions=conditions)

    def _regrow_tree(self, min_samples_leaf: int) -> Tree:
        """Grow the tree for `min_samples_leaf`, reusing the splits of a smaller leaf size where that is exact."""
        training_set = self.training_set
        constraints = self._config.policy.constraints._replace(min_samples_leaf=min_samples_leaf)
        policy = replace(self._config.policy, constraints=constraints)
        smaller_sizes = [size for size in self._tree_by_leaf_size if size < min_samples_leaf]
        if not smaller_sizes or training_set.has_missing or policy.max_features or policy.max_splits:
            return self._grow_tree(policy)
        nearest_tree = self._tree_by_leaf_size[max(smaller_sizes)]
        X, codes = self._features
        return regrow_subtrees(nearest_tree, X, codes, self._target, policy, _make_root(training_set), self._executor)

    def _grow_tree(self, policy: GrowthPolicy) -> Tree:
        roots = [_make_root(self.training_set)]
        return grow_trees(self._features.codes, self._target, policy, roots, self._executor)[0]


def _get_node_limits(policy: GrowthPolicy) -> tuple[Any, ...]:
    return policy.constraints.min_samples_leaf, policy.min_node_size, policy.min_weight_to_split, policy.max_depth


def _make_root(training_set: TrainingSet) -> RootSamples:
    return RootSamples(training_set.sample_indices, training_set.weights)


def grow_subset_trees(
    training_sets: list[TrainingSet], make_config: ConfigFactory, features: IndexedFeatures, executor: Executor
) -> list[GrownTreeCache]:
    """Grow a tree on each subset of the rows in `features`. Those with equal configurations grow in one call."""
    configs = [make_config(training_set) for training_set in training_sets]
    grown_trees: list[GrownTreeCache] = []
    # The trees of one call share the limit on nodes times classes, which two nodes per row reach with many classes.
    is_separate = any(2 * (config.target_spec.n_classes or 1) > limits.MAX_CLASS_CELLS_PER_ROW for config in configs)
    keys = [index if is_separate else _get_subset_key(config.policy) for index, config in enumerate(configs)]
    for _, group_iterator in groupby(range(len(configs)), keys.__getitem__):
        group = list(group_iterator)
        config = configs[group[0]]
        target = Target(config.target_spec, training_sets[0].dataset.y)
        roots = [_make_root(training_sets[index]) for index in group]
        with executor.track_stage(f"{len(training_sets)} folds", len(grown_trees) / len(training_sets)):
            trees = grow_trees(features.codes, target, config.policy, roots, executor)
        for index, tree in zip(group, trees, strict=True):
            grown_trees.append(GrownTreeCache(training_sets[index], config, features, executor, tree))
    return grown_trees


def _get_subset_key(policy: GrowthPolicy) -> tuple[Any, ...]:
    """Return the parts of `policy` that depend on the subset of rows."""
    return policy.constraints, policy.categorical_strategy, policy.min_samples_split, policy.min_gain_to_split
