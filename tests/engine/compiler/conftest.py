import os
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from triarbor.engine.compiler import cache
from triarbor.engine.compiler.inlining import inline_function, static_dispatch
from triarbor.engine.compiler.jit import kernel


@static_dispatch
class Scaler(NamedTuple):
    factor: float
    offset: float

    def scale_value(self, value):
        return self.factor * value + self.offset


@pytest.fixture
def run_python():
    """A function that runs Python in a new process, with its keyword arguments as environment variables."""

    def run_process(*arguments, **environment):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)

    return run_process


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Make this process use an empty kernel cache."""
    monkeypatch.setattr(cache, "_get_cache_directories", lambda: [tmp_path])
    return tmp_path


@pytest.fixture
def run_new_kernel(empty_cache):
    """A function that defines a small kernel, checks its result and returns its dispatcher.

    The kernel reads and writes an array, and passes a struct to an inline function that calls a method.
    """

    def run_kernel():
        @inline_function
        def scale_element(scaler, values, index):
            return scaler.scale_value(values[index])

        @kernel
        def scale_array(scaler, values):
            for index in range(len(values)):
                values[index] = scale_element(scaler, values, index) - 1.0

        values = np.array([1.0, 2.0])
        scale_array(Scaler(factor=3.0, offset=0.5), values)
        assert values.tolist() == [2.5, 5.5]
        return scale_array

    return run_kernel


@pytest.fixture
def record_calls(monkeypatch):
    """A function that wraps a method which a class itself defines, and returns the list of its calls' arguments."""

    def wrap_method(cls, method_name):
        method = vars(cls)[method_name]
        calls = []

        def record_call(*arguments):
            calls.append(arguments)
            return method(*arguments)

        monkeypatch.setattr(cls, method_name, record_call)
        return calls

    return wrap_method
