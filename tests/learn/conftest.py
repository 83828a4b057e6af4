"""Fixtures that show which code path a test has reached."""

from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest


@pytest.fixture
def spy_on(monkeypatch):
    """A function that wraps `owner.name` for the rest of the test, and returns a mock that records the calls."""

    def create_spy(owner, name):
        function = getattr(owner, name)
        spy = mock.Mock(wraps=function)
        monkeypatch.setattr(owner, name, lambda *arguments, **keywords: spy(*arguments, **keywords))  # binds `self`
        return spy

    return create_spy


@pytest.fixture
def thread_pool_spy(spy_on):
    """A mock that records each task that is submitted to a thread pool."""
    return spy_on(ThreadPoolExecutor, "submit")
