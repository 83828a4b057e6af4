"""Exact cost-complexity pruning: the smallest subtree that minimizes risk + penalty * leaves, for every penalty."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from triarbor.engine import WeakestLinks, find_weakest_links
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array, reduce_rows

# With "cp", risk is the cost of misclassification, and the penalty a fraction of the root's, as in rpart. With
# "ccp_alpha", risk is impurity, and the penalty is per unit of weight, as in scikit-learn. A regressor has one risk.
PenaltyName = Literal["cp", "ccp_alpha"]
PENALTY_NAMES: tuple[PenaltyName, ...] = ("cp", "ccp_alpha")

_CP_TIE_TOLERANCE = 1e-10  # absolute
_ALPHA_TIE_TOLERANCE = 1e-9  # relative


class SubtreeSequence(NamedTuple):
    """The subtrees on a path, smallest first. Each is optimal from its own penalty up to that of the one before."""

    penalties: Array
    n_splits: Array
    risks: Array


@dataclass(frozen=True)
class PruningPath:
    """The nested subtrees of `grown_model` that the penalty `penalty_name` selects."""

    grown_model: TreeModel
    penalty_name: PenaltyName

    @cached_property
    def risks(self) -> Array:
        """The risk of each node as a leaf."""
        model = self.grown_model
        if self.penalty_name == "ccp_alpha" or model.classes is None:
            return model.tree.nodes["total_impurity"]
        class_weights = model.adjusted_weights
        if model.loss is None:
            return np.asarray(reduce_rows(np.add, class_weights) - reduce_rows(np.maximum, class_weights))
        return reduce_rows(np.minimum, class_weights @ model.loss)

    @property
    def penalty_unit(self) -> float:
        """The risk per leaf that corresponds to a penalty of 1."""
        unit = self.risks[0] if self.penalty_name == "cp" else self.grown_model.tree.nodes["weight"][0]
        return float(unit) or 1.0

    @cached_property
    def weakest_links(self) -> WeakestLinks:
        """The alphas in units of risk per leaf, and the risk reductions that they derive from."""
        return find_weakest_links(self.grown_model.tree, self.risks)

    @cached_property
    def effective_alphas(self) -> Array:
        """For each node, the lowest penalty at which it has no split."""
        return self.weakest_links.alphas / self.penalty_unit

    def add_tie_tolerance(self, penalties: Array) -> Array:
        """Return the highest effective alpha that each penalty prunes, so that rounding cannot separate ties."""
        if self.penalty_name == "cp":
            return penalties + _CP_TIE_TOLERANCE
        # As in scikit-learn, 0 prunes nothing.
        return np.where(penalties > 0, penalties * (1 + _ALPHA_TIE_TOLERANCE), -1.0)

    def prune(self, penalty: float) -> TreeModel:
        """Return the smallest subtree that is optimal at `penalty`."""
        tree = self.grown_model.tree
        if tree.node_count == 1 or (penalty == 0 and self.penalty_name == "ccp_alpha"):
            return self.grown_model
        leaf_mask = self.effective_alphas <= self.add_tie_tolerance(np.array(penalty))
        return replace(self.grown_model, tree=tree.prune_nodes(leaf_mask))

    def list_subtrees(self, min_penalty: float = 0.0) -> SubtreeSequence:
        """Return the distinct subtrees for the penalties from `min_penalty` up."""
        split_ids = np.flatnonzero(~self.grown_model.tree.is_leaf)
        split_ids = split_ids[self.effective_alphas[split_ids].argsort()]
        # Any positive penalty prunes a split that reduces no risk, so the smallest positive float stands for those.
        alphas = np.maximum(self.effective_alphas[split_ids], np.finfo(float).tiny)
        penalties = np.append(min_penalty, self._select_distinct_alphas(alphas, min_penalty))[::-1]
        split_counts = len(split_ids) - alphas.searchsorted(self.add_tie_tolerance(penalties), "right")
        total_reductions = np.append(0, self.weakest_links.risk_reductions[split_ids][::-1].cumsum())
        return SubtreeSequence(penalties, split_counts, np.maximum(self.risks[0] - total_reductions[split_counts], 0))

    def _select_distinct_alphas(self, sorted_alphas: Array, min_penalty: float) -> Array:
        """Return the `sorted_alphas` above `min_penalty`, keeping the first of each run that ties within tolerance."""
        alphas = sorted_alphas[sorted_alphas > self.add_tie_tolerance(np.array(min_penalty))]
        limits = self.add_tie_tolerance(alphas)
        # An alpha that does not tie with its predecessor starts a run. So does the first one beyond another run.
        is_selected = np.ones(len(alphas) + 1, bool)  # the last element stands for the end of `alphas`
        is_selected[1:-1] = alphas[1:] > limits[:-1]
        run_starts = (is_selected[:-1] & ~is_selected[1:]).nonzero()[0]
        while len(run_starts):
            run_stops = alphas.searchsorted(limits[run_starts], "right")
            run_starts = run_stops[~is_selected[run_stops]]
            is_selected[run_starts] = True
        return np.asarray(alphas[is_selected[:-1]])
