"""C4.5rules (Quinlan, 1993, chapter 5): from the unpruned tree to a short, ordered list of rules."""

from typing import ClassVar

import numpy as np

from triarbor.learn.backend.base import TrainingData
from triarbor.learn.backend.local import LocalData
from triarbor.learn.fit_result import FitResult
from triarbor.learn.learner import NODE_LIMIT_NAMES, Finalizer, Learner, reject_validation_data
from triarbor.learn.parameters.declaration import get_parameter_values
from triarbor.learn.parameters.trees import C45Params, C45RulesParams
from triarbor.learn.rules.extraction import CandidateRule, RuleSamples, extract_rules
from triarbor.learn.rules.ordering import build_rule_set, order_rules
from triarbor.learn.rules.selection import choose_rules, compute_clause_bits, compute_rule_bits
from triarbor.learn.training_set import TrainingSet
from triarbor.learn.trees.c45 import C45Learner
from triarbor.learn.validation.folds import make_seed
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor


class C45RulesLearner(Learner[C45RulesParams]):
    """Turns the paths of C4.5's unpruned tree into rules, simplifies them, and selects a subset for each class."""

    default_grid: ClassVar = {"confidence": [0.05, 0.1, 0.25, 0.5], "min_samples_leaf": [2, 5, 10]}
    counts_weights_as_cases = True
    is_compared = False

    def grow_model(self, data: TrainingData, validation_data: TrainingData | None = None) -> Finalizer[C45RulesParams]:
        assert isinstance(data, LocalData)
        reject_validation_data(validation_data)
        executor = data.executor
        seed = make_seed(self.params.random_state)
        tree_learner = C45Learner(_make_tree_params(self.params))
        encoded_data = tree_learner.encode_data(data)
        finalize_tree = tree_learner.grow_encoded(encoded_data, seed)
        samples = _select_samples(encoded_data.training_set)
        clause_bits = compute_clause_bits(encoded_data.training_set)

        def finalize_model(params: C45RulesParams) -> FitResult:
            tree_model = finalize_tree(_make_tree_params(params)).model
            assert isinstance(tree_model, TreeModel)
            candidates = list(extract_rules(tree_model, samples, float(params.confidence), executor))
            rules_by_class = _select_rules_by_class(candidates, samples, clause_bits, seed, executor)
            return FitResult(build_rule_set(tree_model, order_rules(rules_by_class, samples), samples))

        return finalize_model

    def get_finalizer_parameter_names(self) -> frozenset[str]:
        return NODE_LIMIT_NAMES | {"confidence"}


def _make_tree_params(params: C45RulesParams) -> C45Params:
    return C45Params(pruning="none", **get_parameter_values(params))


def _select_samples(training_set: TrainingSet) -> RuleSamples:
    """Return the rows that have a positive weight."""
    dataset = training_set.dataset
    y = dataset.y[dataset.sample_indices]
    weights = dataset.weights_or_ones[dataset.sample_indices]
    X = np.asfortranarray(training_set.X[dataset.sample_indices])
    return RuleSamples(X, y, weights, np.bincount(y, weights, dataset.class_count))


def _select_rules_by_class(
    candidates: list[CandidateRule], samples: RuleSamples, clause_bits: Array, seed: int, executor: Executor
) -> list[list[CandidateRule]]:
    """Return, for each class, the subset of its rules with the shortest description, most accurate first."""
    rng = np.random.default_rng(seed)
    rules_by_class = []
    for class_index in range(len(samples.class_weights)):
        rules = [rule for rule in candidates if rule.class_index == class_index]
        covered_rows = [rule.covered_rows for rule in rules]
        rule_bits = np.array([compute_rule_bits(rule.clauses, clause_bits) for rule in rules])
        rule_indices = choose_rules(covered_rows, rule_bits, samples.y == class_index, samples.weights, rng, executor)
        rules_by_class.append(sorted((rules[index] for index in rule_indices), key=lambda rule: rule.error_rate))
    return rules_by_class
