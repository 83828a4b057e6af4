"""Removing the row indices of the searched estimator's own `cv` parameter from the pickle of a fitted search."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from triarbor.estimators.base import Estimator
from triarbor.learn.persistence.redaction import has_row_indices

_DEFAULT_CV = "auto"


def redact_inner_folds(state: dict[str, Any]) -> dict[str, Any]:
    """Return replacements for the attributes in a fitted search's `state` that can hold folds of its estimator.

    `best_estimator_` is not among them, because it redacts its own pickle.
    """
    estimator = state["estimator"]
    cv_names = _list_cv_parameter_names(estimator)
    if not cv_names:
        return {}

    replacements: dict[str, Any] = {}
    parameter_values = estimator.get_params()
    fold_names = [name for name in cv_names if has_row_indices(parameter_values[name])]
    if fold_names:
        replacements["estimator"] = clone(estimator).set_params(**dict.fromkeys(fold_names, _DEFAULT_CV))
        # The default scorer refers to the estimator.
        replacements["scorer_"] = copy.deepcopy(state["scorer_"], {id(estimator): replacements["estimator"]})

    grids = state["param_grid"]
    if isinstance(grids, Mapping):
        replacements["param_grid"] = _redact_grid(grids, cv_names)
    else:
        replacements["param_grid"] = [_redact_grid(grid, cv_names) for grid in grids]
    if "best_params_" in state:
        replacements["best_params_"] = _redact_candidate(state["best_params_"], cv_names)
    replacements["cv_results_"] = _redact_results(state["cv_results_"], cv_names)
    return replacements


def _redact_candidate(candidate: Mapping[str, Any], cv_names: set[str]) -> dict[str, Any]:
    return {name: _redact_cv(value) if name in cv_names else value for name, value in candidate.items()}


def _redact_grid(grid: Mapping[str, Any], cv_names: set[str]) -> dict[str, Any]:
    return {name: list(map(_redact_cv, values)) if name in cv_names else values for name, values in grid.items()}


def _redact_results(cv_results: dict[str, Any], cv_names: set[str]) -> dict[str, Any]:
    redacted_results = dict(cv_results)
    redacted_results["params"] = [_redact_candidate(candidate, cv_names) for candidate in cv_results["params"]]
    for key in {f"param_{name}" for name in cv_names} & cv_results.keys():
        column = cv_results[key].copy()
        for index in np.flatnonzero(~column.mask):
            column[index] = _redact_cv(column[index])
        redacted_results[key] = column
    return redacted_results


def _redact_cv(cv: Any) -> Any:
    return _DEFAULT_CV if has_row_indices(cv) else cv


def _list_cv_parameter_names(estimator: Any) -> set[str]:
    """Return the name that `set_params` has for the `cv` of each triarbor estimator in `estimator`, even nested."""
    parameter_values = estimator.get_params()
    names = {f"{name}__cv" for name, value in parameter_values.items() if isinstance(value, Estimator)}
    if isinstance(estimator, Estimator):
        names.add("cv")
    return names & parameter_values.keys()
