"""A grid search that grows each tree only once."""

import copy
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, Self, cast

import numpy as np
import sklearn
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable

from triarbor.data.dataset import read_class_labels, read_dataset
from triarbor.data.frames import collect_record_batches
from triarbor.data.table import is_dask_collection
from triarbor.distributed import run_on_whole_table
from triarbor.errors import InputError
from triarbor.estimators.base import Classifier, Estimator
from triarbor.estimators.parameter_names import ParameterSuggestionMixin
from triarbor.estimators.pickling import FullCopyMixin
from triarbor.estimators.public import public_estimator
from triarbor.estimators.search_redaction import redact_inner_folds
from triarbor.estimators.search_scoring import CandidateScorer, FoldScores, Samples
from triarbor.learn.model_selection.search import disable_unused_surrogates
from triarbor.learn.parameters.declaration import check_parameters
from triarbor.learn.persistence.redaction import has_row_indices
from triarbor.utils.parallel import Executor

# Sharing the growth needs private methods of GridSearchCV. Any other version gets its public `fit`.
_TESTED_SKLEARN_VERSIONS = ("1.9.", "1.10.")


@public_estimator
class TreeSearchCV(FullCopyMixin, ParameterSuggestionMixin, GridSearchCV):
    """A faster `GridSearchCV` for triarbor's estimators, with the same parameters and results.

    Each fold is sorted once, and a tree is grown once for each combination of the parameters that change the splits.
    The candidates that differ in `max_depth`, `min_samples_split` or pruning are obtained by pruning that tree. Where
    that would not be exact, as for a pipeline, each candidate is fitted separately, as in `GridSearchCV`.

    Parameters
    ----------
    estimator : estimator
        The estimator to tune: a triarbor estimator, or any other that `GridSearchCV` accepts.
    param_grid : dict or list of dicts
        The values to try, by parameter name. A list of dicts is the union of their grids.
    scoring : str, callable, list, tuple or dict, default=None
        The metric or metrics that evaluate a candidate on a test fold. None means the estimator's `score` method.
    cv : int, cross-validation splitter or iterable of (train, test) indices, default=None
        The cross-validation folds. None means 5. A number of folds is stratified for a classifier.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate on all samples. With several metrics, the name of the one that selects it.
        A callable takes `cv_results_`, and returns `best_index_`.
    return_train_score : bool, default=False
        Whether `cv_results_` includes the scores on the training folds.
    error_score : 'raise' or float, default=np.nan
        The score of a candidate whose fit fails, or 'raise' to raise its error.
    n_jobs : int, default=None
        The number of threads, which overrides that of `estimator`. If the candidates are fitted separately, it is the
        number of parallel jobs, as in `GridSearchCV`.
    pre_dispatch : int or str, default='2*n_jobs'
        The number of jobs dispatched in advance, if the candidates are fitted separately.
    verbose : int, default=0
        The verbosity, if the candidates are fitted separately.

    Attributes
    ----------
    best_estimator_ : estimator
        The best candidate, fitted on all samples. Defined only with `refit`.
    best_params_ : dict
        The parameters of the best candidate.
    best_score_ : float
        The mean cross-validated score of the best candidate. Not defined if `refit` is a callable.
    best_index_ : int
        The index of the best candidate in `cv_results_`.
    cv_results_ : dict of ndarrays
        The parameters, scores and times of every candidate, with the keys of `GridSearchCV.cv_results_`.
    scorer_ : callable or dict
        The scorer, or the scorers by name.
    multimetric_ : bool
        Whether there are several metrics.
    n_splits_ : int
        The number of folds.
    refit_time_ : float
        The time taken to fit `best_estimator_`, in seconds.
    classes_ : ndarray of shape (n_classes,)
        The class labels of `best_estimator_`, if it is a classifier.
    n_features_in_ : int
        The number of features seen during `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        The feature names seen during `fit`. Defined only if `X` had column names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from triarbor import CARTClassifier, TreeSearchCV
    >>> X, y = load_iris(return_X_y=True)
    >>> search = TreeSearchCV(CARTClassifier(pruning="none"), {"max_depth": [1, 3]}).fit(X, y)
    >>> search.best_params_
    {'max_depth': 3}
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate by cross-validation, and refit the best.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features. A Dask table is collected on each worker.
        y : array-like of shape (n_samples,)
            The class labels or regression targets.
        **params : dict
            `sample_weight` for the estimator and the scorers, and `groups` for the splitter. With any other argument,
            the candidates are fitted separately.

        Returns
        -------
        self : object
            The fitted search.
        """
        original_cv: Any = self.get_params(deep=False)["cv"]
        if isinstance(original_cv, Iterator):
            self.cv = list(original_cv)  # the folds may be needed twice
        try:
            if is_dask_collection(X):
                return self._fit_on_cluster(X, y, params)
            return self._fit_locally(X, y, params)
        finally:
            self.cv = original_cv

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Return the score of the best estimator.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The true class labels or regression targets, of any type that `fit` accepts.
        **params : dict
            Arguments for the scorer, if metadata routing is enabled.

        Returns
        -------
        float
            The score by `scoring`, or by the estimator's `score` method if `scoring` is None.
        """
        if not is_dask_collection(y):
            y = self._convert_labels(y)
        return super().score(X, y, **params)

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes. A fitted search is pickled without the row indices of any folds."""
        state = dict(super().__getstate__())
        if "n_splits_" not in state:
            return state
        if has_row_indices(self.cv):
            state["cv"] = self.n_splits_
        return state | redact_inner_folds(state)

    def _convert_labels(self, y: Any) -> Any:
        """Return `y` with the labels that the estimator predicts, if scikit-learn would reject the original ones."""
        if not (isinstance(self.estimator, Classifier) and _has_object_labels(y)):
            return y
        labels = read_class_labels(y)
        if hasattr(y, "name"):  # a pandas series, whose name becomes the target's
            return type(y)(labels, y.index, name=y.name)
        return labels

    def _fit_on_cluster(self, X: Any, y: Any, params: dict[str, Any]) -> Self:
        sample_weight = params.pop("sample_weight", None)
        fit_search = partial(_fit_on_worker, clone(self), params)
        search_attributes, estimator_attributes = run_on_whole_table(fit_search, X, y, sample_weight, "TreeSearchCV")
        self.__dict__.update(search_attributes)
        if estimator_attributes:
            vars(self.best_estimator_).update(estimator_attributes)
        return self

    def _fit_locally(self, X: Any, y: Any, params: dict[str, Any]) -> Self:
        X = collect_record_batches(X)
        y = self._convert_labels(y)
        if y is not None and self._can_share_growth(params):
            try:
                return self._fit_with_shared_growth(X, y, params)
            except InputError:
                if self.error_score == "raise":
                    raise
        # This also gives `error_score` to the candidates that cannot be fitted, and warns with the cause.
        return cast(Self, super().fit(X, y, **params))

    def _can_share_growth(self, params: dict[str, Any]) -> bool:
        # False for a pipeline, and for a subclass that overrides `fit`.
        has_standard_fit = getattr(type(self.estimator), "fit", None) is Estimator.fit
        has_supported_names = params.keys() <= {"sample_weight", "groups"}
        has_per_sample_params = has_supported_names and not any(map(np.isscalar, params.values()))
        has_callbacks = bool(getattr(self, "_skl_callbacks", None))
        is_tested_version = sklearn.__version__.startswith(_TESTED_SKLEARN_VERSIONS)
        return has_standard_fit and has_per_sample_params and is_tested_version and not has_callbacks

    def _fit_with_shared_growth(self, X: Any, y: Any, params: dict[str, Any]) -> Self:
        """Set the same attributes as `GridSearchCV.fit`."""
        self._validate_params()
        X, y = indexable(X, y)
        scorers, refit_metric = self._get_scorers()
        routed_params = self._get_routed_params_for_fit(params)
        candidate_params = list(ParameterGrid(self.param_grid))
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, **routed_params.splitter.split))
        if not candidate_params or not splits:
            raise InputError("There is nothing to search: param_grid has no candidates, or cv has no folds.")

        scorer = self._make_candidate_scorer(candidate_params, X, y, routed_params, scorers)
        with Executor(self.n_jobs or self.estimator.n_jobs) as executor:
            fold_scores = scorer.score_folds(splits, executor)

        self.n_splits_ = len(splits)
        self.multimetric_ = isinstance(fold_scores[0]["test_scores"], dict)
        self.cv_results_ = self._format_results(candidate_params, len(splits), fold_scores)
        self.scorer_ = getattr(scorers, "_scorers", scorers)
        self._select_best_candidate(candidate_params, fold_scores, refit_metric)
        if self.refit:
            self._refit_best_candidate(X, y, routed_params.estimator.fit)
        return self

    def _make_candidate_scorer(
        self, candidate_params: list[dict[str, Any]], X: Any, y: Any, routed_params: Any, scorers: Any
    ) -> CandidateScorer:
        """Return the scorer of the candidates. Raise InputError if the data or any candidate is invalid."""
        base_estimator = clone(self.estimator)
        is_regression = is_regressor(base_estimator)
        candidates = [copy.copy(base_estimator).set_params(**values) for values in candidate_params]
        for candidate in candidates:
            check_parameters(candidate)

        fit_weights = routed_params.estimator.fit.get("sample_weight")
        score_weights = routed_params.scorer.score.get("sample_weight")
        dataset = read_dataset(X, y, fit_weights, is_regression)
        if isinstance(self.scoring, str | list | tuple | set | None):  # a custom scorer may inspect the surrogates
            candidates = disable_unused_surrogates(candidates, dataset)
        return CandidateScorer(
            candidates=candidates,
            is_regression=is_regression,
            fit_samples=Samples(X, y, fit_weights),
            score_samples=Samples(X, y, score_weights),
            scorers=scorers,
            scores_by_accuracy=is_classifier(base_estimator) and self.scoring in (None, "accuracy"),
            error_score=self.error_score,
            return_train_score=self.return_train_score,
        )

    def _select_best_candidate(
        self, candidate_params: list[dict[str, Any]], fold_scores: list[FoldScores], refit_metric: Any
    ) -> None:
        """Set `best_index_`, `best_params_` and `best_score_`, where `GridSearchCV` defines them."""
        if self.multimetric_:
            self._check_refit_for_multimetric(fold_scores[0]["test_scores"])
            if not self.refit:
                return
            refit_metric = self.refit
        self.best_index_ = self._select_best_index(self.refit, refit_metric, self.cv_results_)
        self.best_params_ = candidate_params[self.best_index_]
        if not callable(self.refit):
            self.best_score_ = self.cv_results_[f"mean_test_{refit_metric}"][self.best_index_]

    def _refit_best_candidate(self, X: Any, y: Any, fit_params: dict[str, Any]) -> None:
        start_time = time.perf_counter()
        estimator = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        self.best_estimator_ = estimator.fit(X, y, **fit_params)
        self.refit_time_ = time.perf_counter() - start_time
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _fit_on_worker(
    search: TreeSearchCV, params: dict[str, Any], X: Any, y: Any, sample_weight: Any
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Fit `search`, and return its attributes and those of its best estimator. Their own pickles would omit some."""
    if sample_weight is not None:
        params = params | {"sample_weight": sample_weight}
    search.fit(X, y, **params)
    estimator_attributes = vars(search.best_estimator_) if search.refit else {}
    return dict(vars(search)), estimator_attributes


def _has_object_labels(y: Any) -> bool:
    """Return whether `y` holds non-string objects, such as intervals, which scikit-learn rejects as class labels."""
    dtype_kind = getattr(getattr(y, "dtype", None), "kind", "")
    return dtype_kind == "O" and not isinstance(np.asarray(y).flat[0], str)
