"""The `--tree` flag of `show` and `export`."""

from triarbor.errors import InputError
from triarbor.model.base import Model
from triarbor.model.ensemble import Ensemble


def select_tree(model: Model, tree_index: int | None) -> Model:
    """Return the tree at `tree_index` of an ensemble, or `model` itself if `tree_index` is None."""
    if tree_index is None:
        return model
    if not isinstance(model, Ensemble):
        raise InputError("--tree selects one tree of a forest or a boosting model, but this model is neither.")
    if tree_index >= len(model.trees):
        raise InputError(f"--tree must be from 0 to {len(model.trees) - 1}.")
    return model.tree_models[tree_index]
