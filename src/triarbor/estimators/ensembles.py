"""The random forest and gradient boosting estimators."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from triarbor.estimators import trees
from triarbor.estimators.base import Classifier, Estimator, requires_nonnegative_target
from triarbor.estimators.public import public_estimator
from triarbor.learn.ensemble.base import EnsembleLearner
from triarbor.learn.inference import EnsembleModelPredictor
from triarbor.learn.parameters.ensembles import (
    BoostingClassifierParams,
    BoostingRegressorParams,
    ForestClassifierParams,
    ForestRegressorParams,
)
from triarbor.learn.persistence.model_file import SavedModel
from triarbor.learn.registry import make_learner
from triarbor.learn.trees.base import TreeLearner
from triarbor.model.ensemble import Ensemble
from triarbor.model.packing import LazyTreeSequence
from triarbor.model.tree import Tree
from triarbor.utils.arrays import Array


class _EnsembleEstimator(Estimator):
    """The base class of the estimators whose model is an `Ensemble`."""

    @property
    def estimators_(self) -> Sequence[Any]:
        """sequence of estimators: The trees, each as a fitted single-tree estimator that is built on access.

        With more than two classes, each boosting iteration has one tree per class, in the order of `classes_`.
        """
        model = self._get_ensemble()
        tree_params = cast(EnsembleLearner[Any], make_learner(self._cast_to_params())).make_tree_params()
        tree_learner = cast(TreeLearner[Any], make_learner(tree_params))

        def make_estimator(tree: Tree) -> Any:
            saved = SavedModel(tree_params, tree_learner.make_unpruned_result(model.make_tree_model(tree)))
            return getattr(trees, saved.estimator_name)._from_saved_model(saved)

        return LazyTreeSequence(model.trees, make_estimator)

    def _get_ensemble(self) -> Ensemble:
        return cast(Ensemble, self.model_)

    def _get_training_metric(self, name: str) -> Array:
        """Return an entry of `FitResult.training_metrics`, or raise an AttributeError that says why it is absent."""
        metrics = self._fit_result.training_metrics if hasattr(self, "model_") else {}
        if name in metrics:
            return metrics[name]
        if "oob_score" in metrics:
            raise AttributeError(
                "Out-of-bag predictions describe individual training samples, so they are not pickled, and are saved "
                "only by save(model, path, include_grown_tree=True)."
            )
        raise AttributeError("Out-of-bag attributes require a forest that was fitted with oob_score=True.")


class _ForestEstimator(_EnsembleEstimator):
    @property
    def oob_score_(self) -> float:
        """float: The accuracy or R-squared of the out-of-bag predictions. Defined only with `oob_score=True`."""
        return float(self._get_training_metric("oob_score")[0])


@public_estimator
class RandomForestClassifier(Classifier, _ForestEstimator, ForestClassifierParams):
    """Breiman's random forest classifier, with exact splits.

    It predicts the mean of the class probabilities of its trees.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from triarbor import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = RandomForestClassifier(n_estimators=20, oob_score=True).fit(X, y)
    >>> model.predict([[5.0, 3.5, 1.4, 0.2]]).tolist()
    [0]
    >>> model.oob_score_ > 0.9
    True
    """

    @property
    def oob_decision_function_(self) -> Array:
        """ndarray of shape (n_samples, n_classes): The out-of-bag class probabilities of the training samples.

        They are NaN for a sample that every tree drew. Defined only with `oob_score=True`.
        """
        return self._get_training_metric("oob_answers").reshape(-1, len(self.classes_))


@public_estimator
class RandomForestRegressor(RegressorMixin, _ForestEstimator, ForestRegressorParams):
    """Breiman's random forest regressor, with exact splits.

    It predicts the mean of the predictions of its trees.

    Examples
    --------
    >>> from triarbor import RandomForestRegressor
    >>> X = [[value] for value in range(40)]
    >>> model = RandomForestRegressor(n_estimators=20).fit(X, [1.0] * 20 + [5.0] * 20)
    >>> model.predict([[3], [35]]).tolist()
    [1.0, 5.0]
    """

    @property
    def oob_prediction_(self) -> Array:
        """ndarray of shape (n_samples,): The out-of-bag predictions of the training samples.

        They are NaN for a sample that every tree drew. Defined only with `oob_score=True`.
        """
        return self._get_training_metric("oob_answers")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = requires_nonnegative_target(self.criterion)
        return tags


class _BoostingEstimator(_EnsembleEstimator):
    @property
    def n_iter_(self) -> int:
        """int: The number of boosting iterations. With early stopping, it may be less than `n_estimators`."""
        return self._get_ensemble().n_iterations

    @property
    def validation_score_(self) -> Array:
        """ndarray of shape (n_iter_ + 1,): The negative validation loss, initially and after each iteration.

        It is empty without early stopping.
        """
        return -self._get_training_metric("validation_loss")

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """Predict the class label or the regression target of each sample after each boosting iteration.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.

        Yields
        ------
        ndarray of shape (n_samples,)
            The predictions of the trees up to that iteration.
        """
        model = self._get_ensemble()
        stages = self._iter_staged_raw_predictions(X)
        return (model.decode_predictions(model.apply_inverse_link(raw_predictions)) for raw_predictions in stages)

    def _iter_staged_raw_predictions(self, X: Any) -> Iterator[Array]:
        predictor = cast(EnsembleModelPredictor, self._get_predictor())
        return predictor.iter_staged_raw(self._encode_features(X))


@public_estimator
class GradientBoostingClassifier(Classifier, _BoostingEstimator, BoostingClassifierParams):
    """Histogram-based gradient boosting for classification.

    Each tree is grown best-first, and its leaves are Newton steps on the log loss.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from triarbor import GradientBoostingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = GradientBoostingClassifier(n_estimators=10).fit(X, y)
    >>> model.predict([[5.0, 3.5, 1.4, 0.2]]).tolist()
    [0]
    >>> model.n_iter_, len(model.estimators_)
    (10, 30)
    """

    def decision_function(self, X: Any) -> Array:
        """Compute the raw predictions, before the inverse link function converts them to probabilities.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, the log-odds of `classes_[1]`. Otherwise, one raw prediction per class.
        """
        predictor = cast(EnsembleModelPredictor, self._get_predictor())
        return _squeeze_single_output(self._run_prediction(predictor.predict_raw, X))

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """Compute `decision_function` after each boosting iteration.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.

        Yields
        ------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The raw predictions of the trees up to that iteration.
        """
        return map(_squeeze_single_output, self._iter_staged_raw_predictions(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """Predict the class probabilities of each sample after each boosting iteration.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.

        Yields
        ------
        ndarray of shape (n_samples, n_classes)
            The probabilities from the trees up to that iteration, in the order of `classes_`.
        """
        return map(self._get_ensemble().apply_inverse_link, self._iter_staged_raw_predictions(X))


@public_estimator
class GradientBoostingRegressor(RegressorMixin, _BoostingEstimator, BoostingRegressorParams):
    """Histogram-based gradient boosting for regression.

    Each tree is grown best-first, and its leaves are Newton steps on `loss`.

    Examples
    --------
    >>> from triarbor import GradientBoostingRegressor
    >>> X = [[value] for value in range(40)]
    >>> model = GradientBoostingRegressor(n_estimators=10, learning_rate=0.5).fit(X, [1.0] * 20 + [5.0] * 20)
    >>> model.predict([[3], [35]]).round(2).tolist()
    [1.0, 5.0]
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags


def _squeeze_single_output(raw_predictions: Array) -> Array:
    """Return `raw_predictions`, of shape (n_samples, n_outputs), with shape (n_samples,) if there is one output."""
    if raw_predictions.shape[1] == 1:
        return np.asarray(raw_predictions[:, 0])
    return raw_predictions
