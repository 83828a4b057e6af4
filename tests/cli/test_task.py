"""Selecting the task, and the line that states the reason."""

import pytest

from triarbor.cli.task import select_task
from triarbor.data.table import read_column


@pytest.mark.parametrize(
    ("values", "supports_regression", "expected"),
    [
        (["a", "b"], True, "classification, since the target is text"),
        ([1, 1], False, "classification, since the target has 1 distinct integer"),
        (
            [1, 2] * 2,
            True,
            "classification, since the target has 2 distinct integers (override with --task regression)",
        ),
        ([0.5, 1], True, "regression, since the target has 2 distinct numbers (override with --task classification)"),
    ],
)
def test_summary_states_why_the_task_was_inferred(values, supports_regression, expected):
    task = select_task(read_column(values, "y"), None, supports_regression)
    assert task.format_summary() == f"Task: {expected}."


def test_requested_task_overrides_the_inferred_one():
    task = select_task(read_column([0, 1], "y"), "regression", supports_regression=True)
    assert task.format_summary() == "Task: regression, as specified by --task."


def test_count_of_a_truncated_target_is_a_lower_bound():
    task = select_task(read_column(list(range(1000)), "y"), None, supports_regression=True, is_truncated=True)
    assert "has at least 1,000 distinct numbers" in task.reason
