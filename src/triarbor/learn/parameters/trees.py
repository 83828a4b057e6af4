"""The parameters of single trees and rule sets, and those that the ensembles have in common with them."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Literal, Protocol

import numpy as np

from triarbor.engine import ClassCriterionName, RegressionCriterionName
from triarbor.learn.parameters.declaration import (
    FRACTION,
    FRACTION_UP_TO_ONE,
    NONE,
    WEIGHT_BY_CLASS,
    Constraint,
    declare_parameter,
    integer_interval,
    literal_options,
    make_collection_constraint,
    params_class,
    parse_by_class,
    parse_loss,
    real_interval,
)


class CrossValidator(Protocol):
    """A cross-validation splitter of scikit-learn, such as `KFold`."""

    def split(self, X: Any, y: Any) -> Iterable[tuple[Any, Any]]: ...


CategoricalFeatures = Literal["from_dtype"] | Iterable[str | int | bool] | None
OrdinalFeatures = Mapping[Any, Iterable[Any]] | Iterable[str | int | bool] | None
MinCategoryCount = Literal["auto"] | int
MaxFeatures = Literal["sqrt", "log2"] | int | float | None
ClassWeight = Literal["balanced"] | Mapping[Any, float] | None
ID3Bins = Literal["mdl"] | int
ID3Pruning = Literal["none", "reduced_error"]
C45Pruning = Literal["pessimistic", "reduced_error", "none"]
C45Variant = Literal["release8", "textbook"]
CARTPruning = Literal["cv", "reduced_error", "none"]
CVStrategy = Literal["auto"] | int | CrossValidator | Iterable[tuple[Any, Any]]
CVRule = Literal["min", "1se"]
CVMetric = Literal["brier", "error"]
MissingValueStrategy = Literal["surrogates", "learned"]

_JOB_COUNT = Constraint("a non-zero integer", lambda value: isinstance(value, Integral) and value != 0)
_RANDOM_GENERATOR = Constraint(
    "a NumPy RandomState or Generator", lambda value: isinstance(value, np.random.RandomState | np.random.Generator)
)
_CROSS_VALIDATOR = Constraint(
    "a cross-validation splitter", lambda value: hasattr(value, "split") and not isinstance(value, str)
)


# Each of these parameters is declared by several classes, with different defaults.


def declare_criterion(default: str, annotation: object) -> Any:
    return declare_parameter(default, literal_options(annotation), "The impurity measure that splits minimize.")


def declare_max_features(default: MaxFeatures) -> Any:
    return declare_parameter(
        default,
        NONE | literal_options(MaxFeatures) | integer_interval(1) | FRACTION_UP_TO_ONE,
        "The number of features sampled at random for each split. A float is a fraction of them, and None means all.",
    )


def declare_max_leaf_nodes(default: int | None) -> Any:
    return declare_parameter(
        default,
        NONE | integer_interval(2),
        "The maximum number of leaves of a tree, which is then grown best-first. None means no limit.",
    )


def declare_min_samples_leaf(default: int) -> Any:
    return declare_parameter(
        default,
        integer_interval(1) | FRACTION,
        "The minimum number of samples in each branch of a split. A float is a fraction of the training samples.",
    )


@params_class
class CommonParams:
    """The parameters of every algorithm."""

    max_depth: int | None = declare_parameter(
        None, NONE | integer_interval(0), "The maximum depth of a tree. The root has depth 0, and None means no limit."
    )
    min_samples_split: int | float = declare_parameter(
        2,
        integer_interval(2) | FRACTION_UP_TO_ONE,
        "The minimum number of samples required to split a node. A float is a fraction of the training samples.",
    )
    min_samples_leaf: int | float = declare_min_samples_leaf(1)
    categorical_features: CategoricalFeatures = declare_parameter(
        "from_dtype",
        literal_options(CategoricalFeatures)
        | make_collection_constraint("a list of names, indices or booleans")
        | NONE,
        "The features to treat as categorical, in addition to those of string, boolean or categorical dtype.",
        parser=None,
    )
    ordinal_features: OrdinalFeatures = declare_parameter(
        None,
        make_collection_constraint("a dict of lists of categories, or a list of columns") | NONE,
        "The features with ordered categories, which are split at a threshold: a dict from a name or an index to its "
        "categories, lowest first. A list of names takes the order from each column's dtype. An ordered pandas or "
        "Arrow categorical needs no entry.",
        parser=None,
    )
    missing_as_category: Iterable[str | int | bool] | None = declare_parameter(
        None,
        make_collection_constraint("a list of names, indices or booleans") | NONE,
        "The categorical features in which a missing value is a category like any other, shown as '(missing)'.",
        parser=None,
    )
    min_category_count: MinCategoryCount = declare_parameter(
        "auto",
        literal_options(MinCategoryCount) | integer_interval(1),
        "Categories with fewer samples are merged into one infrequent category. 'auto' means 10, and applies only to "
        "features with more than 64 categories.",
    )
    # The annotation is a string so that the command line starts without importing numpy.random.
    random_state: "int | np.random.RandomState | np.random.Generator | None" = declare_parameter(
        0,
        integer_interval(0) | _RANDOM_GENERATOR | NONE,
        "The random seed for validation splits and for sampling. None gives a new seed for each fit.",
    )
    n_jobs: int | None = declare_parameter(
        None, NONE | _JOB_COUNT, "The number of threads. None means all cores, or one inside a joblib or Dask worker."
    )


@params_class
class GrowthLimitParams:
    """The limits on growth that only CART trees have."""

    max_leaf_nodes: int | None = declare_max_leaf_nodes(None)
    min_impurity_decrease: float = declare_parameter(
        0.0,
        real_interval(0),
        "The minimum impurity decrease of a split, weighted by the node's fraction of the total sample weight.",
    )
    min_weight_fraction_leaf: float = declare_parameter(
        0.0, real_interval(0, 0.5), "The minimum fraction of the total sample weight in each branch of a split."
    )


@params_class
class _BinningParams:
    bins: int | None = declare_parameter(
        None,
        NONE | integer_interval(2),
        "The number of quantile bins whose edges are the candidate thresholds of a numeric feature. None tries all.",
    )


@params_class
class _ValidationSplitParams:
    validation_fraction: float = declare_parameter(
        0.25, FRACTION, "The fraction of the samples held out as the validation set for reduced-error pruning."
    )


@params_class
class ClassifierParams(CommonParams):
    """The parameters of every classifier except the forest, whose `class_weight` has one more option."""

    class_weight: ClassWeight = declare_parameter(
        None,
        NONE | literal_options(ClassWeight) | WEIGHT_BY_CLASS,
        "The weight of each class, which multiplies the sample weights. 'balanced' gives all classes the same total.",
        parse_by_class,
    )


@params_class
class ID3Params(ClassifierParams, _ValidationSplitParams):
    bins: ID3Bins = declare_parameter(
        "mdl",
        literal_options(ID3Bins) | integer_interval(2),
        "How numeric features are discretized: by Fayyad and Irani's minimum description length rule, or into this "
        "number of quantile bins.",
    )
    pruning: ID3Pruning = declare_parameter(
        "none", literal_options(ID3Pruning), "The pruning method. 'reduced_error' uses a validation set."
    )


@params_class
class C45GrowthParams(ClassifierParams, _BinningParams):
    """The parameters of both C4.5 trees and C4.5 rules. Their size limits apply to weights instead of counts."""

    min_samples_split: int | float = declare_parameter(
        2,
        integer_interval(2) | FRACTION_UP_TO_ONE,
        "The minimum sample weight required to split a node. A float is a fraction of the total weight.",
    )
    min_samples_leaf: int | float = declare_parameter(
        2,
        integer_interval(1) | FRACTION,
        "The minimum sample weight in at least two branches of a split. A float is a fraction of the total weight.",
    )
    confidence: float = declare_parameter(
        0.25, FRACTION, "The confidence factor of the pessimistic error estimates. Smaller values prune more."
    )
    variant: C45Variant = declare_parameter(
        "release8",
        literal_options(C45Variant),
        "The version of C4.5. 'textbook' splits at the midpoint with the best gain ratio, without Release 8's "
        "threshold penalty and average-gain filter.",
    )


@params_class
class C45Params(C45GrowthParams, _ValidationSplitParams):
    pruning: C45Pruning = declare_parameter(
        "pessimistic",
        literal_options(C45Pruning),
        "The pruning method. 'pessimistic' uses error estimates from the training set, and 'reduced_error' a "
        "validation set.",
    )


@params_class
class C45RulesParams(C45GrowthParams):
    pass


@params_class
class CARTParams(CommonParams, GrowthLimitParams, _BinningParams, _ValidationSplitParams):
    """The parameters of both the CART classifier and the CART regressor."""

    pruning: CARTPruning = declare_parameter(
        "cv",
        literal_options(CARTPruning),
        "The pruning method. 'cv' is cost-complexity pruning with the penalty selected by cross-validation, and "
        "'reduced_error' uses a validation set.",
    )
    cp: float | None = declare_parameter(
        None,
        NONE | real_interval(0),
        "A fixed complexity parameter, as in rpart: the penalty per leaf, as a fraction of the root's risk.",
    )
    ccp_alpha: float | None = declare_parameter(
        None,
        NONE | real_interval(0),
        "A fixed complexity parameter, as in scikit-learn: the penalty per leaf, in impurity per unit of weight.",
    )
    cv: CVStrategy = declare_parameter(
        "auto",
        literal_options(CVStrategy)
        | integer_interval(2)
        | _CROSS_VALIDATOR
        | make_collection_constraint("an iterable of (train, test) indices"),
        "The cross-validation folds that select the complexity parameter. 'auto' uses fewer folds for more samples.",
    )
    cv_rule: CVRule = declare_parameter(
        "min",
        literal_options(CVRule),
        "Select the subtree with the lowest cross-validated error, or the smallest within one standard error of it.",
    )
    missing: MissingValueStrategy = declare_parameter(
        "surrogates",
        literal_options(MissingValueStrategy),
        "How a sample with a missing value is routed: by surrogate splits on other features, or to the branch that "
        "gave the better gain in training.",
    )
    max_surrogates: int = declare_parameter(5, integer_interval(0), "The maximum number of surrogate splits per node.")
    max_features: MaxFeatures = declare_max_features(None)


@params_class
class CARTClassifierParams(CARTParams, ClassifierParams):
    criterion: ClassCriterionName = declare_criterion("gini", ClassCriterionName)
    cv_metric: CVMetric = declare_parameter(
        "brier",
        literal_options(CVMetric),
        "The cross-validation metric: the Brier score of the probabilities, or the misclassification error.",
    )
    priors: Mapping[Any, float] | Iterable[float] | None = declare_parameter(
        None,
        NONE | make_collection_constraint("a list or dict with a probability per class"),
        "The prior probabilities of the classes, if they differ from the frequencies in the training set.",
        parse_by_class,
    )
    loss: Mapping[tuple[Any, Any], float] | Iterable[Iterable[float]] | None = declare_parameter(
        None,
        NONE | make_collection_constraint("a matrix or a dict of costs by (true, predicted) labels"),
        "The misclassification costs. An error that is not listed costs 1.",
        parse_loss,
    )


@params_class
class CARTRegressorParams(CARTParams):
    criterion: RegressionCriterionName = declare_criterion("squared_error", RegressionCriterionName)


SingleTreeParams = ID3Params | C45Params | CARTParams
