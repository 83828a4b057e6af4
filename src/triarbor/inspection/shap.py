"""SHAP values: the contribution of each feature to the difference between a prediction and the mean prediction."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from triarbor.data.encoding import encode_table
from triarbor.data.model_input import encode_for_model, warn_about_input
from triarbor.data.schema_inference import restore_omitted_categories
from triarbor.data.table import Table, read_features
from triarbor.engine import add_shapley_values
from triarbor.inspection.model_access import get_estimator, get_model, get_tree_model
from triarbor.model.base import Model
from triarbor.model.ensemble import Ensemble
from triarbor.model.schema import Schema
from triarbor.utils.arrays import Array, Float64Array
from triarbor.utils.parallel import Executor


@dataclass(frozen=True)
class ShapValues:
    """The result of `shap_values` if the `shap` package is not installed, with the attributes of `shap.Explanation`.

    The class axis is absent if the model has a single output: for regression, and for boosting with two classes.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_features) or (n_samples, n_features, n_classes)
        The SHAP values.
    base_values : ndarray of shape (n_samples,) or (n_samples, n_classes)
        The mean output on the training data, repeated for each sample.
    data : ndarray of shape (n_samples, n_features)
        The features as numbers, with categories as their codes.
    display_data : ndarray of shape (n_samples, n_features) or None
        The features as Python objects, with categories and dates decoded. None if `data` needs no decoding.
    feature_names : list of str
        The name of each feature.
    output_names : list of str or None
        The class labels as text. None if there is no class axis.
    """

    values: Float64Array
    base_values: Float64Array
    data: Array
    display_data: Array | None
    feature_names: list[str]
    output_names: list[str] | None


def shap_values(model: Any, X: Any) -> Any:
    """Return exact path-dependent TreeSHAP values.

    The values of a sample plus its base value sum to `predict_proba` or `predict` or, for boosting, to the raw
    prediction before the inverse link function. A surrogate split's decision is attributed to the feature of the
    primary split.

    Parameters
    ----------
    model : fitted estimator
        A single tree, a forest or a boosting model. Its `n_jobs` sets the number of threads.
    X : array-like or dataframe of shape (n_samples, n_features)
        The samples to explain.

    Returns
    -------
    explanation : shap.Explanation or ShapValues
        A `shap.Explanation` if the `shap` package is installed. Both types have the attributes of `ShapValues`.

    Examples
    --------
    >>> from triarbor import CARTRegressor, shap_values
    >>> model = CARTRegressor(pruning="none").fit([[1], [2], [3], [4]], [0, 0, 10, 10])
    >>> explanation = shap_values(model, [[1], [4]])
    >>> explanation.values.tolist()
    [[-5.0], [5.0]]
    >>> explanation.base_values.tolist()
    [5.0, 5.0]
    """
    fitted_model = get_model(model)
    table = read_features(X)
    X_encoded = encode_for_model(table, fitted_model)
    warn_about_input(table, fitted_model, X_encoded, stacklevel=2)
    with Executor(getattr(get_estimator(model), "n_jobs", None)) as executor:
        contributions, expected_outputs = compute_contributions(fitted_model, X_encoded, executor)

    base_values = np.tile(expected_outputs, (len(X_encoded), 1))
    class_names = [str(label) for label in fitted_model.primitive_classes]
    has_class_axis = len(expected_outputs) == len(class_names)
    if not has_class_axis:
        contributions = contributions[..., 0]
        base_values = base_values[:, 0]

    columns = fitted_model.schema.columns
    display_data = None
    if any(column.n_codes is not None or column.kind != "number" for column in columns):
        X_encoded, display_data = _encode_for_display(table, fitted_model.schema)
    result = ShapValues(
        values=contributions,
        base_values=base_values,
        data=X_encoded,
        display_data=display_data,
        feature_names=[column.name for column in columns],
        output_names=class_names if has_class_axis else None,
    )
    return import_module("shap").Explanation(**vars(result)) if find_spec("shap") else result


def _encode_for_display(table: Table, schema: Schema) -> tuple[Array, Array]:
    """Return `data` and `display_data` of `ShapValues`: unbinned, and with the categories that a saved model omits."""
    schema = restore_omitted_categories(schema.remove_bins(), table, np.arange(table.n_rows), min_category_count=1)
    X_encoded = encode_table(table, schema)
    decoded_columns = [
        list(map(column.decode_value, values))
        for column, values in zip(schema.columns, X_encoded.T.tolist(), strict=True)
    ]
    return X_encoded, np.array(decoded_columns, object).T


def compute_contributions(model: Model, X_encoded: Array, executor: Executor) -> tuple[Float64Array, Float64Array]:
    """Return the SHAP values, of shape (n_samples, n_features, n_outputs), and the base value of each output."""
    if isinstance(model, Ensemble):
        tree_models = model.tree_models
        base_values = model.baseline_prediction.copy()
        is_averaged = model.link == "mean"
    else:
        tree_models = (get_tree_model(model),)
        base_values = np.zeros(tree_models[0].outputs.shape[1])
        is_averaged = True
    tree_weight = 1 / len(tree_models) if is_averaged else 1.0
    # Probabilities sum to 1, so the values of the last class follow from those of the others.
    derive_last_output = is_averaged and len(base_values) > 1

    contributions = np.zeros((*X_encoded.shape, len(base_values)))
    for tree_index, tree_model in enumerate(tree_models):
        first_output = model.get_first_output(tree_index) if isinstance(model, Ensemble) else 0
        node_outputs = tree_model.outputs[:, :-1] if derive_last_output else tree_model.outputs
        stop_output = first_output + node_outputs.shape[1]
        base_values[first_output:stop_output] += add_shapley_values(
            tree=tree_model.tree,
            node_outputs=node_outputs * tree_weight,
            X=X_encoded,
            shap_values=contributions,
            first_output=first_output,
            derive_last_output=derive_last_output,
            executor=executor,
        )
    if derive_last_output:
        base_values[-1] = 1 - base_values.sum()
    return contributions, base_values
