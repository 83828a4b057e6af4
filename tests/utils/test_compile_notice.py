"""The notice that a job is waiting for the compiler."""

import sys
import time
from types import ModuleType

import pytest

from triarbor.utils.compile_notice import CompileNotice


@pytest.fixture
def count_notices(monkeypatch, capsys):
    """A function that simulates compilations at the given times in seconds, and returns the number of notices."""

    def simulate_compilations(start_times):
        notice = CompileNotice()
        for start_time in start_times:
            monkeypatch.setattr(time, "monotonic", lambda now=start_time: now)
            with notice.announce_wait(lambda: True):
                pass
        return capsys.readouterr().err.count("compiling")

    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    return simulate_compilations


def test_a_terminal_gets_one_notice_per_wait(count_notices, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert count_notices([0.0, 0.1, 0.2, 60.0, 60.1, 120.0]) == 3


def test_a_notebook_gets_one_notice_per_wait(count_notices, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", ModuleType("ipykernel"))
    assert count_notices([0.0, 0.1, 60.0]) == 2


def test_a_log_gets_only_the_first_notice(count_notices):
    assert count_notices([0.0, 60.0, 120.0]) == 1


@pytest.mark.parametrize(("is_writable", "expected_text"), [(True, "It is cached"), (False, "compile it again")])
def test_the_notice_says_whether_the_result_is_cached(is_writable, expected_text, capsys):
    with CompileNotice().announce_wait(lambda: is_writable):
        assert expected_text in capsys.readouterr().err
