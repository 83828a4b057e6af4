"""Growing a tree on a cluster.

A large node is split from histograms of its shards. A small node moves to one worker, which grows its *local subtree*
with the in-memory grower.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from distributed import Future

from triarbor.distributed.cluster import Cluster
from triarbor.distributed.node_splitter import NodeSplitter
from triarbor.distributed.shards import Shard, ShardedNode
from triarbor.engine import AggregatedNode, GrowthPolicy, RootSamples, Target, build_feature_index, grow_trees
from triarbor.learn.backend.base import TreeTrainingConfig
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

# A local subtree blocks the split search on its worker, and therefore on the whole cluster. So subtrees are submitted
# in batches that occupy every thread.
_PENDING_SUBTREES_PER_THREAD = 3


class _PendingSubtree(NamedTuple):
    """A splittable node that is small enough for one worker, and has not yet been submitted."""

    node: ShardedNode
    n_rows: int
    depth: int
    fragment_index: int  # of the leaf that the subtree will replace


@dataclass(frozen=True)
class DistributedGrower:
    """Grows the same tree as the in-memory grower, depth first. The caller must prune it to `policy.max_splits`."""

    config: TreeTrainingConfig
    local_subtree_max_rows: int
    roundings: Array  # (n_features,): how each feature's thresholds are rounded
    executor: Executor  # only reports progress

    @property
    def policy(self) -> GrowthPolicy:
        return self.config.policy

    def grow_tree(self, root: ShardedNode) -> Tree:
        return self._assemble_tree(self._grow_fragments(root), root.cluster)

    def _grow_fragments(self, root: ShardedNode) -> list[Tree | Future]:
        """Split the large nodes, and return the tree's stumps, leaves and futures of local subtrees, in preorder."""
        target_spec = self.config.target_spec
        fragments: list[Tree | Future] = []
        pending_subtrees: list[_PendingSubtree] = []
        max_pending_subtrees = _PENDING_SUBTREES_PER_THREAD * root.cluster.n_threads
        n_finished_rows = 0
        stack = [(root, 0)]
        while stack:
            node, depth = stack.pop()
            statistics = node.compute_statistics(target_spec)
            summary = AggregatedNode(statistics, target_spec, self.policy, node.n_categories, depth)
            n_rows = statistics.n_rows
            self.executor.report_progress(
                f"splitting {n_rows:,} rows at depth {depth}; {n_finished_rows:,} are in leaves or local subtrees"
            )

            stump = None
            if summary.is_splittable and n_rows > self.local_subtree_max_rows:
                # Rebinding `node` releases the shards that were merged.
                node = node.merge_small_shards(n_rows, max_shard_rows=self.local_subtree_max_rows // 2)
                stump = self._split_node(node, summary)
            elif summary.is_splittable:
                pending_subtrees.append(_PendingSubtree(node, n_rows, depth, fragment_index=len(fragments)))

            if stump is None:
                fragments.append(summary.make_leaf())
                n_finished_rows += n_rows
            else:
                fragments.append(stump)
                stack.extend((child, depth + 1) for child in reversed(node.partition_children(stump)))

            if not stack or len(pending_subtrees) >= max_pending_subtrees:
                self._submit_subtrees(pending_subtrees, fragments)
                pending_subtrees.clear()
        return fragments

    def _submit_subtrees(self, subtrees: list[_PendingSubtree], fragments: list[Tree | Future]) -> None:
        """Submit a task for each of `subtrees`, largest first, and store its future in `fragments`."""
        for subtree in sorted(subtrees, key=lambda subtree: (subtree.n_rows, subtree.fragment_index), reverse=True):
            n_categories = subtree.node.n_categories
            grow_subtree = partial(_grow_local_subtree, self.config, n_categories, self.roundings, subtree.depth)
            fragments[subtree.fragment_index] = subtree.node.run_on_one_worker(grow_subtree)

    def _assemble_tree(self, fragments: list[Tree | Future], cluster: Cluster) -> Tree:
        """Wait for the local subtrees, and join the preorder `fragments` into one tree."""
        subtrees: list[Tree] = []  # a stack: in reverse preorder, a stump's children are on top when it is reached
        for n_done, fragment in enumerate(reversed(fragments)):
            self.executor.report_progress(f"waiting for subtrees, {n_done / len(fragments):.0%} done")
            if not isinstance(fragment, Tree):
                subtrees.append(cluster.gather_results(fragment))
            elif fragment.node_count == 1:
                subtrees.append(fragment)
            else:
                child_ids = fragment.children(0)
                children = [subtrees.pop() for _ in child_ids]
                subtrees.append(fragment.replace_subtrees(np.array(child_ids), children))
        return subtrees[0]

    def _split_node(self, node: ShardedNode, summary: AggregatedNode) -> Tree | None:
        """Return a stump with the best split of `node`, or None if the policy allows none."""
        return NodeSplitter(node, self.config.target_spec, self.policy, self.roundings).find_stump(summary)


def _grow_local_subtree(
    config: TreeTrainingConfig, n_categories: list[int | None], roundings: Array, depth: int, shard: Shard
) -> Tree:
    """Grow a tree in memory on `shard`, which holds all the rows of a node at `depth`."""
    executor = Executor()
    features = build_feature_index(shard.X, n_categories, executor, roundings)
    # `features` does not cover the table's other rows, so it cannot tell which surrogates are unused.
    policy = replace(config.policy, omits_unused_surrogates=False)
    root = RootSamples(np.arange(len(shard.y)), shard.weights, depth)
    return grow_trees(features, Target(config.target_spec, shard.y), policy, [root], executor)[0]
