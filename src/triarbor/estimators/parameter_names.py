"""Errors for unknown parameter names, which name the estimator and suggest the closest valid name."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, Self

from sklearn.base import BaseEstimator

from triarbor.learn.parameters.declaration import format_suggestion


def add_argument_check(constructor: Callable[..., None]) -> Callable[..., None]:
    """Return a wrapper of `constructor` with the same signature, whose TypeErrors name the estimator.

    Python's own would name the class that defines `constructor`, which is not public.
    """
    _, *parameters = inspect.signature(constructor).parameters.values()
    valid_names = frozenset(parameter.name for parameter in parameters)
    is_keyword_only = all(parameter.kind is parameter.KEYWORD_ONLY for parameter in parameters)

    @wraps(constructor)
    def initialize_estimator(self: object, /, *args: Any, **kwargs: Any) -> None:
        if args and is_keyword_only:
            raise TypeError(f"{type(self).__name__}() takes only keyword arguments, such as max_depth=3.")
        for name in kwargs:
            if name not in valid_names:
                suggestion = format_suggestion(name, valid_names)
                raise TypeError(f"{type(self).__name__}() got an unexpected keyword argument {name!r}.{suggestion}")
        constructor(self, *args, **kwargs)

    return initialize_estimator


class ParameterSuggestionMixin(BaseEstimator):
    """Adds a suggestion to the error that `set_params` raises for an unknown name."""

    def set_params(self, **params: Any) -> Self:
        """Set the parameters of this estimator. Their values are validated by `fit`.

        Parameters
        ----------
        **params : dict
            The new values, by name. A parameter of a nested estimator is named ``<component>__<parameter>``.

        Returns
        -------
        self : object
            The estimator.

        Raises
        ------
        ValueError
            If a name is not a parameter of the estimator.
        """
        try:
            super().set_params(**params)
        except ValueError:
            # Listing the names is slow, so it is done only after a failure.
            _require_valid_names(params, self.get_params(deep=False), type(self).__name__)
            raise
        return self


def _require_valid_names(keys: Collection[str], valid_names: Collection[str], estimator_name: str) -> None:
    """Raise ValueError unless the part of each key before any "__" is one of `valid_names`."""
    for key in keys:
        name, _, _ = key.partition("__")
        if name not in valid_names:
            raise ValueError(
                f"Invalid parameter {name!r} for estimator {estimator_name}.{format_suggestion(name, valid_names)} "
                f"Valid parameters are: {sorted(valid_names)!r}."
            ) from None
