"""The parameters of random forests and gradient boosting."""

from collections.abc import Mapping
from typing import Any, Literal

from triarbor.engine import ClassCriterionName, RegressionCriterionName
from triarbor.learn.parameters.declaration import (
    BOOLEAN,
    FRACTION,
    FRACTION_UP_TO_ONE,
    NONE,
    WEIGHT_BY_CLASS,
    declare_parameter,
    integer_interval,
    literal_options,
    params_class,
    parse_by_class,
    real_interval,
)
from triarbor.learn.parameters.trees import (
    ClassifierParams,
    CommonParams,
    GrowthLimitParams,
    MaxFeatures,
    declare_criterion,
    declare_max_features,
    declare_max_leaf_nodes,
    declare_min_samples_leaf,
)

TreeAlgorithm = Literal["cart", "c45", "id3"]
ForestClassWeight = Literal["balanced", "balanced_subsample"] | Mapping[Any, float] | None
Sampling = Literal["stratified", "under", "over"]
EarlyStopping = Literal["auto"] | bool
ClassificationLoss = Literal["log_loss"]
RegressionLoss = Literal["squared_error", "absolute_error", "quantile", "poisson"]

_LOSS_HELP = "The loss function that boosting minimizes."


@params_class
class ForestParams(CommonParams, GrowthLimitParams):
    """The parameters of both the forest classifier and the forest regressor."""

    n_estimators: int = declare_parameter(100, integer_interval(1), "The number of trees.")
    bootstrap: bool = declare_parameter(True, BOOLEAN, "Whether the samples of each tree are drawn with replacement.")
    max_samples: int | float | None = declare_parameter(
        None,
        NONE | integer_interval(1) | FRACTION_UP_TO_ONE,
        "The number of samples drawn for each tree. A float is a fraction of the training samples, and None means 1.0.",
    )
    oob_score: bool = declare_parameter(
        False, BOOLEAN, "Whether to compute the out-of-bag score, predicting each sample by the trees fit without it."
    )


@params_class
class ForestClassifierParams(ForestParams):
    algorithm: TreeAlgorithm = declare_parameter(
        "cart",
        literal_options(TreeAlgorithm),
        "The algorithm that grows the trees of the forest.",
        flag_name="base_tree",
    )
    criterion: ClassCriterionName = declare_criterion("gini", ClassCriterionName)
    max_features: MaxFeatures = declare_max_features("sqrt")
    class_weight: ForestClassWeight = declare_parameter(
        None,
        NONE | literal_options(ForestClassWeight) | WEIGHT_BY_CLASS,
        "The weight of each class, which multiplies the sample weights. 'balanced' gives all classes the same total, "
        "and 'balanced_subsample' does so within the sample of each tree.",
        parse_by_class,
    )
    sampling: Sampling | None = declare_parameter(
        None,
        NONE | literal_options(Sampling),
        "Draw the sample of each tree class by class. 'stratified' keeps the class sizes, 'under' undersamples to the "
        "smallest class, and 'over' oversamples to the largest.",
        parser=None,
    )


@params_class
class ForestRegressorParams(ForestParams):
    criterion: RegressionCriterionName = declare_criterion("squared_error", RegressionCriterionName)
    max_features: MaxFeatures = declare_max_features(1.0)


@params_class
class BoostingParams(CommonParams):
    """The parameters of both the boosting classifier and the boosting regressor."""

    min_samples_leaf: int | float = declare_min_samples_leaf(20)
    n_estimators: int = declare_parameter(
        100,
        integer_interval(1),
        "The maximum number of boosting iterations. Each adds one tree, or one per class if there are more than two.",
    )
    learning_rate: float = declare_parameter(
        0.1, real_interval(1e-9, 10), "The shrinkage factor that multiplies the leaf values of each tree."
    )
    max_leaf_nodes: int | None = declare_max_leaf_nodes(31)
    max_bins: int = declare_parameter(
        255, integer_interval(2, 255), "The maximum number of histogram bins of a numeric feature."
    )
    l2_regularization: float = declare_parameter(
        0.0, real_interval(0, 1e100), "The L2 penalty on leaf values, which shrinks them toward 0."
    )
    subsample: float = declare_parameter(
        1.0, real_interval(1e-9, 1), "The fraction of the samples drawn for each iteration."
    )
    max_features: MaxFeatures = declare_max_features(1.0)
    early_stopping: EarlyStopping = declare_parameter(
        "auto",
        literal_options(EarlyStopping) | BOOLEAN,
        "Whether to stop when the validation loss no longer improves. 'auto' does so for more than 10,000 samples.",
    )
    validation_fraction: float = declare_parameter(
        0.1, FRACTION, "The fraction of the samples held out as the validation set for early stopping."
    )
    n_iter_no_change: int = declare_parameter(
        10, integer_interval(1), "The number of iterations without improvement that triggers early stopping."
    )
    tol: float = declare_parameter(
        1e-7,
        real_interval(0),
        "The minimum improvement that counts for early stopping, as a fraction of the initial validation loss.",
    )


@params_class
class BoostingClassifierParams(BoostingParams, ClassifierParams):
    loss: ClassificationLoss = declare_parameter("log_loss", literal_options(ClassificationLoss), _LOSS_HELP)


@params_class
class BoostingRegressorParams(BoostingParams):
    loss: RegressionLoss = declare_parameter("squared_error", literal_options(RegressionLoss), _LOSS_HELP)
    quantile: float | None = declare_parameter(None, NONE | FRACTION, "The quantile that the loss 'quantile' predicts.")
