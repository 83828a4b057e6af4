"""Growth that ends early: at a limit, or at KeyboardInterrupt."""

import _thread
import signal
import threading
import time

import numpy as np
import pytest
from engine_cases import make_problem
from sklearn.base import clone

from triarbor import (
    CARTRegressor,
    GradientBoostingRegressor,
    InputError,
    RandomForestClassifier,
    RandomForestRegressor,
)
from triarbor.model import limits
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY

INTERRUPT_TIMEOUT_SECONDS = 30


def set_limit(monkeypatch, limit_name, value):
    monkeypatch.setattr(limits, limit_name, value)
    monkeypatch.setattr(limits, f"{limit_name}_PER_ROW", 0)


@pytest.mark.parametrize("n_threads", [1, 2, 5])
@pytest.mark.parametrize(
    ("limit_name", "units_per_node", "message"),
    [("MAX_NODES", 1, "nodes for"), ("MAX_CLASS_CELLS", 3, "times classes")],
)
def test_the_size_limit_is_exact_for_any_thread_count(monkeypatch, limit_name, units_per_node, message, n_threads):
    problem = make_problem(0, 3, False, "complete", 4_000)
    child_count = problem.grow_tree().node_count - 1
    set_limit(monkeypatch, limit_name, child_count * units_per_node)
    assert problem.grow_tree(n_threads=n_threads).node_count == child_count + 1
    threads = set(threading.enumerate())
    for max_child_count in (child_count - 1, child_count // 8, 3):
        set_limit(monkeypatch, limit_name, max_child_count * units_per_node)
        with pytest.raises(InputError, match=message):
            problem.grow_tree(n_threads=n_threads)
        assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("n_threads", [1, 2, 5])
@pytest.mark.parametrize("max_instance_count", [10, 20_000])
def test_fractional_instances_are_limited(monkeypatch, max_instance_count, n_threads):
    set_limit(monkeypatch, "MAX_FRACTIONAL_INSTANCES", max_instance_count)
    problem = make_problem(0, 3, False, "ignored", 4_000)
    with pytest.raises(InputError, match=f"{max_instance_count:,} fractional copies"):
        problem.grow_tree(n_threads=n_threads, default_branch=DISTRIBUTE_FRACTIONALLY, min_weight_leaf=0.5)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_the_limit_applies_to_each_tree_of_a_forest_separately(monkeypatch, n_jobs):
    problem = make_problem(0, 3, False, "complete", 1_000)
    model = RandomForestClassifier(n_estimators=20, n_jobs=n_jobs)
    set_limit(monkeypatch, "MAX_CLASS_CELLS", 3 * 1_000)
    model.fit(problem.X, problem.y)
    set_limit(monkeypatch, "MAX_CLASS_CELLS", 3 * 100)
    with pytest.raises(InputError, match="times classes"):
        model.fit(problem.X, problem.y)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "model",
    [
        CARTRegressor(criterion="absolute_error", pruning="none"),
        RandomForestRegressor(criterion="absolute_error", n_estimators=4, bootstrap=False, max_features=None),
        GradientBoostingRegressor(n_estimators=1_000_000, early_stopping=False),
    ],
    ids=["tree", "forest", "boosting"],
)
def test_keyboard_interrupt_stops_a_long_fit(model, n_jobs):
    """With alternating targets each split separates one row, so a single exact tree would take many minutes."""
    X = np.arange(60_000.0)[:, None] * [1, -1]
    y = np.arange(60_000) % 2 * 1.0
    short_model = clone(model).set_params(n_estimators=1) if hasattr(model, "n_estimators") else clone(model)
    short_model.fit(X[:99], y[:99])  # loads the subroutines

    threads = set(threading.enumerate())
    timer = threading.Timer(0.4, _thread.interrupt_main)
    deadline = time.monotonic() + INTERRUPT_TIMEOUT_SECONDS
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores SIGINT
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            clone(model).set_params(n_jobs=n_jobs).fit(X, y)
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, previous_handler)
    assert time.monotonic() < deadline
    assert set(threading.enumerate()) <= threads
