"""The single-tree estimators: ID3, C4.5 and CART."""

import copy
from typing import Any, Self, cast

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import RegressorMixin
from sklearn.utils import Bunch, Tags

from triarbor.errors import InputError
from triarbor.estimators.base import Classifier, Estimator, requires_nonnegative_target
from triarbor.estimators.public import public_estimator
from triarbor.learn.fit_result import FitResult
from triarbor.learn.inference import TreeModelPredictor
from triarbor.learn.parameters.declaration import NONE, check_parameter, check_parameters, integer_interval
from triarbor.learn.parameters.trees import C45Params, CARTClassifierParams, CARTRegressorParams, ID3Params
from triarbor.learn.pruning.cost_complexity import PenaltyName, PruningPath
from triarbor.learn.pruning.result import PruningResult
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array


class _TreeEstimator(Estimator):
    """The base class of the estimators whose model is one tree."""

    @property
    def tree_(self) -> Tree:
        """Tree: The structure of the fitted tree, as arrays over its nodes."""
        return cast(TreeModel, self.model_).tree

    def decision_path(self, X: Any) -> csr_matrix:
        """Return the nodes that each sample passes through.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.

        Returns
        -------
        sparse matrix of shape (n_samples, n_nodes)
            A CSR matrix with a 1 for each node on the sample's path.
        """
        predictor = cast(TreeModelPredictor, self._get_predictor())
        sample_indices, node_ids = self._run_prediction(predictor.decision_path, X)
        sample_count = sample_indices.max() + 1  # every sample visits the root
        visits = np.ones(len(sample_indices), np.int64)
        visit_counts = csr_matrix((visits, (sample_indices, node_ids)), shape=(sample_count, self.tree_.node_count))
        return visit_counts.sign()  # a sample with a missing value visits a node once for each leaf that it reaches

    def get_depth(self) -> int:
        """Return the depth of the tree.

        Returns
        -------
        int
            The maximum number of splits between the root and a leaf.
        """
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves of the tree.

        Returns
        -------
        int
            The number of leaves, including the empty branches of multiway splits.
        """
        return self.model_.n_leaves

    def _repr_svg_(self) -> str | None:
        if not hasattr(self, "model_"):
            return None
        # Imported on first use, so that importing an estimator does not load the exporters.
        from triarbor.export.visualization.svg import export_svg

        return export_svg(self)

    def _repr_html_inner(self) -> str:
        """Return what a notebook shows: a drawing of a fitted tree, and otherwise scikit-learn's diagram."""
        svg = self._repr_svg_()
        if not svg:
            return super()._repr_html_inner()
        return f'<div style="overflow: auto">{svg}</div>'

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        if "text/html" in bundle:
            bundle["text/html"] = self._repr_html_inner()
        return bundle


@public_estimator
class ID3Classifier(Classifier, _TreeEstimator, ID3Params):
    """Quinlan's ID3 decision tree: splits by information gain, with one branch per category.

    Numeric features are first discretized into intervals, and missing values get a branch of their own.

    Examples
    --------
    >>> from triarbor import ID3Classifier
    >>> X = [["sunny"], ["sunny"], ["overcast"], ["rainy"]]
    >>> model = ID3Classifier().fit(X, ["no", "no", "yes", "yes"])
    >>> model.get_n_leaves()
    3
    >>> model.predict([["overcast"]]).tolist()
    ['yes']
    """


@public_estimator
class C45Classifier(Classifier, _TreeEstimator, C45Params):
    """Quinlan's C4.5 decision tree, Release 8, as Weka's J48 grows and prunes it.

    It splits by gain ratio, on a threshold or with one branch per category. A sample with a missing value is
    distributed fractionally over all branches, in both training and prediction.

    Examples
    --------
    >>> from triarbor import C45Classifier
    >>> X = [[1], [2], [3], [7], [8], [9]]
    >>> model = C45Classifier().fit(X, ["low", "low", "low", "high", "high", "high"])
    >>> model.predict([[2], [8]]).tolist()
    ['low', 'high']
    >>> model.predict_proba([[float("nan")]]).tolist()
    [[0.5, 0.5]]
    """


class _CARTEstimator(_TreeEstimator):
    """The base class of the CART estimators, which keep the cost-complexity path of the grown tree."""

    @property
    def cp_table_(self) -> Array:
        """ndarray of shape (n_subtrees, 5): The subtrees of the cost-complexity path, smallest first.

        The columns are the complexity parameter that `penalty_name_` names, the number of splits, the relative
        training error, the cross-validated error and its standard error. The last two are NaN without
        cross-validation.
        """
        return self._get_pruning_result().table

    @property
    def penalty_name_(self) -> PenaltyName:
        """{'cp', 'ccp_alpha'}: The complexity parameter that `penalty_` and `cp_table_` refer to."""
        return self._get_pruning_result().path.penalty_name

    @property
    def penalty_(self) -> float | None:
        """float or None: The complexity parameter at which the tree was pruned, if cost-complexity pruning was used."""
        return self._get_pruning_result().selected_penalty

    def prune(self, *, cp: float | None = None, ccp_alpha: float | None = None, n_leaves: int | None = None) -> Self:
        """Return a copy with another subtree of the grown tree, smaller or larger, without fitting again.

        Pass exactly one argument. After `load` or unpickling, a larger subtree is available only if the model was
        saved with `include_grown_tree=True`.

        Parameters
        ----------
        cp : float, default=None
            The complexity parameter, as in rpart.
        ccp_alpha : float, default=None
            The complexity parameter, as in scikit-learn.
        n_leaves : int, default=None
            The maximum number of leaves. The largest such subtree on the cost-complexity path is selected.

        Returns
        -------
        estimator
            A fitted estimator of the same class, with `cp` or `ccp_alpha` set to the selected value.
        """
        argument_count = sum(value is not None for value in (cp, ccp_alpha, n_leaves))
        if argument_count != 1:
            raise InputError("prune takes exactly one of cp, ccp_alpha and n_leaves.")
        check_parameter("n_leaves", n_leaves, NONE | integer_interval(1))
        pruned = copy.copy(self).set_params(cp=cp, ccp_alpha=ccp_alpha)
        check_parameters(pruned)

        pruning = self._get_pruning_result().select_subtree(cp, ccp_alpha, n_leaves)
        pruned.set_params(**{pruning.path.penalty_name: pruning.selected_penalty})
        pruned._set_fit_result(FitResult(pruning.model, pruning), self._dialect)
        return pruned

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow an unpruned tree, and compute its minimal cost-complexity pruning path. The estimator is not modified.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The class labels or regression targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights.

        Returns
        -------
        Bunch
            `ccp_alphas` has the increasing values of `ccp_alpha` at which the subtree changes, and `impurities` the
            total leaf impurity of the subtree at each.
        """
        unpruned = copy.copy(self).set_params(pruning="none", cp=None, ccp_alpha=None)
        unpruned.fit(X, y, sample_weight)
        path = PruningPath(cast(TreeModel, unpruned.model_), "ccp_alpha")
        subtrees = path.list_subtrees()
        return Bunch(ccp_alphas=subtrees.penalties[::-1], impurities=subtrees.risks[::-1] / path.penalty_unit)

    def _get_pruning_result(self) -> PruningResult:
        return cast(PruningResult, self._get_fit_result().pruning)


@public_estimator
class CARTClassifier(Classifier, _CARTEstimator, CARTClassifierParams):
    """The CART classification tree of Breiman, Friedman, Olshen and Stone, as R's rpart grows it.

    It makes binary splits on thresholds and on subsets of categories, and routes missing values by surrogate splits.
    By default it is pruned to the size that cross-validation selects.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from triarbor import CARTClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = CARTClassifier(max_depth=2).fit(X, y)
    >>> model.score(X, y)
    0.96
    >>> model.prune(n_leaves=2).get_depth()
    1
    """


@public_estimator
class CARTRegressor(RegressorMixin, _CARTEstimator, CARTRegressorParams):
    """The CART regression tree of Breiman, Friedman, Olshen and Stone, as R's rpart grows it.

    It is split and pruned like `CARTClassifier`. A leaf predicts the mean of its targets, or their median with
    `criterion="absolute_error"`.

    Examples
    --------
    >>> from triarbor import CARTRegressor
    >>> model = CARTRegressor(max_depth=1, pruning="none").fit([[1], [2], [8], [9]], [10, 12, 30, 34])
    >>> model.predict([[0], [10]]).tolist()
    [11.0, 32.0]
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = requires_nonnegative_target(self.criterion)
        return tags
