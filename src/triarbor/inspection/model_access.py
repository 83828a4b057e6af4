"""Access to the model behind the `model` argument of the public functions, and its renaming for display."""

from collections.abc import KeysView, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from triarbor.data.column_matching import format_names
from triarbor.errors import InputError, InputTypeError
from triarbor.learn.class_weights import to_class_mapping
from triarbor.model.base import Model
from triarbor.model.ensemble import Ensemble
from triarbor.model.schema import format_label
from triarbor.model.tree_model import TreeModel

ModelType = TypeVar("ModelType", bound=Model)
DisplayNames = Sequence[Any] | Mapping[Any, Any]  # new names, in the model's order or keyed by the current name


def get_estimator(source: Any) -> Any:
    """Return the best estimator if `source` is a fitted search, and otherwise `source`."""
    return getattr(source, "best_estimator_", source)


def get_model(source: Any) -> Model:
    """Return the model of `source`, which is a fitted estimator, a fitted search, or a `Model` itself."""
    model = getattr(get_estimator(source), "model_", source)
    if isinstance(model, Model):
        return model
    if hasattr(type(source), "model_"):
        raise InputError(f"This {type(source).__name__} is not fitted yet. Call fit first.")
    raise InputTypeError(f"Expected a fitted triarbor model, not a {type(source).__name__}.")


def get_tree_model(source: Any) -> TreeModel:
    """As `get_model`, but raise `InputError` unless the model is a single tree."""
    model = get_model(source)
    if isinstance(model, Ensemble):
        raise InputError(
            f"This requires a single tree, but the model has {len(model.trees):,}. "
            "Select one with model.estimators_[0] in Python, or --tree 0 on the command line."
        )
    if not isinstance(model, TreeModel):
        raise InputError(
            "This requires a tree, but the model is a list of rules. It can be printed, or exported as code or HTML."
        )
    return model


def rename_model(
    model: ModelType, feature_names: DisplayNames | None, class_names: DisplayNames | bool | None
) -> ModelType:
    """Return `model` with its features and classes renamed, for display only.

    A boolean `class_names`, which scikit-learn's exporters accept, is ignored.
    """
    if feature_names is not None:
        columns = model.schema.columns
        names = _resolve_names(feature_names, [column.name for column in columns], "feature_names")
        if len(set(names)) < len(names):
            raise InputError("feature_names has the same name twice.")
        columns = tuple(replace(column, name=name) for column, name in zip(columns, names, strict=True))
        model = replace(model, schema=replace(model.schema, columns=columns))
    if model.classes is not None and class_names is not None and not isinstance(class_names, bool):
        names = _resolve_names(to_class_mapping(class_names, model.classes), list(model.classes), "class_names")
        model = replace(model, classes=np.array(names, object))
    return model


def _resolve_names(new_names: DisplayNames, old_names: list[Any], parameter_name: str) -> list[str]:
    """Return the name to display for each of `old_names`. A mapping may leave some unchanged."""
    if isinstance(new_names, AbstractSet) and not isinstance(new_names, KeysView):
        raise InputError(f"{parameter_name} must be a list in the model's order or a dict, not {new_names!r}.")
    if not isinstance(new_names, Mapping):
        if len(new_names) != len(old_names):
            raise InputError(f"{parameter_name} has {len(new_names)} names, but the model has {len(old_names)}.")
        return [str(name) for name in new_names]

    index_by_key = {format_label(name): index for index, name in enumerate(old_names)}
    index_by_key |= {name: index for index, name in enumerate(old_names)}
    names = [str(name) for name in old_names]
    for key, name in new_names.items():
        index = index_by_key.get(key, index_by_key.get(format_label(key)))
        if index is None:
            known_names = format_names(str(name) for name in old_names)
            raise InputError(f"{parameter_name} contains the unknown key {key!r}; expected one of {known_names}.")
        names[index] = str(name)
    return names
