"""Selecting classification or regression for a target, and stating the reason."""

from typing import NamedTuple

from triarbor.data.columns import RawColumn
from triarbor.data.dataset import InferredTask, infer_task
from triarbor.errors import InputError


class SelectedTask(NamedTuple):
    """The result of `select_task`."""

    is_regression: bool
    reason: str  # a clause, such as "since the target is text"

    def format_summary(self) -> str:
        return f"Task: {_format_task_name(self.is_regression)}, {self.reason}."


def select_task(
    target: RawColumn, requested_task: str | None, supports_regression: bool, is_truncated: bool = False
) -> SelectedTask:
    """Return `requested_task`, the value of `--task`, or the task inferred from `target` if that is None.

    `supports_regression` describes the algorithm. `is_truncated` means that `target` may lack some of the column's
    distinct values, so that their count is a lower bound.
    """
    if target.kind == "date":
        raise InputError(
            f"The target {target.name!r} contains dates. To treat each date as a class, list it in --categorical."
        )
    if requested_task is not None:
        is_regression = requested_task == "regression"
        reason = "as specified by --task"
    else:
        inferred_task = infer_task(target, supports_regression)
        is_regression = inferred_task.is_regression
        reason = _format_inference_reason(inferred_task, is_truncated)
        if supports_regression and not target.is_coded:
            reason += f" (override with --task {_format_task_name(not is_regression)})"
    if is_regression and not supports_regression:
        raise InputError(
            f"ID3 and C4.5 support only classification, but the task is regression, {reason}. Use --algorithm cart, "
            "or --task classification to treat each number as a class."
        )
    return SelectedTask(is_regression, reason)


def _format_task_name(is_regression: bool) -> str:
    return "regression" if is_regression else "classification"


def _format_inference_reason(task: InferredTask, is_truncated: bool) -> str:
    if task.distinct_count is None:
        return "since the target is text"
    count_text = f"at least {task.distinct_count:,}" if is_truncated else f"{task.distinct_count:,}"
    noun = "number" if task.is_regression else "integer"
    if task.distinct_count > 1:
        noun += "s"
    return f"since the target has {count_text} distinct {noun}"
