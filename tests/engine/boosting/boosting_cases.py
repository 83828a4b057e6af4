"""Seeded inputs for `start_booster`, and the derivatives of each loss in NumPy."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from triarbor.engine import (
    BINOMIAL_LOSS,
    MULTINOMIAL_LOSS,
    PINBALL_LOSS,
    POISSON_LOSS,
    SQUARED_ERROR_LOSS,
    BoostingSetup,
    GrowthPolicy,
    SplitConstraints,
    bin_features,
    start_booster,
)
from triarbor.utils.parallel import Executor

LOSS_KINDS = {
    "squared_error": SQUARED_ERROR_LOSS,
    "pinball": PINBALL_LOSS,
    "poisson": POISSON_LOSS,
    "binomial": BINOMIAL_LOSS,
    "multinomial": MULTINOMIAL_LOSS,
}
N_BINS = 12
QUANTILE = 0.8
LEARNING_RATE = 0.5


class BoostingCase(NamedTuple):
    X: np.ndarray  # bin indices. The rows after those of `y` are validation rows
    y: np.ndarray
    weights: np.ndarray | None
    loss: str
    baseline_prediction: np.ndarray
    n_categories: list[int | None]

    @property
    def weights_or_ones(self):
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def compute_derivatives(self, raw_predictions):
        """Return the weighted negative gradients and hessians. All three arrays have shape (n_outputs, n_rows)."""
        y = self.y
        hessians = np.ones(raw_predictions.shape)
        if self.loss == "squared_error":
            gradients = y - raw_predictions
        elif self.loss == "pinball":
            gradients = QUANTILE - (y < raw_predictions)
        elif self.loss == "poisson":
            hessians = np.exp(raw_predictions)
            gradients = y - hessians
        else:
            is_binomial = self.loss == "binomial"
            probabilities = expit(raw_predictions) if is_binomial else softmax(raw_predictions, axis=0)
            indicators = y if is_binomial else y == np.arange(len(raw_predictions))[:, None]
            gradients = indicators - probabilities
            hessians = probabilities * (1 - probabilities)
        return gradients * self.weights_or_ones, hessians * self.weights_or_ones

    def run_booster(self, n_iterations, n_threads=1, min_samples_leaf=1, policy_options=None, **setup_options):
        """Return the trees by output and iteration, and the raw predictions of the validation rows."""
        thresholds = [None if count else np.arange(N_BINS - 1) + 0.5 for count in self.n_categories]
        policy = GrowthPolicy(
            categorical_strategy="ordered_subset",
            constraints=SplitConstraints(min_samples_leaf=min_samples_leaf, learn_missing_direction=True),
            min_candidate_gain=0.0,
            accepts_tied_gain=True,
            resample_features=False,
            **(policy_options or {"max_depth": 3}),
        )
        defaults = {"l2_regularization": 0.0, "max_step": np.inf, "subsample_size": len(self.y)}
        with Executor(n_threads) as executor:
            setup = BoostingSetup(
                features=bin_features(np.split(self.X, [len(self.y)]), thresholds, self.n_categories, Executor()),
                y=self.y,
                weights=self.weights,
                loss_kind=LOSS_KINDS[self.loss],
                quantile=QUANTILE,
                baseline_prediction=self.baseline_prediction,
                policy=policy,
                learning_rate=LEARNING_RATE,
                n_iterations=n_iterations,
                **defaults | setup_options,
            )
            with start_booster(setup, executor) as booster:
                for _ in range(n_iterations):
                    booster.grow_iteration()
        return [block.list_trees() for block in booster.get_blocks()], booster.validation_predictions


def make_boosting_case(loss, is_weighted, n_rows, n_features=6, n_classes=3, has_categories=False):
    """Return a case with 101 validation rows. Every second feature has missing values."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, N_BINS, (n_rows + 101, n_features)).astype(float)
    signal = np.sin(X[:n_rows] / 2) @ rng.uniform(0.5, 1, n_features) + rng.normal(size=n_rows)
    X[:, 1::2][rng.random(X[:, 1::2].shape) < 0.15] = np.nan
    X[-10:] = np.nan
    y = signal
    if loss == "poisson":
        y = rng.poisson(np.exp(signal / 3)).astype(float)
    elif loss in ("binomial", "multinomial"):
        y = signal.argsort().argsort() * (2 if loss == "binomial" else n_classes) // n_rows
    return BoostingCase(
        X=X,
        y=y,
        weights=rng.uniform(0.1, 2, n_rows) if is_weighted else None,
        loss=loss,
        baseline_prediction=rng.normal(size=n_classes if loss == "multinomial" else 1) / 4,
        n_categories=[N_BINS if has_categories and feature < 2 else None for feature in range(n_features)],
    )
