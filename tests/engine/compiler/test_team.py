"""A team's tasks, and how a failure ends its job."""

import threading
import time
from concurrent.futures import CancelledError

import numpy as np
import pytest

from triarbor.engine.compiler.intrinsics import add_atomically, call_python
from triarbor.engine.compiler.structs import Callback, Int64View, Struct, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.team import Team, run_team_tasks, start_team
from triarbor.utils.parallel import Executor

TIMEOUT_SECONDS = 60
MAX_TASK_COUNT = 23


@define_struct
class Job(Struct):
    run_counts: Int64View  # by task index
    active_counts: Int64View  # by thread index
    error_counts: Int64View  # (1,)
    callback: Callback


@subroutine
def count_run(job: Job, thread_index: int, task_index: int) -> None:
    """Count an error if another running task has the same `thread_index`."""
    add_atomically(job.error_counts, 0, add_atomically(job.active_counts, thread_index, 1))
    add_atomically(job.run_counts, task_index, 1)
    add_atomically(job.active_counts, thread_index, -1)


@subroutine
def run_counted_batches(team: Team, job: Job, batch_count: int) -> None:
    """Run batches of every size, and count an error for each task that has not run exactly once after its batch."""
    for batch_index in range(batch_count):
        n_tasks = batch_index % (MAX_TASK_COUNT + 1)
        run_team_tasks(team, count_run, job, n_tasks)
        for task_index in range(MAX_TASK_COUNT):
            add_atomically(job.error_counts, 0, job.run_counts[task_index] != (task_index < n_tasks))
            job.run_counts[task_index] = 0


@subroutine
def run_callback(job: Job, _thread_index: int, _task_index: int) -> None:
    call_python(job.callback)


@subroutine
def run_callbacks(team: Team, job: Job, n_tasks: int) -> None:
    run_team_tasks(team, run_callback, job, n_tasks)


@pytest.fixture(autouse=True)
def check_threads_have_ended():
    threads = set(threading.enumerate())
    yield
    assert set(threading.enumerate()) <= threads


def run_on_every_thread(n_threads, function):
    """Run `function(team)` as one task on each thread of a team, all at the same time."""
    barrier = threading.Barrier(n_threads, timeout=TIMEOUT_SECONDS)
    with Executor(n_threads) as executor, start_team(executor, n_threads) as team:

        def run_task():
            barrier.wait()
            function(team)

        run_callbacks(team, Job(callback=run_task), n_threads)


def make_counting_job(n_threads):
    return Job(
        run_counts=np.zeros(MAX_TASK_COUNT, np.int64),
        active_counts=np.zeros(n_threads, np.int64),
        error_counts=np.zeros(1, np.int64),
    )


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_each_task_runs_once_before_its_batch_returns(n_threads):
    job = make_counting_job(n_threads)
    with Executor(n_threads) as executor, start_team(executor, n_threads) as team:
        run_counted_batches(team, job, 50_000)
    assert job.error_counts[0] == 0


def test_the_leader_runs_the_tasks_of_workers_that_never_start():
    job = make_counting_job(2)
    is_released = threading.Event()
    with Executor(2) as executor:
        blocking_future = executor.submit_task(lambda: is_released.wait(TIMEOUT_SECONDS))
        with start_team(executor, 2) as team:
            run_counted_batches(team, job, 100)
        is_released.set()
        assert blocking_future.result()
    assert job.error_counts[0] == 0


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_every_thread_takes_a_task(n_threads):
    threads = set()
    run_on_every_thread(n_threads, lambda _: threads.add(threading.current_thread()))
    assert len(threads) == n_threads


@pytest.mark.parametrize("others_keep_running", [False, True])
@pytest.mark.parametrize("error_type", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize(("n_threads", "fails_on_leader"), [(1, True), (2, True), (2, False), (5, True), (5, False)])
def test_a_failing_thread_ends_the_job_with_its_error(n_threads, fails_on_leader, error_type, others_keep_running):
    leader = threading.current_thread()
    failure_lock = threading.Lock()  # only one thread fails
    error = error_type("the task has failed")
    cancelled_threads = []

    def run_task(team):
        if (threading.current_thread() is leader) == fails_on_leader and failure_lock.acquire(blocking=False):
            raise error
        deadline = time.monotonic() + TIMEOUT_SECONDS
        try:
            while others_keep_running and time.monotonic() < deadline:
                team.check_interrupt()
                time.sleep(0.001)
        except CancelledError:
            cancelled_threads.append(threading.current_thread())
            raise

    with pytest.raises(error_type) as raised:
        run_on_every_thread(n_threads, run_task)
    assert raised.value is error
    assert len(cancelled_threads) == (n_threads - 1) * others_keep_running
