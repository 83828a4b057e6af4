"""One node whose targets have been summarized, as the growth loop does before it searches the node."""

import numpy as np

from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.exact.samples import ExactSamples, load_task_samples
from triarbor.engine.exact.trees import RootSamples, Target, make_exact_grower, make_task_queue
from triarbor.engine.growth.grower import start_root
from triarbor.engine.growth.limits import GrowthBudget
from triarbor.engine.growth.policy import GrowthPolicy
from triarbor.engine.growth.state import Grower
from triarbor.engine.growth.stopping import is_splittable
from triarbor.engine.preprocessing.feature_index import FeatureIndex
from triarbor.model.layout import CATEGORY_DTYPE, NODE_DTYPE, SPLIT_DTYPE, STOP_AT_NODE
from triarbor.model.tree import Tree
from triarbor.utils.parallel import Executor


class SummarizedNode:
    """The node of the samples of `root`, in a single-threaded grower of its own.

    Attributes
    ----------
    depth : int
        The depth of the node.
    sample_indices : ndarray of shape (n_samples,)
        The node's rows, in the order in which the grower holds them.
    grower, samples, state
        The arguments of the compiled steps. They are only for use within the engine.
    """

    def __init__(self, features: FeatureIndex, target: Target, policy: GrowthPolicy, root: RootSamples) -> None:
        queue = make_task_queue(target, [root], policy.seed)
        budget = GrowthBudget(queue.n_positions, target.spec.n_classes or 1, 1, Executor(), lambda: None)
        self.depth = root.depth
        self.sample_indices = queue.rows
        self.grower = make_exact_grower(features, target, policy, budget)
        self.grower.only_feature = root.only_feature
        assert isinstance(self.grower.samples, ExactSamples)
        self.samples = self.grower.samples

        n_samples = load_task_samples(self.samples, queue, 0)
        self._node_id = start_root(self.grower, n_samples, root.depth, int(queue.tasks["random_key"][0]))
        self.state = self.grower.states[self.grower.n_slots]
        self.grower.summarize_node(self.samples, self.grower, self.state)

    @property
    def total_impurity(self) -> float:
        """The node's impurity times its adjusted weight."""
        return float(self.grower.tree.nodes["total_impurity"][self._node_id])

    @property
    def is_splittable(self) -> bool:
        """Whether the growth loop would search the node."""
        return _is_node_splittable(self.grower, self._node_id, self.depth)

    def make_leaf(self) -> Tree:
        """Return the tree that consists of this node."""
        tree = self.grower.tree
        nodes = np.zeros(1, NODE_DTYPE)
        nodes["first_child"] = 1
        nodes["default_branch"] = STOP_AT_NODE
        for field in ("n_samples", "weight", "total_impurity"):
            nodes[field] = tree.nodes[field][self._node_id]
        value = tree.values[None, : tree.n_outputs].copy()
        return Tree(nodes, np.empty(0, SPLIT_DTYPE), np.empty(0, CATEGORY_DTYPE), value)


@subroutine
def _is_node_splittable(grower: Grower, node_id: int, depth: int) -> bool:
    return is_splittable(grower, node_id, depth)
