"""The base class of the ensemble learners."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from triarbor.learn.learner import Learner
from triarbor.learn.parameters.ensembles import BoostingParams, ForestParams
from triarbor.learn.parameters.trees import SingleTreeParams

EnsembleParams = TypeVar("EnsembleParams", bound=ForestParams | BoostingParams)


class EnsembleLearner(Learner[EnsembleParams]):
    """A learner whose fit with a smaller `n_estimators` is a prefix of a larger one, so they share a growth."""

    @abstractmethod
    def make_tree_params(self) -> SingleTreeParams:
        """Return the parameters of the single-tree estimators in `estimators_`."""

    def get_finalizer_parameter_names(self) -> frozenset[str]:
        return frozenset({"n_estimators"})

    def _select_template_params(self, group: Sequence[EnsembleParams]) -> EnsembleParams:
        return max(group, key=lambda params: params.n_estimators)

    def make_warm_up_params(self) -> EnsembleParams:
        return replace(self.params, n_estimators=1)
