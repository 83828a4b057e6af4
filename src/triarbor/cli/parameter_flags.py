"""The flags for the estimator parameters, generated from their declarations in `learn/parameters/`.

A parameter's "flag name" is its flag without the leading dashes and with underscores, such as `max_depth`.
"""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Collection
from dataclasses import Field, fields
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple, get_origin

from triarbor.cli.output import format_flag_name
from triarbor.errors import InputError
from triarbor.learn.parameters.declaration import check_parameters
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.registry import ALGORITHMS, ESTIMATORS

_METAVAR_BY_FLAG_NAME = {
    "class_weight": "CLASS=NUMBER,...",
    "priors": "CLASS=NUMBER,...",
    "loss": "TRUE:PREDICTED=NUMBER,...",
}
_MIN_SUGGESTION_SIMILARITY = 0.85


class _Declaration(NamedTuple):
    """A parameter as one estimator declares it."""

    estimator_label: str  # such as "cart" or "cart regression"
    field: Field[Any]


def add_parameter_flags(parser: ArgumentParser, algorithm_names: tuple[str, ...] = tuple(ALGORITHMS)) -> None:
    """Add `--algorithm`, and a flag for each parameter of any of `algorithm_names`.

    The values stay text, because their parser depends on the algorithm and the task. See `make_params`.
    """
    group = parser.add_argument_group("model parameters")
    group.add_argument("--algorithm", choices=algorithm_names, default="cart", help="Default: cart.")
    for flag_name, declarations in _collect_declarations(algorithm_names).items():
        constraint = declarations[0].field.metadata["constraint"]
        is_boolean = constraint.accepts(True) and constraint.accepts(False)
        optional_value: dict[str, Any] = {"nargs": "?", "const": "True"} if is_boolean else {}
        group.add_argument(
            format_flag_name(flag_name),
            **optional_value,
            default=SUPPRESS,
            metavar=_METAVAR_BY_FLAG_NAME.get(flag_name, "VALUE"),
            help=_format_help(declarations).replace("%", "%%"),  # argparse applies %-formatting
        )


def get_parameter_texts(options: Namespace) -> dict[str, str]:
    """Return the unparsed value of each parameter flag that the user passed, by flag name."""
    flag_names = _collect_declarations(ALGORITHMS)
    return {flag_name: getattr(options, flag_name) for flag_name in flag_names if hasattr(options, flag_name)}


def make_params(algorithm_name: str, is_regression: bool, text_by_flag_name: dict[str, str]) -> CommonParams:
    """Parse and validate the parameters of an algorithm for one task. An error names the parameter by its flag."""
    spec = ALGORITHMS[algorithm_name].get_spec(is_regression)
    assert spec
    field_by_flag_name = _get_flag_fields(spec.params_type)
    unknown_names = text_by_flag_name.keys() - field_by_flag_name.keys()
    if unknown_names:
        estimator_label = _format_estimator_label(algorithm_name, is_regression)
        raise _make_unknown_flag_error(min(unknown_names), estimator_label, field_by_flag_name)

    value_by_name = {}
    for flag_name, text in text_by_flag_name.items():
        field = field_by_flag_name[flag_name]
        value_by_name[field.name] = field.metadata["parser"](text)
    params = spec.params_type(**value_by_name)
    check_parameters(params, format_flag_name)
    return params


def _make_unknown_flag_error(flag_name: str, estimator_label: str, valid_names: Collection[str]) -> InputError:
    message = f"{format_flag_name(flag_name)} does not apply to {estimator_label}."
    close_matches = get_close_matches(flag_name, valid_names, n=1, cutoff=_MIN_SUGGESTION_SIMILARITY)
    if close_matches:
        message += f" Did you mean {format_flag_name(close_matches[0])}?"
    return InputError(message)


def _format_estimator_label(algorithm_name: str, is_regression: bool) -> str:
    return f"{algorithm_name} regression" if is_regression else algorithm_name


def _get_flag_fields(params_type: type[CommonParams]) -> dict[str, Field[Any]]:
    """Return the fields of `params_type` that have a flag, by flag name."""
    return {
        field.metadata["flag_name"] or field.name: field for field in fields(params_type) if field.metadata["parser"]
    }


def _collect_declarations(algorithm_names: Collection[str]) -> dict[str, list[_Declaration]]:
    """Return each parameter's declarations by flag name, with those of classifiers before those of regressors."""
    declarations_by_flag_name: dict[str, list[_Declaration]] = {}
    for is_regression in (False, True):
        for algorithm_name in algorithm_names:
            spec = ALGORITHMS[algorithm_name].get_spec(is_regression)
            if spec is None:
                continue
            estimator_label = _format_estimator_label(algorithm_name, is_regression)
            for flag_name, field in _get_flag_fields(spec.params_type).items():
                declarations_by_flag_name.setdefault(flag_name, []).append(_Declaration(estimator_label, field))
    return declarations_by_flag_name


def _format_help(declarations: list[_Declaration]) -> str:
    """Return a flag's help: each distinct description, prefixed by its estimators unless it applies to all of them."""
    labels_by_description: dict[str, list[str]] = {}
    for declaration in declarations:
        description = _describe_parameter(declaration.field)
        labels_by_description.setdefault(description, []).append(declaration.estimator_label)
    if len(labels_by_description) == 1 and len(declarations) == len(ESTIMATORS):
        return next(iter(labels_by_description))
    return " ".join(f"[{', '.join(labels)}] {description}" for description, labels in labels_by_description.items())


def _describe_parameter(field: Field[Any]) -> str:
    """Return the parameter's help, its choices if they are all strings, and its default."""
    sentences = [field.metadata["help"]]
    constraint = field.metadata["constraint"]
    if get_origin(field.type) is Literal:
        sentences.append(f"One of {constraint.description}.")
    sentences.append(f"Default: {field.default}.")
    return " ".join(sentences)
