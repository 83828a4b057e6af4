"""C4.5's pessimistic pruning on a cluster. It needs the data, because subtree raising routes the rows again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from distributed import Future

from triarbor.distributed.growth import DistributedGrower
from triarbor.distributed.shards import Shard, ShardedNode
from triarbor.distributed.stumps import make_stump
from triarbor.engine import (
    KEEP_SUBTREE,
    RAISE_SUBTREE,
    AggregatedNode,
    PessimisticPruner,
    SplitConditions,
    get_weight_tolerance,
    select_pruning_action,
)
from triarbor.model.layout import CATEGORY_DTYPE, DISTRIBUTE_FRACTIONALLY, LESS_EQUAL
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor


@dataclass(frozen=True)
class DistributedPruner:
    """Prunes large nodes from the client, and runs `local_pruner` on one worker for each small node.

    In its methods, `node` holds the rows that reach the root of `tree`, and `leaf` is the leaf of those rows.
    """

    grower: DistributedGrower
    local_pruner: PessimisticPruner

    def prune_tree(self, tree: Tree, root: ShardedNode) -> Tree:
        """Return `tree` pruned on the rows of `root`."""
        return root.cluster.resolve_future(self._prune_subtree(tree, root))

    def _prune_subtree(self, tree: Tree, node: ShardedNode) -> Tree | Future:
        """Return the pruned `tree`, or its future if `node` is small enough for one worker."""
        leaf = self._make_leaf(node)
        n_rows = leaf.nodes["n_samples"][0]
        node_weight = float(leaf.nodes["weight"][0])
        while tree.node_count > 1:  # a raised subtree is pruned again
            self.grower.executor.report_progress(f"pruning a node of {n_rows:,} rows")
            if n_rows <= self.grower.local_subtree_max_rows:
                return node.run_on_one_worker(partial(_run_on_shard, self.local_pruner.prune_tree, tree))

            stump, subtrees = self._refit_root_split(tree, node, leaf)
            subtrees = self._prune_children(stump, subtrees, node)
            largest_subtree = _get_largest_subtree(subtrees, node_weight)
            action = select_pruning_action(
                leaf_errors=self.local_pruner.sum_leaf_estimates(leaf),
                subtree_errors=sum(map(self.local_pruner.sum_leaf_estimates, subtrees)),
                raised_errors=self._estimate_errors(largest_subtree, node, leaf),
                node_weight=node_weight,
            )
            if action == KEEP_SUBTREE:
                return _attach_subtrees(stump, subtrees)
            tree = largest_subtree if action == RAISE_SUBTREE else leaf
        return leaf

    def _make_leaf(self, node: ShardedNode) -> Tree:
        target_spec = self.grower.config.target_spec
        statistics = node.compute_statistics(target_spec)
        return AggregatedNode(statistics, target_spec, self.grower.policy, node.n_categories).make_leaf()

    def _prune_children(self, stump: Tree, subtrees: list[Tree], node: ShardedNode) -> list[Tree]:
        """Prune each of `subtrees` on the rows that `stump` sends to its branch."""
        children = node.partition_children(stump)
        results = [self._prune_subtree(subtree, child) for subtree, child in zip(subtrees, children, strict=True)]
        del children  # so that the workers free each child's shards as soon as its task ends
        return [node.cluster.resolve_future(result) for result in results]

    def _estimate_errors(self, tree: Tree, node: ShardedNode, leaf: Tree) -> float:
        """Return the estimated errors of `tree` if the rows of `node` were its training rows."""
        return sum(node.cluster.resolve_future(term) for term in self._submit_error_terms(tree, node, leaf))

    def _submit_error_terms(self, tree: Tree, node: ShardedNode, leaf: Tree) -> list[float | Future]:
        """Return the terms of `_estimate_errors`: a number for each leaf, and a future for each small subtree."""
        if tree.node_count == 1:
            return [self.local_pruner.sum_leaf_estimates(leaf)]
        if leaf.nodes["n_samples"][0] <= self.grower.local_subtree_max_rows:
            return [node.run_on_one_worker(partial(_run_on_shard, self.local_pruner.estimate_errors, tree))]
        stump, subtrees = self._refit_root_split(tree, node, leaf)
        terms = []
        for subtree, child in zip(subtrees, node.partition_children(stump), strict=True):
            terms.extend(self._submit_error_terms(subtree, child, self._make_leaf(child)))
        return terms

    def _refit_root_split(self, tree: Tree, node: ShardedNode, leaf: Tree) -> tuple[Tree, list[Tree]]:
        """Return the root split of `tree` as a stump, with the branches and weights that the rows of `node` give it.

        Also return the subtree of each branch. A category that had no branch in `tree` gets a leaf.
        """
        conditions = tree.conditions[:1].copy()
        sum_weights = partial(_sum_weights_by_outcome, conditions[0], self.local_pruner.max_branch_count)
        outcome_weights = np.sum(node.collect_results(sum_weights), axis=0)
        outcomes = outcome_weights.nonzero()[0].tolist()

        if conditions["kind"][0] == LESS_EQUAL:
            previous_outcomes = [0, 1]
            categories = np.empty(0, CATEGORY_DTYPE)
        else:
            previous_outcomes = tree.categories["code"][: conditions["n_categories"][0]].tolist()
            categories = np.array([(code, branch) for branch, code in enumerate(outcomes)], CATEGORY_DTYPE)
            conditions["n_categories"] = len(categories)
        child_weights = outcome_weights[outcomes] * (leaf.nodes["weight"][0] / outcome_weights.sum())
        stump = make_stump(leaf, SplitConditions(conditions, categories), DISTRIBUTE_FRACTIONALLY, child_weights)

        child_id_by_outcome = dict(zip(previous_outcomes, tree.children(0), strict=True))
        subtrees = [
            tree.extract_subtree(child_id_by_outcome[outcome]) if outcome in child_id_by_outcome else leaf
            for outcome in outcomes
        ]
        return stump, subtrees


def _get_largest_subtree(subtrees: list[Tree], node_weight: float) -> Tree:
    """Return the subtree with the largest weight, or the last of those that are tied."""
    weights = np.array([subtree.nodes["weight"][0] for subtree in subtrees])
    is_largest = weights > weights.max() - get_weight_tolerance(node_weight)
    return subtrees[int(is_largest.nonzero()[0][-1])]


def _attach_subtrees(stump: Tree, subtrees: list[Tree]) -> Tree:
    """Replace the children of `stump` with `subtrees`, and recompute the gain of its split."""
    child_impurity = sum(subtree.nodes["total_impurity"][0] for subtree in subtrees)
    conditions = stump.conditions.copy()
    conditions["gain"] = max(stump.nodes["total_impurity"][0] - child_impurity, 0)
    return replace(stump, conditions=conditions).replace_subtrees(np.array(stump.children(0)), subtrees)


def _sum_weights_by_outcome(condition: np.void, n_outcomes: int, shard: Shard) -> Array:
    """Return the weight of each outcome of `condition`, in shape (n_outcomes,). Missing values are omitted.

    An outcome is a category code or, for a threshold, 0 for left and 1 for right.
    """
    values = shard.X[:, condition["feature"]]
    is_known = ~np.isnan(values)
    outcomes = values[is_known]
    if condition["kind"] == LESS_EQUAL:
        outcomes = outcomes > condition["threshold"]
    return np.bincount(outcomes.astype(np.intp), shard.weights_or_ones[is_known], n_outcomes)


def _run_on_shard(pruner_method: Callable[..., Any], tree: Tree, shard: Shard) -> Any:
    """Call `PessimisticPruner.prune_tree` or `estimate_errors` on all the rows of `shard`."""
    return pruner_method(tree, shard.X, shard.y, np.arange(len(shard.y)), shard.weights_or_ones, Executor())
