"""The growth policy of C4.5. `engine/splitting/gain_ratio.py` chooses among the candidates."""

import numpy as np

from triarbor.engine import C45_TOLERANCE, GrowthPolicy, SplitConstraints, get_weight_tolerance
from triarbor.learn.class_weights import sum_class_weights
from triarbor.learn.parameters.declaration import to_count
from triarbor.learn.parameters.trees import C45Params
from triarbor.learn.training_set import TrainingSet
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY

_MAX_CATEGORIES_PER_SAMPLE = 0.3  # a feature with more is left out of the average gain
# Each side of a threshold needs this fraction of the mean weight per class, but no more than this weight.
_MIN_CHILD_FRACTION = 0.1
_MAX_REQUIRED_CHILD_WEIGHT = 25.0


def make_c45_policy(params: C45Params, training_set: TrainingSet) -> GrowthPolicy:
    """Return the policy for `params`, whose size limits C4.5 reads as weights."""
    class_weights = sum_class_weights(training_set.dataset)
    total_weight = _subtract_rounding_error(float(class_weights.sum()))
    min_weight_leaf = float(to_count(params.min_samples_leaf, total_weight))
    min_weight_to_split = max(2 * min_weight_leaf, float(to_count(params.min_samples_split, total_weight)))
    is_textbook = params.variant == "textbook"
    category_counts = np.array([column.n_codes or 0 for column in training_set.schema.columns])
    has_many_categories = category_counts > _MAX_CATEGORIES_PER_SAMPLE * training_set.n_samples - C45_TOLERANCE
    return GrowthPolicy(
        categorical_strategy="multiway",
        constraints=SplitConstraints(
            min_weight_leaf=_subtract_rounding_error(min_weight_leaf),
            min_child_fraction=_MIN_CHILD_FRACTION / int(np.count_nonzero(class_weights)),
            max_required_child_weight=_MAX_REQUIRED_CHILD_WEIGHT,
            weight_tolerance=C45_TOLERANCE,
            n_best_features=0,
            compute_split_information=True,
            compare_by_gain_ratio=is_textbook,
        ),
        default_branch=DISTRIBUTE_FRACTIONALLY,
        min_candidate_gain=0.0,
        max_depth=params.max_depth,
        min_weight_to_split=min_weight_to_split - float(get_weight_tolerance(min_weight_to_split)),
        impurity_tolerance=0.0,
        weight_tolerance=C45_TOLERANCE,
        ranks_by_gain_ratio=True,
        is_in_average=None if is_textbook else ~has_many_categories | has_many_categories.all(),
    )


def _subtract_rounding_error(weight: float) -> float:
    """Lower a large `weight` by the part of its tolerance that `C45_TOLERANCE` does not cover."""
    return weight - float(get_weight_tolerance(weight) - C45_TOLERANCE)
