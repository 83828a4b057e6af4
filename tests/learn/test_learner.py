"""The `Learner` interface: what a finalizer can change, and what a new tree learner must implement."""

import numpy as np
import pytest
from support import make_mixed_table, make_unpruned

from triarbor import CARTClassifier
from triarbor.data.dataset import read_dataset
from triarbor.data.encoding import encode_table
from triarbor.engine import GrowthPolicy, TargetSpec
from triarbor.errors import InputError
from triarbor.learn.backend.base import TreeTrainingConfig
from triarbor.learn.backend.local import LocalData
from triarbor.learn.fit_result import FitResult
from triarbor.learn.fitting import fit_model
from triarbor.learn.inference import make_predictor
from triarbor.learn.model_selection.search import fit_candidates, group_by_growth
from triarbor.learn.parameters.declaration import check_parameters, get_parameter_values
from triarbor.learn.parameters.trees import CARTClassifierParams, ID3Params
from triarbor.learn.registry import ESTIMATORS, make_learner
from triarbor.learn.trees.base import TreeLearner
from triarbor.utils.parallel import Executor

# Values for each parameter that any finalizer can change. A learner is tested with those that it accepts.
FINALIZER_VALUES = {
    "ccp_alpha": [0.002, 0.05],
    "confidence": [0.001, 0.5],
    "cp": [0.002, 0.05],
    "cv_metric": ["brier", "error"],
    "cv_rule": ["min", "1se"],
    "max_depth": [1, 2, None],
    "min_samples_leaf": [1, 40],
    "min_samples_split": [2, 200],
    "n_estimators": [1, 3],
    "pruning": ["none", "pessimistic", "cv", "reduced_error"],
}


def list_finalizer_parameters():
    """Return (estimator name, parameter name) for each parameter that a learner has and its finalizer can change."""
    cases = []
    for estimator_name, entry in ESTIMATORS.items():
        params = entry.spec.params_type()
        names = make_learner(params).get_finalizer_parameter_names() & set(get_parameter_values(params))
        cases += [(estimator_name, name) for name in sorted(names)]
    return cases


def is_valid(params):
    try:
        check_parameters(params)
    except InputError:
        return False
    return True


def predict_dataset(model, dataset):
    """Return the class probabilities or the regression values of `model` for the rows of `dataset`."""
    X = encode_table(dataset.table, model.schema)
    return make_predictor(model).predict_outputs(X, Executor())


@pytest.mark.parametrize(("estimator_name", "parameter_name"), list_finalizer_parameters())
def test_the_finalizer_gives_the_result_of_a_separate_fit(spy_on, estimator_name, parameter_name):
    entry = ESTIMATORS[estimator_name]
    X, y = make_mixed_table(1, n_classes=0 if entry.is_regression else 3)
    dataset = read_dataset(X, y, sample_weight=None, regression=entry.is_regression)
    candidates = [entry.spec.params_type(**{parameter_name: value}) for value in FINALIZER_VALUES[parameter_name]]
    candidates = [params for params in candidates if is_valid(params)]

    growth_spy = spy_on(entry.spec.load_learner_type(), "grow_model")
    fits = list(fit_candidates(candidates, group_by_growth(candidates), dataset, Executor()))
    assert len(fits) == len(candidates)
    expected_growth_count = 2 if parameter_name == "pruning" else 1  # "reduced_error" grows on fewer samples
    assert growth_spy.call_count == expected_growth_count

    distinct_outputs = set()
    for fit in fits:
        actual = fit.result
        expected = fit_model(candidates[fit.candidate_index], dataset, Executor())
        outputs = predict_dataset(actual.model, dataset)
        np.testing.assert_array_equal(outputs, predict_dataset(expected.model, dataset))
        assert actual.model.n_leaves == expected.model.n_leaves
        assert actual.pruning_note == expected.pruning_note
        distinct_outputs.add(outputs.tobytes())
    assert len(distinct_outputs) == len(candidates)  # so a finalizer that ignored the parameter would fail


def test_node_limits_need_separate_growth_with_max_leaf_nodes():
    candidates = [CARTClassifierParams(max_leaf_nodes=8, max_depth=max_depth) for max_depth in (2, None)]
    assert group_by_growth(candidates) == [[0], [1]]


class MinimalTreeLearner(TreeLearner):
    """Splits by information gain, up to `max_depth`. It defines only the abstract methods."""

    def make_config(self, training_set, seed, total_weight=None):
        policy = GrowthPolicy(categorical_strategy="multiway", max_depth=self.params.max_depth)
        return TreeTrainingConfig(TargetSpec(self.criterion, training_set.n_classes), policy)

    def grow_encoded(self, encoded_data, seed):
        training_set = encoded_data.training_set
        config = self.make_config(training_set, seed)
        tree = encoded_data.grow_tree(config).get_tree(config.policy)
        return lambda params: FitResult(training_set.make_model(tree, self.criterion))

    def get_finalizer_parameter_names(self):
        return frozenset()


def test_a_tree_learner_needs_only_the_abstract_methods():
    defined_names = {name for name in vars(MinimalTreeLearner) if not name.startswith("_")}
    assert defined_names == TreeLearner.__abstractmethods__

    X, y = make_mixed_table(0)
    X = X.select_dtypes("number")
    dataset = read_dataset(X, y, sample_weight=None, regression=False)
    actual = MinimalTreeLearner(ID3Params(max_depth=3)).fit(LocalData(dataset, Executor())).model
    expected = make_unpruned(CARTClassifier, criterion="entropy", max_depth=3).fit(X, y)
    assert actual.depth == 3
    np.testing.assert_allclose(predict_dataset(actual, dataset), expected.predict_proba(X))


def test_a_tree_learner_inherits_reduced_error_pruning():
    X, y = make_mixed_table(0)
    data = LocalData(read_dataset(X, y, sample_weight=None, regression=False), Executor())
    unpruned = MinimalTreeLearner(ID3Params(pruning="none")).fit(data).model
    pruned = MinimalTreeLearner(ID3Params(pruning="reduced_error", validation_fraction=0.3)).fit(data).model
    assert pruned.tree.n_node_samples[0] == pytest.approx(280, abs=3)
    assert 1 < pruned.n_leaves < unpruned.n_leaves / 2
