"""The losses that boosting can minimize. `raw_predictions` always has shape (n_outputs, n_samples)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from triarbor.engine import (
    BINOMIAL_LOSS,
    MAX_LOG_MEAN,
    MULTINOMIAL_LOSS,
    PINBALL_LOSS,
    POISSON_LOSS,
    SQUARED_ERROR_LOSS,
)
from triarbor.model.ensemble import Link
from triarbor.utils.arrays import Array

_MIN_PROBABILITY = 1e-12
_QUANTILE_TOLERANCE = 1e-12  # relative
_MAX_LOG_STEP = 10.0
_MIN_MEAN = 1e-100


class BaseLoss(ABC):
    kind: ClassVar[int]  # selects the derivatives in `engine/boosting/gradients.py`
    link: Link = "identity"
    quantile: float | None = None  # if given, a leaf takes this quantile of its residuals in place of a Newton step

    @abstractmethod
    def get_baseline_prediction(self, y: Array, weights: Array | None) -> Array:
        """Return the best constant raw prediction, of shape (n_outputs,)."""

    @abstractmethod
    def compute_losses(self, y: Array, raw_predictions: Array) -> Array:
        """Return the loss of each sample."""

    def get_hessian_scale(self, y: Array) -> float:
        """Return the typical size of a hessian."""
        return 1.0

    @property
    def max_step(self) -> float:
        """The limit of a Newton step. On a log scale, the loss of a rare outcome is nearly flat, so it overshoots."""
        return np.inf if self.link == "identity" else _MAX_LOG_STEP


class HalfSquaredError(BaseLoss):
    kind = SQUARED_ERROR_LOSS

    def get_baseline_prediction(self, y: Array, weights: Array | None) -> Array:
        return _compute_mean(y, weights)

    def compute_losses(self, y: Array, raw_predictions: Array) -> Array:
        return np.asarray((y - raw_predictions[0]) ** 2 / 2)


@dataclass
class PinballLoss(BaseLoss):
    quantile: float

    kind = PINBALL_LOSS

    def get_baseline_prediction(self, y: Array, weights: Array | None) -> Array:
        return np.array([compute_weighted_quantile(y, weights, self.quantile)])

    def compute_losses(self, y: Array, raw_predictions: Array) -> Array:
        return np.asarray((y - raw_predictions[0]) * (self.quantile - (y < raw_predictions[0])))


class HalfPoissonLoss(BaseLoss):
    kind = POISSON_LOSS
    link = "log"

    def get_baseline_prediction(self, y: Array, weights: Array | None) -> Array:
        return np.log(np.maximum(_compute_mean(y, weights), _MIN_MEAN))

    def compute_losses(self, y: Array, raw_predictions: Array) -> Array:
        means = np.exp(raw_predictions[0].clip(-MAX_LOG_MEAN, MAX_LOG_MEAN))
        return np.asarray(means - y * raw_predictions[0])

    def get_hessian_scale(self, y: Array) -> float:
        return float(y.mean()) or 1.0


class HalfBinomialLoss(BaseLoss):
    """The log loss of binary classification. The raw prediction is the log-odds of the second class."""

    kind = BINOMIAL_LOSS
    link = "logit"

    def get_baseline_prediction(self, y: Array, weights: Array | None) -> Array:
        probability = _compute_mean(y, weights).clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        return np.log(probability / (1 - probability))

    def compute_losses(self, y: Array, raw_predictions: Array) -> Array:
        log_odds = raw_predictions[0]
        return np.asarray(np.log1p(np.exp(-np.abs(log_odds))) + np.maximum(log_odds, 0) - y * log_odds)


@dataclass
class HalfMultinomialLoss(BaseLoss):
    n_classes: int

    kind = MULTINOMIAL_LOSS
    link = "softmax"

    def get_baseline_prediction(self, y: Array, weights: Array | None) -> Array:
        class_weights = np.bincount(y, weights, self.n_classes)
        log_probabilities = np.log(np.maximum(class_weights / class_weights.sum(), _MIN_PROBABILITY))
        return np.asarray(log_probabilities - log_probabilities.mean())

    def compute_losses(self, y: Array, raw_predictions: Array) -> Array:
        shifted = raw_predictions - raw_predictions.max(axis=0)
        return np.asarray(np.log(np.exp(shifted).sum(axis=0)) - shifted[y, np.arange(len(y))])


def _compute_mean(y: Array, weights: Array | None) -> Array:
    return np.array([np.average(y, weights=weights)])


def compute_weighted_quantile(values: Array, weights: Array | None, quantile: float) -> float:
    """Return the `quantile` of `values`. Where it falls exactly between two values, return their mean."""
    if weights is None:
        return float(np.quantile(values, quantile, method="averaged_inverted_cdf"))
    order = values.argsort()
    cumulative_weights = weights[order].cumsum()
    bounds = quantile * cumulative_weights[-1] * np.array([1 - _QUANTILE_TOLERANCE, 1 + _QUANTILE_TOLERANCE])
    indices = np.minimum(cumulative_weights.searchsorted(bounds), len(order) - 1)
    return float(values[order[indices]].mean())
