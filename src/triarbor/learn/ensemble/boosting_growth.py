"""Preparing the rows, the bins and the growth policy of a boosted model."""

from functools import partial

import numpy as np

from triarbor.data.binning import compute_quantile_thresholds, count_distinct_values
from triarbor.data.dataset import Dataset
from triarbor.data.encoding import encode_table
from triarbor.engine import BoostingSetup, GrowthPolicy, SplitConstraints, bin_features, get_weight_unit
from triarbor.learn.ensemble.losses import BaseLoss, compute_weighted_quantile
from triarbor.learn.parameters.declaration import resolve_max_features, to_count
from triarbor.learn.parameters.ensembles import BoostingParams
from triarbor.model.schema import Schema
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_MIN_LEAF_HESSIAN = 1e-3  # relative to the hessian of a typical sample
_MAX_L2_REGULARIZATION = 1e100  # its square must not overflow
_MAX_BINNING_SAMPLES = 100_000
_MIN_PARALLEL_BINNING_SAMPLES = 20_000
_INNER_NODE_QUANTILE_SAMPLES = 500


class BoostingSamples:
    """The encoded rows that have a positive weight."""

    def __init__(self, dataset: Dataset, schema: Schema, class_factors: Array | None) -> None:
        rows = slice(None) if dataset.weights is None else dataset.sample_indices
        self.X = encode_table(dataset.table, schema)[rows]
        self.y = dataset.y[rows]
        weights = dataset.weights_or_ones[rows]
        if class_factors is not None:
            weights = weights * class_factors[self.y]
        if not weights.all():
            is_positive = weights > 0
            self.X = self.X[is_positive]
            self.y = self.y[is_positive]
            weights = weights[is_positive]
        self.weight_unit = get_weight_unit(float(weights.max(initial=0)))
        self.weights = None if (weights == 1).all() else weights / self.weight_unit

    def compute_mean_loss(self, loss: BaseLoss, raw_predictions: Array) -> float:
        return float(np.average(loss.compute_losses(self.y, raw_predictions), weights=self.weights))


def make_boosting_setup(
    params: BoostingParams,
    loss: BaseLoss,
    schema: Schema,
    samples: BoostingSamples,
    validation_samples: BoostingSamples | None,
    seed: int,
    executor: Executor,
) -> BoostingSetup:
    """Bin the features, and return everything that the iterations need."""
    row_blocks = [samples.X] if validation_samples is None else [samples.X, validation_samples.X]
    bin_thresholds = _find_bin_thresholds(samples, schema, params.max_bins, seed, executor)
    category_counts = [column.n_codes for column in schema.columns]
    return BoostingSetup(
        features=bin_features(row_blocks, bin_thresholds, category_counts, executor),
        y=samples.y,
        weights=samples.weights,
        loss_kind=loss.kind,
        quantile=loss.quantile or 0.0,
        baseline_prediction=loss.get_baseline_prediction(samples.y, samples.weights),
        policy=_make_policy(params, loss, samples, seed),
        l2_regularization=min(float(params.l2_regularization) / samples.weight_unit, _MAX_L2_REGULARIZATION),
        learning_rate=params.learning_rate,
        max_step=loss.max_step,
        subsample_size=max(round(params.subsample * len(samples.y)), 1),
        n_iterations=params.n_estimators,
        compute_node_value=None if loss.quantile is None else partial(_compute_node_quantile, samples, loss.quantile),
    )


def _compute_node_quantile(
    samples: BoostingSamples, quantile: float, sample_indices: Array, raw_predictions: Array, is_leaf: bool
) -> float:
    """Return the `quantile` of a node's residuals. An internal node never predicts, so it uses a subsample."""
    if not is_leaf:
        sample_indices = sample_indices[:: len(sample_indices) // _INNER_NODE_QUANTILE_SAMPLES + 1]
    weights = None if samples.weights is None else samples.weights[sample_indices]
    return compute_weighted_quantile(samples.y[sample_indices] - raw_predictions[sample_indices], weights, quantile)


def _find_bin_thresholds(
    samples: BoostingSamples, schema: Schema, max_bins: int, seed: int, executor: Executor
) -> list[Array | None]:
    """Return the quantile thresholds of each numeric feature, from a subsample if the table is large."""
    X = samples.X
    rows: Array | slice = slice(None)
    if len(X) > _MAX_BINNING_SAMPLES:
        rows = np.sort(np.random.default_rng(seed).choice(len(X), _MAX_BINNING_SAMPLES, replace=False))
    weights = None if samples.weights is None else samples.weights[rows]

    def find_thresholds(feature: int) -> Array | None:
        column = schema.columns[feature]
        if column.n_codes is not None:
            return None
        values = np.ascontiguousarray(X[:, feature][rows], column.dtype)
        return compute_quantile_thresholds(*count_distinct_values(values, weights), max_bins)

    tasks = [partial(find_thresholds, feature) for feature in range(X.shape[1])]
    return executor.run_tasks(tasks, X.size if len(X) > _MIN_PARALLEL_BINNING_SAMPLES else 0)


def _make_policy(params: BoostingParams, loss: BaseLoss, samples: BoostingSamples, seed: int) -> GrowthPolicy:
    sample_count, feature_count = samples.X.shape
    mean_weight = 1.0 if samples.weights is None else float(samples.weights.mean())
    return GrowthPolicy(
        categorical_strategy="ordered_subset",
        constraints=SplitConstraints(
            min_samples_leaf=to_count(params.min_samples_leaf, sample_count),
            min_weight_leaf=_MIN_LEAF_HESSIAN * mean_weight * loss.get_hessian_scale(samples.y),
            learn_missing_direction=True,
        ),
        min_candidate_gain=0.0,
        accepts_tied_gain=True,
        max_depth=params.max_depth,
        min_samples_split=to_count(params.min_samples_split, sample_count),
        max_features=resolve_max_features(params.max_features, feature_count),
        resample_features=False,
        max_splits=params.max_leaf_nodes - 1 if params.max_leaf_nodes else None,
        seed=seed,
    )
