"""Checks on the target that only some criteria and losses need."""

from triarbor.data.dataset import Dataset
from triarbor.errors import CellError


def require_nonnegative_target(dataset: Dataset) -> None:
    is_negative = dataset.y < 0
    if is_negative.any():
        problem = "the target is negative, which the selected criterion or loss does not allow."
        raise CellError(f"Column {dataset.target_name!r}", int(is_negative.argmax()), problem)
