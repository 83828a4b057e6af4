"""The decorator of the estimator classes that `triarbor` exports."""

from dataclasses import is_dataclass
from typing import Any, TypeVar

from triarbor.estimators.docstrings import build_docstring
from triarbor.estimators.parameter_names import add_argument_check

EstimatorType = TypeVar("EstimatorType", bound=type)


def public_estimator(cls: EstimatorType) -> EstimatorType:
    """Give `cls` its public module path, a constructor that reports mistyped names, and its complete docstring."""
    estimator_type: Any = cls
    estimator_type.__module__ = "triarbor"  # pickles store this path, so the defining module is free to move
    estimator_type.__init__ = add_argument_check(estimator_type.__init__)
    if is_dataclass(cls) and cls.__doc__:  # python -OO removes docstrings
        estimator_type.__doc__ = build_docstring(cls)
    return cls
