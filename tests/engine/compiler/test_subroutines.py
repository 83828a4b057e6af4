"""Calls between subroutines, and from them to Python."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from triarbor.engine.compiler import subroutines
from triarbor.engine.compiler.inlining import static_dispatch
from triarbor.engine.compiler.intrinsics import call_python
from triarbor.engine.compiler.structs import Callback, Struct, define_struct
from triarbor.engine.compiler.subroutines import GenericSubroutine, subroutine

pytestmark = pytest.mark.usefixtures("empty_cache")

CALLER_SCRIPT = """
from triarbor.engine.compiler.subroutines import subroutine

@subroutine
def add_one(value: int) -> int:
    return value + 1

@subroutine
def add_two(value: int) -> int:
    return add_one(add_one(value))

print(add_two(1))
"""


@define_struct
class Job(Struct):
    transform_value: Callable[[float, float], float]
    callback: Callback
    completed_count: int


@subroutine
def apply_transform(job: Job, parameter: float, value: float) -> float:
    return job.transform_value(parameter, value)


@pytest.fixture
def loaded_names(monkeypatch):
    """The names of the subroutines that have been compiled or loaded from the cache."""
    make_dispatcher = subroutines.make_dispatcher
    names = []

    def record_function(function, *arguments, **keywords):
        names.append(function.__name__)
        return make_dispatcher(function, *arguments, **keywords)

    monkeypatch.setattr(subroutines, "make_dispatcher", record_function)
    return names


def test_a_callee_is_loaded_once_when_it_is_first_called(loaded_names):
    @subroutine
    def negate_value(value: int) -> int:
        return -value

    @subroutine
    def compute_magnitude(value: int) -> int:
        return negate_value(value) if value < 0 else value

    assert loaded_names == []
    assert compute_magnitude(3) == 3
    assert loaded_names == ["compute_magnitude"]
    assert [compute_magnitude(-4), compute_magnitude(-5), negate_value(6)] == [4, 5, -6]
    assert loaded_names == ["compute_magnitude", "negate_value"]


def test_several_threads_can_make_the_first_call():
    @subroutine
    def multiply_values(first: float, second: float) -> float:
        return first * second

    job = Job(transform_value=multiply_values)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda value: apply_transform(job, 2, value), range(4))) == [0, 2, 4, 6]


def test_a_cached_caller_finds_its_callee_in_another_process(tmp_path, run_python):
    script_path = tmp_path / "script.py"
    script_path.write_text(CALLER_SCRIPT)
    processes = [run_python(script_path, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert [(process.stdout, "compiling" in process.stderr) for process in processes] == [("3\n", True), ("3\n", False)]


def test_a_generic_subroutine_is_specialized_once_per_class():
    @static_dispatch
    class Adder(NamedTuple):
        parameter: float

        def combine_value(self, value):
            return value + self.parameter

    @static_dispatch
    class Divider(Adder):
        def combine_value(self, value):
            return value / self.parameter

    @GenericSubroutine
    def combine_twice(combiner: Adder, value: float) -> float:
        return combiner.combine_value(combiner.combine_value(value))

    assert combine_twice.specialize(Adder) is combine_twice.specialize(Adder)
    assert apply_transform(Job(transform_value=combine_twice.specialize(Adder)), 2, 12) == 16
    assert apply_transform(Job(transform_value=combine_twice.specialize(Divider)), 2, 12) == 3


def test_an_exception_in_a_callee_propagates():
    @subroutine
    def reject_value(_parameter: float, _value: float) -> float:
        raise ValueError("value is rejected")

    with pytest.raises(ValueError, match="value is rejected"):
        apply_transform(Job(transform_value=reject_value), 0, 0)


def test_an_error_in_loading_a_callee_propagates(monkeypatch):
    @subroutine
    def subtract_values(first: float, second: float) -> float:
        return first - second

    def interrupt_loading(*_arguments, **_keywords):
        raise KeyboardInterrupt

    apply_transform.load()
    job = Job(transform_value=subtract_values)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(subroutines, "make_dispatcher", interrupt_loading)
        apply_transform(job, 3, 1)
    assert apply_transform(job, 3, 1) == 2


def test_an_exception_in_a_callback_ends_every_caller():
    @subroutine
    def run_callback(job: Job) -> None:
        call_python(job.callback)

    @subroutine
    def repeat_callback(job: Job) -> None:
        for _ in range(9):
            run_callback(job)
            job.completed_count += 1

    job = Job(callback=iter(range(3)).__next__)
    with pytest.raises(StopIteration):
        repeat_callback(job)
    assert job.completed_count == 3
