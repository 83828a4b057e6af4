"""The export of a model to ONNX: encode the inputs, sum the trees, apply the inverse link, and select the class."""

from typing import Any

import numpy as np

from triarbor import __version__
from triarbor.errors import InputError, require_extra
from triarbor.export.codegen.submodels import AdditiveModel, to_additive_model
from triarbor.inspection.model_access import get_model
from triarbor.model.base import Model
from triarbor.model.ensemble import MAX_EXPONENT
from triarbor.model.float_widths import Aliases
from triarbor.model.schema import Column

with require_extra("onnx", "The ONNX export"):
    from onnx import helper

    from triarbor.export.codegen.onnx_graph import ML_DOMAIN, GraphBuilder, TensorSpec, generate_tensor_names
    from triarbor.export.codegen.onnx_loop import add_raw_predictions

_OPSET_BY_DOMAIN = {"": 19, ML_DOMAIN: 4}
_ONNX_IR_VERSION = 9
_ROW_DIMENSION = "rows"
_MISSING_CODE = -1


def export_onnx(model: Any) -> bytes:
    """Export a fitted model to ONNX. This requires the extra `onnx`.

    The graph has one input of shape (n_rows,) per column. A column of text takes strings, and the empty string is a
    missing value. Any other column takes doubles, and NaN is a missing value: booleans are 0 and 1, dates are
    microseconds since 1970, and times of day are seconds. The outputs are `prediction` and, for a classifier,
    `probabilities`.

    Parameters
    ----------
    model : estimator
        A fitted tree, rule list, forest or boosting model.

    Returns
    -------
    content : bytes
        The serialized ONNX model.

    Examples
    --------
    >>> import onnx
    >>> from triarbor import ID3Classifier, export_onnx
    >>> model = ID3Classifier().fit([["sunny"], ["rainy"]], ["yes", "no"])
    >>> graph = onnx.load_from_string(export_onnx(model)).graph
    >>> [output.name for output in graph.output]
    ['prediction', 'probabilities']
    """
    fitted_model = get_model(model)
    additive_model = to_additive_model(fitted_model)
    columns = fitted_model.schema.columns
    input_names = {column.name for column in columns}
    if "" in input_names:
        raise InputError("An ONNX input needs a name, but one column's name is empty.")

    graph = GraphBuilder(generate_tensor_names(reserved_names=input_names))
    # A model without splits still reads one column, for the number of rows.
    features = fitted_model.used_features or [0]
    X = _add_encoded_matrix(graph, fitted_model, features)
    raw_predictions = add_raw_predictions(graph, X, [columns[feature] for feature in features], additive_model)
    outputs = _add_inverse_link(graph, raw_predictions, additive_model)
    result_by_name = _add_results(graph, fitted_model, outputs)

    output_specs = [_add_named_output(graph, name, result, input_names) for name, result in result_by_name.items()]
    input_specs = [
        TensorSpec(column.name, object if column.has_text_categories else float, [_ROW_DIMENSION]) for column in columns
    ]
    onnx_model = helper.make_model(
        graph.build_graph("triarbor", input_specs, output_specs),
        opset_imports=[helper.make_opsetid(domain, version) for domain, version in _OPSET_BY_DOMAIN.items()],
        ir_version=_ONNX_IR_VERSION,
        producer_name="triarbor",
        producer_version=__version__,
    )
    return onnx_model.SerializeToString()


def _add_encoded_matrix(graph: GraphBuilder, model: Model, features: list[int]) -> str:
    """Return the inputs of `features` as doubles of shape (n_rows, len(features)), with categories as their codes."""
    vectors = []
    for feature in features:
        column = model.schema.columns[feature]
        if feature in model.threshold_aliases:
            vectors.append(_replace_aliases(graph, column, model.threshold_aliases[feature]))
        elif column.has_categories:
            vectors.append(_encode_categories(graph, column))
        else:
            vectors.append(column.name)
    matrix_columns = [graph.add_node("Unsqueeze", vector, [1]) for vector in vectors]
    return graph.add_node("Concat", *matrix_columns, axis=1)


def _replace_aliases(graph: GraphBuilder, column: Column, aliases: Aliases) -> str:
    """Return the input of `column` with the float32 value of each threshold replaced by that threshold."""
    alias_indices = graph.add_lookup(column.name, aliases.values, np.arange(len(aliases.values)), default=-1)
    is_not_alias = graph.add_node("Less", alias_indices, 0)
    thresholds = graph.add_node("Gather", aliases.thresholds, alias_indices)
    return graph.add_node("Where", is_not_alias, column.name, thresholds)


def _encode_categories(graph: GraphBuilder, column: Column) -> str:
    """Return the category codes of the input of `column` as doubles, with NaN for missing values."""
    if "" in column.categories:
        raise InputError(
            f"Column {column.name!r} has the empty string as a category, which in ONNX stands for a missing value."
        )
    unseen_code = _MISSING_CODE if column.unseen_code is None else column.unseen_code
    if column.has_text_categories:
        codes = _encode_text_categories(graph, column, unseen_code)
    else:
        codes = _encode_numeric_categories(graph, column, unseen_code)
    is_missing = graph.add_node("Less", codes, 0)
    return graph.add_node("Where", is_missing, np.nan, graph.add_cast(codes, float))


def _encode_text_categories(graph: GraphBuilder, column: Column, unseen_code: int) -> str:
    """Return the int64 codes of a string input, in which the empty string is a missing value."""
    code_by_category = column.boolean_codes or column.code_by_category
    code_by_text = {str(category): code for category, code in code_by_category.items()}
    code_by_text[""] = _MISSING_CODE if column.missing_code is None else column.missing_code
    texts = np.array(list(code_by_text), object)
    return graph.add_lookup(column.name, texts, np.array(list(code_by_text.values())), unseen_code)


def _encode_numeric_categories(graph: GraphBuilder, column: Column, unseen_code: int) -> str:
    """Return the int64 codes of a double input, with `_MISSING_CODE` for NaN."""
    code_by_number = {float(category): code for category, code in column.code_by_category.items()}
    if len(code_by_number) < len(column.code_by_category):
        raise InputError(
            f"Column {column.name!r} has integer categories that ONNX's double input cannot distinguish. "
            "Convert the column to text and fit again."
        )
    if not code_by_number:
        code_by_number = {0.0: unseen_code}  # LabelEncoder requires at least one key
    numbers = np.array(list(code_by_number))
    codes = graph.add_lookup(column.name, numbers, np.array(list(code_by_number.values())), unseen_code)
    return graph.add_node("Where", graph.add_node("IsNaN", column.name), _MISSING_CODE, codes)


def _add_inverse_link(graph: GraphBuilder, raw_predictions: str, model: AdditiveModel) -> str:
    """Return the class probabilities, of shape (n_rows, n_classes), or the regression values, of shape (n_rows, 1)."""
    if model.link == "identity":
        return raw_predictions
    if model.link == "mean":
        return graph.add_node("Div", raw_predictions, float(len(model.submodels)))
    if model.link == "log":
        exponents = graph.add_node("Clip", raw_predictions, -MAX_EXPONENT, MAX_EXPONENT)
        return graph.add_node("Exp", exponents)
    if model.link == "logit":
        # The logistic function of x is the softmax of (0, x).
        raw_predictions = graph.add_node("Mul", raw_predictions, [0.0, 1.0])
    return graph.add_node("Softmax", raw_predictions, axis=1)


def _add_results(graph: GraphBuilder, model: Model, outputs: str) -> dict[str, TensorSpec]:
    """Return the tensor for each documented output name. `outputs` is the result of `_add_inverse_link`."""
    if model.classes is None:
        return {"prediction": TensorSpec(graph.add_node("Reshape", outputs, [-1]), float, [_ROW_DIMENSION])}
    labels = model.primitive_classes
    classes = np.array(labels, object if isinstance(labels[0], str) else None)
    predictions = graph.add_node("Gather", classes, _select_class_indices(graph, model, outputs))
    return {
        "prediction": TensorSpec(predictions, classes.dtype, [_ROW_DIMENSION]),
        "probabilities": TensorSpec(outputs, float, [_ROW_DIMENSION, len(labels)]),
    }


def _select_class_indices(graph: GraphBuilder, model: Model, probabilities: str) -> str:
    """Return the index of the first class whose score is within `model.tie_tolerance` of the row's maximum.

    A class's score is its probability or, if the model has a loss matrix, its negative expected cost.
    """
    class_scores = probabilities
    if model.negative_cost_matrix is not None:
        class_scores = graph.add_node("MatMul", probabilities, model.negative_cost_matrix)
    max_scores = graph.add_node("ReduceMax", class_scores, [1])
    min_tied_scores = graph.add_node("Sub", max_scores, model.tie_tolerance)
    is_tied = graph.add_node("GreaterOrEqual", class_scores, min_tied_scores)
    return graph.add_node("ArgMax", graph.add_cast(is_tied, np.float32), axis=1, keepdims=0)


def _add_named_output(graph: GraphBuilder, name: str, tensor: TensorSpec, input_names: set[str]) -> TensorSpec:
    """Copy `tensor` to the output `name`, to which underscores are appended while an input has the same name."""
    while name in input_names:
        name += "_"
    graph.add_node_with_outputs("Identity", [tensor.name], [name])
    return tensor._replace(name=name)
