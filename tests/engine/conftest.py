import pytest

from triarbor.utils.parallel import Executor


@pytest.fixture
def submitted_tasks(monkeypatch):
    """The tasks that any executor has submitted to another thread. Small jobs use threads too."""
    submit_task = Executor.submit_task
    tasks = []

    def record_task(executor, task):
        tasks.append(task)
        return submit_task(executor, task)

    monkeypatch.setattr("triarbor.utils.parallel._MIN_PARALLEL_COST", 2_000)
    monkeypatch.setattr(Executor, "submit_task", record_task)
    return tasks
