"""The cost-complexity subtrees of a grown tree, and the one that was selected."""

from dataclasses import dataclass, field, replace

import numpy as np

from triarbor.errors import InputError
from triarbor.learn.pruning.cost_complexity import PenaltyName, PruningPath
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array


@dataclass(frozen=True)
class PruningResult:
    """A pruning path, with the selected penalty and the results of cross-validation."""

    path: PruningPath
    selected_penalty: float | None  # None for the tree as grown
    table_min_penalty: float = 0.0  # `table` ends at this penalty
    cv_table: Array | None = None  # `table`, if cross-validation has filled it
    n_folds: int = 0
    # Empty unless `path.grown_model` is only the saved part of the grown tree. A lower penalty would need the rest.
    min_penalties: dict[PenaltyName, float] = field(default_factory=dict)

    @property
    def model(self) -> TreeModel:
        """The selected subtree."""
        if self.selected_penalty is None:
            return self.path.grown_model
        return self.path.prune(self.selected_penalty)

    @property
    def table(self) -> Array:
        """A row per subtree, smallest first: penalty, splits, relative error, cross-validated error, standard error."""
        if self.cv_table is not None:
            return self.cv_table.copy()
        penalties, split_counts, risks = self.path.list_subtrees(self.table_min_penalty)
        relative_errors = risks / (risks[0] or 1.0)
        return np.column_stack([penalties, split_counts, relative_errors, np.full((len(risks), 2), np.nan)])

    def select_subtree(self, cp: float | None, ccp_alpha: float | None, n_leaves: int | None) -> "PruningResult":
        """Return a copy that selects the subtree for the one argument that is not None."""
        if n_leaves is not None:
            return self._select_by_leaf_count(n_leaves)
        penalty_name, penalty = get_fixed_penalty(cp, ccp_alpha) or (self.path.penalty_name, None)
        min_penalty = self.min_penalties.get(penalty_name, 0.0)
        if penalty_name == self.path.penalty_name:
            result = replace(self, selected_penalty=penalty)
        else:
            path = PruningPath(self.path.grown_model, penalty_name)
            result = PruningResult(path, penalty, min_penalty, min_penalties=self.min_penalties)
        if self.min_penalties and result.path.add_tie_tolerance(np.array(penalty)) < min_penalty:
            raise self._make_missing_splits_error(f"{penalty_name}={penalty:g}")
        return result

    def _select_by_leaf_count(self, n_leaves: int) -> "PruningResult":
        """Select the largest subtree that has at most `n_leaves` leaves."""
        if self.min_penalties and n_leaves > self.path.grown_model.n_leaves:
            raise self._make_missing_splits_error(f"n_leaves={n_leaves}")
        penalties, split_counts, _ = self.path.list_subtrees(self.table_min_penalty if self.min_penalties else 0.0)
        return replace(self, selected_penalty=float(penalties[split_counts < n_leaves][-1]))

    def _make_missing_splits_error(self, request: str) -> InputError:
        """Return the error for a `request` that needs splits that were not saved. It names both front ends' options."""
        leaf_count = self.path.grown_model.n_leaves
        return InputError(
            f"prune({request}) needs splits beyond the {leaf_count:,} leaves that were saved or pickled. "
            "Fit again, and keep the unpruned tree with save(model, path, include_grown_tree=True) or "
            "--include-grown-tree."
        )


def get_fixed_penalty(cp: float | None, ccp_alpha: float | None) -> tuple[PenaltyName, float] | None:
    """Return the name and value of whichever parameter is set, or None if neither is."""
    if cp is not None and ccp_alpha is not None:
        raise InputError("Give cp or ccp_alpha, not both: each fixes the penalty.")
    if cp is not None:
        return "cp", float(cp)
    if ccp_alpha is not None:
        return "ccp_alpha", float(ccp_alpha)
    return None
