"""The algorithms, by the names that the command line and model files use. Importing this does not import Numba."""

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from triarbor.learn.parameters import ensembles, trees
from triarbor.model.base import Model
from triarbor.model.ensemble import Ensemble
from triarbor.model.rule_set import RuleSet
from triarbor.model.tree_model import TreeModel

if TYPE_CHECKING:
    from triarbor.learn.learner import Learner

_resolve_cached = cache(resolve_name)


class LearnerSpec(NamedTuple):
    """An algorithm for one task: classification or regression."""

    params_type: type[trees.CommonParams]
    learner_path: str  # "module:class", relative to this package

    def load_learner_type(self) -> "type[Learner[Any]]":
        return _resolve_cached(f"{__package__}.{self.learner_path}")


class Algorithm(NamedTuple):
    title: str
    estimator_prefix: str  # followed by "Classifier" or "Regressor", it names the estimator
    model_type: type[Model]
    classifier: LearnerSpec
    regressor: LearnerSpec | None = None

    def get_spec(self, is_regression: bool) -> LearnerSpec | None:
        return self.regressor if is_regression else self.classifier


ALGORITHMS = {
    "id3": Algorithm("ID3", "ID3", TreeModel, LearnerSpec(trees.ID3Params, "trees.id3:ID3Learner")),
    "c45": Algorithm("C4.5", "C45", TreeModel, LearnerSpec(trees.C45Params, "trees.c45:C45Learner")),
    "c45-rules": Algorithm(
        "C4.5 rules", "C45Rules", RuleSet, LearnerSpec(trees.C45RulesParams, "rules.c45_rules:C45RulesLearner")
    ),
    "cart": Algorithm(
        "CART",
        "CART",
        TreeModel,
        LearnerSpec(trees.CARTClassifierParams, "trees.cart:CARTClassifierLearner"),
        LearnerSpec(trees.CARTRegressorParams, "trees.cart:CARTRegressorLearner"),
    ),
    "forest": Algorithm(
        "Random forest",
        "RandomForest",
        Ensemble,
        LearnerSpec(ensembles.ForestClassifierParams, "ensemble.forest:ForestClassifierLearner"),
        LearnerSpec(ensembles.ForestRegressorParams, "ensemble.forest:ForestRegressorLearner"),
    ),
    "boosting": Algorithm(
        "Boosting",
        "GradientBoosting",
        Ensemble,
        LearnerSpec(ensembles.BoostingClassifierParams, "ensemble.boosting:BoostingClassifierLearner"),
        LearnerSpec(ensembles.BoostingRegressorParams, "ensemble.boosting:BoostingRegressorLearner"),
    ),
}


class EstimatorEntry(NamedTuple):
    """An algorithm and a task, under the name of their estimator."""

    name: str
    algorithm: Algorithm
    spec: LearnerSpec
    is_regression: bool


def _list_estimators() -> dict[str, EstimatorEntry]:
    entries = {}
    for algorithm in ALGORITHMS.values():
        for suffix, is_regression in (("Classifier", False), ("Regressor", True)):
            spec = algorithm.get_spec(is_regression)
            if spec:
                name = algorithm.estimator_prefix + suffix
                entries[name] = EstimatorEntry(name, algorithm, spec, is_regression)
    return entries


ESTIMATORS = _list_estimators()


def find_entry(params: object) -> EstimatorEntry | None:
    """Return the entry for a parameter object or an estimator, or None for any other object."""
    return next((entry for entry in ESTIMATORS.values() if isinstance(params, entry.spec.params_type)), None)


def make_learner(params: trees.CommonParams) -> "Learner[Any]":
    """Return the learner for a parameter object or an estimator."""
    entry = find_entry(params)
    assert entry
    return entry.spec.load_learner_type()(params)
