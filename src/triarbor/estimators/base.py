"""The base classes of the estimators: fitting, prediction, the common fitted attributes and pickling."""

import copy
import warnings
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils import Tags

from triarbor.data.column_matching import match_columns
from triarbor.data.dataset import Dataset, read_class_labels, read_dataset, read_weights
from triarbor.data.model_input import encode_for_model, warn_about_input
from triarbor.data.table import compute_if_lazy, is_dask_collection, read_features
from triarbor.data.training_notices import describe_training_columns
from triarbor.distributed import fit_dask_table, predict_lazily
from triarbor.engine import CRITERIA, InfiniteValueError
from triarbor.errors import InputError
from triarbor.estimators.parameter_names import ParameterSuggestionMixin
from triarbor.estimators.pickling import FullCopyMixin
from triarbor.learn.fit_result import FitResult
from triarbor.learn.fitting import fit_model
from triarbor.learn.inference import ModelPredictor, make_predictor
from triarbor.learn.parameters.declaration import check_parameters
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.persistence.model_file import SavedModel
from triarbor.learn.persistence.pickle_record import make_pickle_record, restore_pickle_record
from triarbor.learn.persistence.redaction import get_fold_count, has_row_indices
from triarbor.learn.registry import find_entry
from triarbor.model.base import Model
from triarbor.model.serialization.file_format import FileDialect
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

Output = TypeVar("Output")

# The key of the fit in a pickled estimator's state. It is part of the pickle format, and must not change.
_PICKLE_RECORD_KEY = "_model_record"


class Estimator(FullCopyMixin, ParameterSuggestionMixin):
    """The base class of the estimators. Each also inherits from a `params_class`, which provides its constructor.

    The docstring of a fitted attribute has the form "type: description", which `build_docstring` reads.
    """

    n_jobs: int | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None) -> Self:
        """Fit the model to the training data.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features: an array, a list of rows, or a pandas, Polars, Arrow or Dask table. String, boolean and
            datetime columns and missing values need no encoding.
        y : array-like of shape (n_samples,)
            The class labels or regression targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. Samples with weight 0 are ignored.
        X_val, y_val : array-like, default=None
            The validation set for reduced-error pruning or early stopping. It overrides `validation_fraction`.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_parameters(self)
        if (X_val is None) != (y_val is None):
            missing_name = "X_val" if X_val is None else "y_val"
            raise InputError(f"X_val and y_val must be passed together, but {missing_name} is None.")
        table = None
        if is_dask_collection(X):
            validation_table = None if X_val is None else (X_val, y_val)
            result = fit_dask_table(
                copy.copy(self._cast_to_params()), self._is_regressor, (X, y, sample_weight), validation_table
            )
        else:
            dataset = self._read_dataset(X, y, sample_weight)
            validation_dataset = None if X_val is None else self._read_dataset(X_val, y_val, None)
            with Executor(self.n_jobs) as executor:
                dataset.table.preload_columns(range(len(dataset.table.names)), executor)
                result = fit_model(self._cast_to_params(), dataset, executor, validation_dataset)
            table = dataset.table
        self._set_fit_result(result)
        for message in describe_training_columns(result.model.schema, table):
            warnings.warn(str(message), UserWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        """Predict the class label or the regression target of each sample.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions. For a Dask table, they are a lazy Dask collection.
        """
        predictor = self._get_predictor()
        if not is_dask_collection(X):
            return self._run_prediction(predictor.predict, X)
        classes = self.model_.classes
        if classes is None:
            return predict_lazily(copy.copy(self).predict, X, np.empty(0), [])
        return predict_lazily(copy.copy(self).predict, X, classes[:0], classes.tolist())

    def apply(self, X: Any) -> Array:
        """Return the ID of the node that predicts each sample.

        That is a leaf, unless the sample takes an empty branch of a multiway split. If C4.5 distributes a sample with
        a missing value over several leaves, it is the one that contributes most to the predicted class.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_trees)
            The node IDs. An ensemble returns one column per tree, and a rule set the index of the first matching rule.
        """
        return self._run_prediction(self._get_predictor().apply, X)

    @property
    def model_(self) -> Model:
        """Model: The fitted model, with its input schema and classes."""
        return self._get_predictor().model

    @property
    def feature_importances_(self) -> Array:
        """ndarray of shape (n_features,): Each feature's fraction of the total impurity decrease.

        In CART, surrogate splits are included. For a rule set, it is based on the sample weight that the feature's
        rules cover.
        """
        return self.model_.importances

    @property
    def feature_names_in_(self) -> Array:
        """ndarray of shape (n_features,): The feature names seen during `fit`. Defined only if `X` had column names."""
        schema = self.model_.schema
        if not schema.has_names:
            raise AttributeError("The model was fitted on a table without column names.")
        return np.array([column.name for column in schema.columns], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Return the attributes, with a versioned record in place of the fit.

        The state reveals no more about individual training samples than a default model file does.
        """
        self._restore_pickled_fit()
        state = dict(super().__getstate__())
        if "_fit_result" not in state:
            return state
        result = state.pop("_fit_result")
        dialect = state.pop("_dialect")
        del state["_model_predictor"]
        state[_PICKLE_RECORD_KEY] = make_pickle_record(self._public_class_name, result, dialect)
        if has_row_indices(state.get("cv")):
            state["cv"] = get_fold_count(result)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._restore_pickled_fit()

    def _restore_pickled_fit(self) -> None:
        """Replace the record from `__getstate__`, if there is one among the attributes, by the validated fit."""
        record = vars(self).get(_PICKLE_RECORD_KEY)
        if record is not None:
            result, dialect = restore_pickle_record(record, self._public_class_name)
            self._set_fit_result(result, dialect)

    @classmethod
    def _from_saved_model(cls, saved: SavedModel) -> Self:
        estimator = cls(**saved.parameter_values)
        estimator._set_fit_result(saved.fit_result, saved.dialect)
        return estimator

    def _cast_to_params(self) -> CommonParams:
        """Return the estimator itself, typed as the parameter class that every concrete estimator inherits from."""
        return cast(CommonParams, self)

    @property
    def _is_regressor(self) -> bool:
        """As scikit-learn's `is_regressor`, which is slow because it builds every tag."""
        return not isinstance(self, ClassifierMixin)

    @property
    def _public_class_name(self) -> str:
        """The name of the triarbor class that this is an instance of, even if its type is a user's subclass."""
        entry = find_entry(self)
        assert entry
        return entry.name

    def _set_fit_result(self, result: FitResult, dialect: FileDialect | None = None) -> None:
        self._fit_result = result
        self._dialect = dialect
        self._model_predictor = make_predictor(result.model)
        self.n_features_in_ = len(result.model.schema.columns)
        self.pruning_note_ = result.pruning_note
        self.__dict__.pop(_PICKLE_RECORD_KEY, None)

    def _get_predictor(self) -> ModelPredictor:
        """Return the predictor of the fitted model, or raise NotFittedError."""
        if "_model_predictor" not in vars(self):
            if _PICKLE_RECORD_KEY not in vars(self):
                raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
            self._restore_pickled_fit()  # the `__setstate__` of a user's subclass did not call this class's
        return self._model_predictor

    def _get_fit_result(self) -> FitResult:
        """Return the result of the fit, or raise NotFittedError."""
        self._get_predictor()
        return self._fit_result

    def _read_dataset(self, X: Any, y: Any, sample_weight: Any) -> Dataset:
        y_shape = tuple(getattr(y, "shape", ()))
        if y_shape[1:] == (1,):
            # scikit-learn's estimator checks match the first sentence.
            message = "A column-vector y was passed when a 1d array was expected. It is flattened."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        return read_dataset(X, y, sample_weight, self._is_regressor)

    def _encode_features(self, X: Any, check_finite: bool = True, executor: Executor | None = None) -> Array:
        """Return `X` encoded by the model's schema, of shape (n_samples, n_features)."""
        table = read_features(X)
        if executor and table.has_large_columns:
            table.preload_columns(match_columns(table, self.model_.schema, type(self).__name__), executor)
        X_encoded = encode_for_model(table, self.model_, type(self).__name__, check_finite)
        warn_about_input(table, self.model_, X_encoded, stacklevel=4)
        return X_encoded

    def _run_prediction(self, predict: Callable[[Array, Executor], Output], X: Any) -> Output:
        """Encode `X`, and return the result of `predict`, a method of the predictor."""
        try:
            with Executor(self.n_jobs) as executor:
                # `predict` detects infinite values itself, which saves a pass over `X`.
                return predict(self._encode_features(X, check_finite=False, executor=executor), executor)
        except InfiniteValueError:
            pass
        self._encode_features(X)  # raises an InputError that names the row and the column
        raise AssertionError("The predictor found an infinite value, but the encoder did not.")


class Classifier(ClassifierMixin, Estimator):
    """The base class of the classifiers."""

    @property
    def classes_(self) -> Array:
        """ndarray of shape (n_classes,): The class labels, in the order of the columns of `predict_proba`."""
        return cast(Array, self.model_.classes)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of the predictions.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            The true class labels, of any type that `fit` accepts.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights.

        Returns
        -------
        float
            The weighted fraction of the samples for which `predict(X)` equals `y`.
        """
        predictions = self.predict(X)
        if is_dask_collection(X):
            predictions = compute_if_lazy(predictions)
            y = compute_if_lazy(y)
            sample_weight = compute_if_lazy(sample_weight)
        return _compute_accuracy(np.asarray(predictions), read_class_labels(y), sample_weight)

    def predict_proba(self, X: Any) -> Array:
        """Predict the class probabilities of each sample.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`. For a Dask table, they are a lazy Dask collection.
        """
        predictor = self._get_predictor()
        if is_dask_collection(X):
            empty_output = np.empty((0, len(self.classes_)))
            return predict_lazily(copy.copy(self).predict_proba, X, empty_output, self.classes_.tolist())
        return self._run_prediction(predictor.predict_outputs, X)

    def predict_log_proba(self, X: Any) -> Array:
        """Predict the natural logarithm of the class probabilities of each sample.

        Parameters
        ----------
        X : array-like or dataframe of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The log-probabilities, in the order of `classes_`. A probability of 0 gives -inf.
        """
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))


def requires_nonnegative_target(criterion: object) -> bool:
    """Return the `positive_only` tag for `criterion`. Tags are read before validation, so it may be any value."""
    return isinstance(criterion, str) and criterion in CRITERIA and CRITERIA[criterion].requires_nonnegative_target


def _compute_accuracy(predictions: Array, labels: Array, sample_weight: Any) -> float:
    """Return the weighted fraction of `predictions` that equal `labels`, which come from `read_class_labels`."""
    if len(labels) != len(predictions):
        raise InputError(f"X has {len(predictions)} rows but y has {len(labels)}: inconsistent numbers of samples.")
    if isinstance(labels[0], str) != isinstance(predictions[0], str):
        raise InputError(f"y has labels such as {labels[0]!r}, but the classes are such as {predictions[0]!r}.")
    return float(np.average(predictions == labels, weights=read_weights(sample_weight, len(labels))))
