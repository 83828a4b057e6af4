"""How CART grows: binary splits on thresholds and subsets of categories, under optional priors and losses."""

from typing import NamedTuple

import numpy as np

from triarbor.engine import GrowthPolicy, SplitConstraints, TargetSpec
from triarbor.learn.backend.base import TreeTrainingConfig
from triarbor.learn.class_weights import sum_class_weights
from triarbor.learn.parameters.declaration import resolve_max_features, to_count
from triarbor.learn.parameters.trees import CARTParams
from triarbor.learn.training_set import TrainingSet
from triarbor.utils.arrays import Array

_LIMIT_TOLERANCE = 1e-12  # relative: a weight or gain that equals its limit but for rounding still reaches it


class ClassCosts(NamedTuple):
    """The priors and the loss matrix, computed once from the whole training set and shared by its folds."""

    prior_scale: Array | None = None  # (n_classes,): the prior over the class's fraction of the training weight
    loss: Array | None = None  # (n_classes, n_classes), by true and then predicted class
    split_scale: Array | None = None  # (n_classes,): Breiman's altered priors, which the split search uses


def make_class_costs(class_weights: Array, prior_scale: Array | None, loss: Array | None) -> ClassCosts:
    """Derive the altered priors, which give more weight to the classes that are more common or costlier to miss."""
    if loss is None:
        return ClassCosts(prior_scale, None, prior_scale)
    scale = loss.sum(axis=1)
    if prior_scale is not None:
        scale = scale * prior_scale
    return ClassCosts(prior_scale, loss, scale * (class_weights.sum() / (class_weights @ scale)))


def make_cart_config(
    params: CARTParams,
    criterion: str,
    costs: ClassCosts,
    seed: int,
    training_set: TrainingSet,
    *,
    omits_unused_surrogates: bool = False,
    total_weight: float | None = None,
) -> TreeTrainingConfig:
    """Return the growth configuration. `total_weight` overrides the training weight in fractional size limits."""
    dataset = training_set.dataset
    sample_count = training_set.n_samples
    if total_weight is None:
        total_weight = float(sample_count if dataset.weights is None else dataset.weights.sum())
    is_multiclass = dataset.classes is not None and np.count_nonzero(sum_class_weights(dataset)) > 2
    learns_missing_direction = params.missing == "learned"
    min_gain = params.min_impurity_decrease * total_weight * (1 - _LIMIT_TOLERANCE)
    columns = training_set.schema.columns
    policy = GrowthPolicy(
        categorical_strategy="multiclass_subset" if is_multiclass else "ordered_subset",
        constraints=SplitConstraints(
            min_samples_leaf=to_count(params.min_samples_leaf, sample_count),
            min_weight_leaf=float(params.min_weight_fraction_leaf) * total_weight * (1 - _LIMIT_TOLERANCE),
            learn_missing_direction=learns_missing_direction,
        ),
        max_surrogates=0 if learns_missing_direction else params.max_surrogates,
        omits_unused_surrogates=omits_unused_surrogates,
        excluded_surrogates=tuple(feature for feature, column in enumerate(columns) if column.identifies_rows),
        max_depth=params.max_depth,
        min_samples_split=to_count(params.min_samples_split, sample_count),
        max_features=resolve_max_features(params.max_features, len(columns)),
        seed=seed,
        loss=costs.loss,
        is_scale_invariant=True,
        min_gain_to_split=min_gain if min_gain else -np.inf,
        max_splits=params.max_leaf_nodes - 1 if params.max_leaf_nodes else None,
    )
    return TreeTrainingConfig(
        TargetSpec(criterion, training_set.n_classes, class_scale=costs.split_scale),
        policy,
        n_bins=params.bins,
        snaps_thresholds=bool(params.bins),
    )
