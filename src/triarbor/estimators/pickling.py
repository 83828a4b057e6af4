"""Copies that keep the data that pickles omit."""

import copy
from typing import Any, Self


class FullCopyMixin:
    """Makes `copy` and `deepcopy` bypass `__getstate__`, which omits the data about individual training samples."""

    def __copy__(self) -> Self:
        duplicate = type(self).__new__(type(self))
        vars(duplicate).update(vars(self))
        return duplicate

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        duplicate = type(self).__new__(type(self))
        memo[id(self)] = duplicate
        vars(duplicate).update(copy.deepcopy(vars(self), memo))
        return duplicate
