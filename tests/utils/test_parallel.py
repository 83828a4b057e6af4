"""Thread counts, the executor and cancellation."""

import threading
import time
from concurrent.futures import CancelledError
from functools import partial

import joblib
import pytest
from joblib import Parallel, delayed

from triarbor.utils.parallel import REMOTE_EXECUTOR, Executor, get_effective_n_jobs

TIMEOUT_SECONDS = 30
LARGE_COST = 10**7


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 5), (-1, 5), (-2, 4), (-9, 1), (9, 9)])
def test_the_thread_count_respects_cpu_limits(monkeypatch, n_jobs, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 5)
    assert get_effective_n_jobs(n_jobs) == expected


def test_a_joblib_worker_uses_one_thread_by_default():
    assert Parallel(2, prefer="threads")(delayed(get_effective_n_jobs)(n_jobs) for n_jobs in (None, 3)) == [1, 3]


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("total_cost", [1, LARGE_COST])
@pytest.mark.parametrize("item_count", [0, 1, 100])
def test_slices_cover_each_item_once_and_are_not_empty(n_jobs, total_cost, item_count):
    items = list(range(item_count))
    slices = Executor(n_jobs).generate_slices(item_count, total_cost)
    assert [item for item_slice in slices for item in items[item_slice]] == items
    assert all(items[item_slice] for item_slice in slices)


def test_cheap_tasks_run_on_the_calling_thread():
    with Executor(2) as executor:
        assert executor.run_tasks([threading.get_ident] * 4, total_cost=1) == [threading.get_ident()] * 4


def test_expensive_tasks_run_concurrently_and_return_in_order():
    barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)

    def wait_for_other_task(result):
        barrier.wait()
        return result

    with Executor(2) as executor:
        assert executor.run_tasks([partial(wait_for_other_task, index) for index in range(2)], LARGE_COST) == [0, 1]


@pytest.mark.parametrize(("item_count", "expected_thread_count"), [(2, 3), (3, 1)])
def test_a_job_gets_every_thread_only_if_there_are_fewer_items_than_threads(item_count, expected_thread_count):
    with Executor(3) as executor:
        thread_counts = executor.map_jobs(lambda _, job_executor: job_executor.n_threads, range(item_count), "items")
    assert thread_counts == [expected_thread_count] * item_count


def test_jobs_go_to_the_remote_executor_if_one_is_set():
    token = REMOTE_EXECUTOR.set(lambda job, items: [f"remote {item}" for item in items])
    try:
        assert Executor().map_jobs(lambda item, _: item, [1, 2], "items") == ["remote 1", "remote 2"]
    finally:
        REMOTE_EXECUTOR.reset(token)


@pytest.mark.parametrize("error_class", [KeyboardInterrupt, ValueError])
def test_an_exception_cancels_the_worker_threads_and_the_pending_items(error_class):
    item_count = 10_000
    calling_thread = threading.current_thread()
    worker_started = threading.Event()
    started_threads = []
    cancelled_threads = []

    def run_job(_item, executor):
        thread = threading.current_thread()
        started_threads.append(thread)
        if thread is calling_thread:
            assert worker_started.wait(TIMEOUT_SECONDS)
            raise error_class
        worker_started.set()
        deadline = time.monotonic() + TIMEOUT_SECONDS
        try:
            while time.monotonic() < deadline:
                time.sleep(0.001)
                executor.report_progress("running")
        except CancelledError:
            cancelled_threads.append(thread)
            raise

    with pytest.raises(error_class), Executor(2) as executor:
        executor.map_parallel(run_job, range(item_count), "items")

    (worker_thread,) = set(cancelled_threads)
    assert not worker_thread.is_alive()
    assert len(started_threads) < item_count
