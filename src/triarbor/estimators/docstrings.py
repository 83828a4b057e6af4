"""The Parameters and Attributes sections of an estimator's docstring, generated from their declarations."""

import inspect
import textwrap
from dataclasses import Field, fields
from functools import cache
from typing import Any

_LINE_WIDTH = 100
_INDENT = "    "
_EXAMPLES_HEADING = "Examples\n--------"

# The order of the fields cannot change, as model files use it. Unlisted parameters come between these two groups.
_FIRST_PARAMETERS = (
    *("n_estimators", "learning_rate", "algorithm", "criterion", "pruning", "confidence"),
    *("max_depth", "max_leaf_nodes", "min_samples_split", "min_samples_leaf", "max_features"),
    *("class_weight", "loss", "quantile", "priors"),
    *("ccp_alpha", "cp", "cv", "cv_rule", "cv_metric"),
    *("bootstrap", "max_samples", "sampling", "oob_score"),
    *("subsample", "l2_regularization", "early_stopping", "n_iter_no_change", "tol", "validation_fraction"),
    *("missing", "max_surrogates", "categorical_features", "ordinal_features", "missing_as_category"),
    "min_category_count",
)
_LAST_PARAMETERS = ("n_jobs", "random_state")

# The fitted attributes that are not properties, in the form of a property's docstring.
_INSTANCE_ATTRIBUTES = {
    "n_features_in_": "int: The number of features seen during `fit`.",
    "pruning_note_": "str: How the size of the model was selected, or its out-of-bag score. It may be empty.",
}


def build_docstring(estimator_type: Any) -> str:
    """Return the docstring of `estimator_type`, with Parameters and Attributes inserted before its Examples."""
    summary, heading, examples = inspect.cleandoc(estimator_type.__doc__).partition(_EXAMPLES_HEADING)
    sections = [
        summary.rstrip(),
        _format_section("Parameters", _list_parameter_entries(estimator_type)),
        _format_section("Attributes", _list_attribute_entries(estimator_type)),
        heading + examples,
    ]
    return "\n\n".join(sections)


def _list_parameter_entries(estimator_type: Any) -> list[str]:
    entries = []
    for parameter in sorted(fields(estimator_type), key=_get_parameter_rank):
        type_description = f"{parameter.metadata['constraint'].description}, default={parameter.default!r}"
        entries.append(_format_entry(parameter.name, type_description, parameter.metadata["help"]))
    return entries


def _get_parameter_rank(parameter: Field[Any]) -> int:
    if parameter.name in _FIRST_PARAMETERS:
        return _FIRST_PARAMETERS.index(parameter.name)
    if parameter.name in _LAST_PARAMETERS:
        return len(_FIRST_PARAMETERS) + 1 + _LAST_PARAMETERS.index(parameter.name)
    return len(_FIRST_PARAMETERS)


def _list_attribute_entries(estimator_type: type) -> list[str]:
    """Return an entry for each fitted attribute. The docstring of its property has the form "type: description"."""
    docstring_by_name: dict[str, str] = {}
    for base in estimator_type.__mro__:
        for name, member in vars(base).items():
            if isinstance(member, property) and name.endswith("_") and not name.startswith("_"):
                docstring_by_name.setdefault(name, member.__doc__ or "")
    entries = []
    for name, docstring in (docstring_by_name | _INSTANCE_ATTRIBUTES).items():
        type_description, _, description = docstring.partition(": ")
        entries.append(_format_entry(name, type_description, description))
    return entries


@cache  # most entries recur in several estimators
def _format_entry(name: str, type_description: str, description: str) -> str:
    paragraph = " ".join(description.split())
    body = textwrap.fill(paragraph, _LINE_WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT)
    return f"{name} : {type_description}\n{body}"


def _format_section(title: str, entries: list[str]) -> str:
    return "\n".join([title, "-" * len(title), *entries])
