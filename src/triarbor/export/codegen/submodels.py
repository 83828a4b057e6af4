"""Any model in additive form: a baseline, submodels whose outputs are summed, and a link function."""

from typing import NamedTuple

import numpy as np

from triarbor.errors import InputError, Option
from triarbor.model.base import Model
from triarbor.model.ensemble import Ensemble, Link
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY
from triarbor.model.limits import MAX_EXPORTED_OUTPUTS
from triarbor.model.rule_set import RuleSet
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Float64Array


class Submodel(NamedTuple):
    """One tree or rule list of an `AdditiveModel`."""

    model: TreeModel | RuleSet
    first_output: int  # index of the raw prediction to which `model.outputs[:, 0]` is added

    @property
    def has_fractional_instances(self) -> bool:
        """Whether some node distributes a row with a missing value over all its children, as C4.5 does."""
        if not isinstance(self.model, TreeModel):
            return False
        return bool((self.model.tree.nodes["default_branch"] == DISTRIBUTE_FRACTIONALLY).any())

    @property
    def output_indices(self) -> range:
        """The indices of the raw predictions to which the columns of `model.outputs` are added."""
        return range(self.first_output, self.first_output + self.model.outputs.shape[1])


class AdditiveModel(NamedTuple):
    """A model whose outputs are the inverse of `link` applied to `baseline_prediction` plus all `submodels`."""

    submodels: list[Submodel]
    baseline_prediction: Float64Array  # shape (n_outputs,)
    link: Link


def count_outputs(model: Model) -> int:
    """Return the number of output values that an export to code lists: one per node and class, or one per rule."""
    if isinstance(model, Ensemble):
        outputs_per_node = len(model.baseline_prediction) if model.link == "mean" else 1
        return outputs_per_node * sum(tree.node_count for tree in model.trees)
    if isinstance(model, TreeModel):
        return model.tree.value.size
    return model.n_leaves


def to_additive_model(model: Model) -> AdditiveModel:
    """Return `model` in additive form. Raise InputError if it has more than `MAX_EXPORTED_OUTPUTS` output values."""
    output_count = count_outputs(model)
    if output_count > MAX_EXPORTED_OUTPUTS:
        raise InputError(
            f"The model has {output_count:,} output values (nodes times classes); "
            f"the limit for an export to code is {MAX_EXPORTED_OUTPUTS:,}. Set ",
            Option("min_samples_leaf"),
            " or ",
            Option("max_depth"),
            ", use fewer trees, or deploy the model file.",
        )
    if isinstance(model, Ensemble):
        submodels = [
            Submodel(tree_model, model.get_first_output(tree_index))
            for tree_index, tree_model in enumerate(model.tree_models)
        ]
        return AdditiveModel(submodels, model.baseline_prediction, model.link)
    assert isinstance(model, TreeModel | RuleSet)
    baseline_prediction = np.zeros(model.outputs.shape[1])
    return AdditiveModel([Submodel(model, first_output=0)], baseline_prediction, "identity")
