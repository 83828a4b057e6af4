"""Progress callbacks, and the progress bar on a terminal."""

import io
import os
import re
import select
import signal
import subprocess
import sys
import time
from contextlib import redirect_stderr
from types import SimpleNamespace

import pytest
from support import PENGUINS_PATH, load_penguins, make_mixed_table

from triarbor import CARTClassifier, report_progress
from triarbor.cli.main import main
from triarbor.utils import progress
from triarbor.utils.parallel import Executor
from triarbor.utils.progress import Progress

LONG_FIT_SCRIPT = """
import numpy as np
import triarbor

X = np.random.default_rng(0).random((400_000, 10))
model = triarbor.CARTRegressor(criterion="absolute_error")
with triarbor.report_progress():
    model.set_params(cv=2).fit(X[:500], X[:500, 0])  # compiles the kernels
    model.set_params(cv=50).fit(X, X[:, 0] + X[:, 1])
"""


class FakeTerminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def unthrottled(monkeypatch):
    """Report every update, however short the job."""
    monkeypatch.setattr(progress, "_INITIAL_DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "_REFRESH_SECONDS", 0)


def fit_model():
    CARTClassifier(cv=2).fit(*load_penguins())


def capture_stderr(function, stream):
    """Return what `function` writes to standard error when that is `stream`, without the compilation notice."""
    with redirect_stderr(stream):
        function()
    return "".join(line for line in stream.getvalue().splitlines(keepends=True) if "compiling" not in line)


def assert_drawn_and_erased(output):
    *drawn_lines, erased_line, _ = output.split("\r")
    assert drawn_lines[-1].startswith("triarbor: ")
    assert erased_line == " " * len(drawn_lines[-1])


@pytest.mark.usefixtures("unthrottled")
def test_the_library_prints_progress_on_a_terminal_only_inside_report_progress():
    assert capture_stderr(fit_model, FakeTerminal()) == ""
    with report_progress():
        assert_drawn_and_erased(capture_stderr(fit_model, FakeTerminal()))
    assert capture_stderr(fit_model, FakeTerminal()) == ""


@pytest.mark.usefixtures("unthrottled")
def test_the_progress_bar_is_not_written_to_a_file():
    with report_progress():
        assert capture_stderr(fit_model, io.StringIO()) == ""


@pytest.mark.usefixtures("unthrottled")
def test_the_command_line_draws_progress_only_on_a_terminal():
    def run_fit_command():
        assert main(["fit", str(PENGUINS_PATH), "--target", "species"]) == 0

    assert_drawn_and_erased(capture_stderr(run_fit_command, FakeTerminal()))
    assert "\r" not in capture_stderr(run_fit_command, io.StringIO())


@pytest.mark.usefixtures("unthrottled")
def test_the_progress_bar_shows_the_fraction_and_fits_the_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "31")

    def run_job():
        with report_progress(), Executor() as executor:
            executor.report_progress("a long message", 0.25)
            executor.report_progress("short")

    expected_lines = ["", "triarbor: [###         ] a lon", "triarbor: short".ljust(30), " " * 30, ""]
    assert capture_stderr(run_job, FakeTerminal()).split("\r") == expected_lines


@pytest.mark.usefixtures("unthrottled")
def test_a_callback_replaces_the_progress_bar_and_ends_with_none():
    updates = []
    X, y = make_mixed_table(0, 100_000)  # a tree reports after every few milliseconds of work
    with report_progress(updates.append):
        assert capture_stderr(lambda: CARTClassifier(cv=2, n_jobs=1).fit(X, y), FakeTerminal()) == ""
    assert updates[-1] is None
    assert any(re.fullmatch(r"2 folds, [\d,]+ nodes", update.message) for update in updates[:-1])


@pytest.mark.usefixtures("unthrottled")
def test_a_callback_gets_the_nested_messages_and_the_outermost_fraction():
    updates = []
    with report_progress(updates.append), Executor() as executor:
        with executor.track_stage("scoring"), executor.track_stage("fold 2", 0.5):
            executor.report_progress("3 nodes", 0.9)
        executor.report_progress("pruning")
    assert updates == [Progress("scoring, fold 2, 3 nodes", 0.5), Progress("pruning", None), None]


@pytest.mark.usefixtures("unthrottled")
def test_a_parallel_job_reports_only_the_fraction_of_completed_items():
    updates = []
    with report_progress(updates.append), Executor() as executor:
        executor.map_parallel(lambda _, item_executor: item_executor.report_progress("hidden"), range(2), "trees")
    assert updates == [Progress("50% of trees", 0.5), Progress("100% of trees", 1.0), None]


@pytest.mark.parametrize(
    ("update_times", "expected"),
    [([0.0, 1.4], []), ([1.4, 1.5, 1.6, 1.8], [Progress("1.5", None), Progress("1.8", None), None])],
)
def test_updates_are_delayed_and_throttled(monkeypatch, update_times, expected):
    clock = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    updates = []
    with report_progress(updates.append), Executor() as executor:
        for seconds in update_times:
            clock.seconds = seconds
            executor.report_progress(str(seconds))
    assert updates == expected


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_long_fit_shows_progress_on_a_terminal_and_stops_at_ctrl_c():
    read_end, terminal = os.openpty()
    with subprocess.Popen([sys.executable, "-c", LONG_FIT_SCRIPT], stderr=terminal) as process:
        try:
            output = b""
            deadline = time.monotonic() + 300
            while not re.search(rb"50 folds, [\d,]+ nodes", output):
                assert process.poll() is None, output
                assert time.monotonic() < deadline
                readable, _, _ = select.select([read_end], [], [], 1)
                if readable:
                    output += os.read(read_end, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT  # the whole fit would take many minutes
        finally:
            process.kill()
            os.close(read_end)
            os.close(terminal)
