"""Scoring the candidates of a grid search on each fold, growing one tree for all candidates that can share it."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing

from triarbor.data.dataset import read_dataset
from triarbor.data.table import read_features
from triarbor.learn.model_selection.search import fit_candidates, group_by_growth
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

# The scores and times of one candidate on one fold, with the keys that `GridSearchCV._format_results` reads.
FoldScores = dict[str, Any]


class Samples(NamedTuple):
    """The user's arguments, each of any type that scikit-learn can index."""

    X: Any
    y: Any
    sample_weight: Any

    def select_rows(self, row_indices: Array) -> "Samples":
        return Samples(
            X=_safe_indexing(self.X, row_indices),
            y=_safe_indexing(self.y, row_indices),
            sample_weight=None if self.sample_weight is None else _safe_indexing(self.sample_weight, row_indices),
        )


@dataclass(frozen=True, kw_only=True)
class CandidateScorer:
    """Fits and scores `candidates`, which are unfitted estimators of one class with valid parameters."""

    candidates: Sequence[Any]
    is_regression: bool
    fit_samples: Samples
    score_samples: Samples  # the same, except that metadata routing may give the scorers other weights
    scorers: Any  # from `GridSearchCV._get_scorers`
    scores_by_accuracy: bool  # `scorers` computes only the accuracy
    error_score: Any
    return_train_score: bool

    def score_folds(self, splits: Sequence[tuple[Array, Array]], executor: Executor) -> list[FoldScores]:
        """Return the result of each candidate on each of the (train, test) `splits`, by candidate and then by fold."""
        groups = group_by_growth(self.candidates)
        scores_by_fold = executor.map_sequential(partial(self._score_fold, splits, groups), range(len(splits)))
        return [scores[index] for index in range(len(self.candidates)) for scores in scores_by_fold]

    def _score_fold(
        self, splits: Sequence[tuple[Array, Array]], groups: list[list[int]], fold_index: int, executor: Executor
    ) -> dict[int, FoldScores]:
        """Return the results on the fold at `fold_index`, by candidate index. `groups` is from `group_by_growth`."""
        train_indices, test_indices = splits[fold_index]
        train_samples = self.fit_samples.select_rows(train_indices)
        dataset = read_dataset(train_samples.X, train_samples.y, train_samples.sample_weight, self.is_regression)
        score_functions = {"test_scores": self._make_score_function(test_indices)}
        if self.return_train_score:
            score_functions["train_scores"] = self._make_score_function(train_indices)

        scores_by_candidate = {}
        with executor.track_stage(f"fold {fold_index + 1} of {len(splits)}"):
            for candidate_index, result, fit_seconds in fit_candidates(self.candidates, groups, dataset, executor):
                start_time = time.perf_counter()
                estimator = copy.copy(self.candidates[candidate_index])
                estimator._set_fit_result(result)
                scores = {key: compute_score(estimator) for key, compute_score in score_functions.items()}
                scores["fit_time"] = fit_seconds
                scores["score_time"] = time.perf_counter() - start_time
                scores_by_candidate[candidate_index] = scores
        return scores_by_candidate

    def _make_score_function(self, row_indices: Array) -> Callable[[Any], Any]:
        """Return the function that scores a fitted estimator on the samples at `row_indices`."""
        X, y, sample_weight = self.score_samples.select_rows(row_indices)
        if self.scores_by_accuracy:
            # scikit-learn's validation of the labels takes longer than pruning the tree and predicting them.
            table = read_features(X)
            labels = np.asarray(y).reshape(-1)
            return lambda estimator: float(np.average(estimator.predict(table) == labels, weights=sample_weight))

        # A private function, so it is imported only after the version of scikit-learn has been checked.
        from sklearn.model_selection._validation import _score

        score_params = {} if sample_weight is None else {"sample_weight": sample_weight}
        return lambda estimator: _score(estimator, X, y, self.scorers, score_params, self.error_score)
