"""Structs that Python and compiled code share."""

import gc
import pickle
import tracemalloc
import weakref

import numpy as np
import pytest
from engine_cases import assert_identical_trees, make_problem
from sklearn.base import clone

from triarbor import CARTClassifier, GradientBoostingClassifier, RandomForestClassifier
from triarbor.engine import RootSamples, grow_trees
from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.structs import Float64Buffer, Float64View, Struct, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.utils.parallel import Executor

BUFFER_BYTES = 8_000_000


@define_struct
class Child(Struct):
    is_set: bool
    count: int
    scale: float
    values: Float64View


@define_struct
class Parent(Struct):
    child: Child
    children: list[Child]
    storage: Float64Buffer


@subroutine
def allocate_storage(parent: Parent, byte_count: int) -> None:
    parent.storage = grow_buffer(parent.storage, byte_count // 8)
    parent.storage[0] = 2.5


@pytest.fixture
def get_traced_bytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()


@pytest.fixture
def loaded_subroutine(empty_cache):
    allocate_storage.load()


@pytest.mark.usefixtures("empty_cache")
def test_compiled_code_reads_and_writes_the_fields_of_nested_structs():
    @subroutine
    def update_children(parent: Parent) -> None:
        for index in range(len(parent.children)):
            child = parent.children[index]
            child.is_set = not child.is_set
            child.count += parent.child.count
            child.scale = len(child.values)
        parent.child.values[1] = parent.child.scale

    children = [Child(), Child(is_set=True, count=1, values=np.zeros((2, 3)))]
    parent = Parent(child=Child(count=-(2**40), scale=0.5, values=np.zeros(2)), children=children)
    update_children(parent)
    actual = [(child.is_set, child.count, child.scale) for child in children]
    assert actual == [(True, -(2**40), 0.0), (False, 1 - 2**40, 6.0)]
    assert parent.child.values.tolist() == [0, 0.5]


@pytest.mark.parametrize("values", [np.zeros(4, np.float32), np.zeros(4)[::2], np.zeros((2, 2), order="F")])
def test_a_view_rejects_another_dtype_or_layout(values):
    with pytest.raises(TypeError, match="values must be a contiguous array of float64"):
        Child(values=values)


def test_python_cannot_assign_an_owned_buffer():
    assert len(Parent().storage) == 0
    with pytest.raises(AttributeError, match="storage"):
        Parent(storage=np.zeros(1))


def test_a_struct_keeps_what_it_refers_to_alive():
    parent = Parent(children=[Child(values=np.zeros(1))])
    reference = weakref.ref(parent.children[0].values)
    assert reference() is not None
    del parent
    assert reference() is None


@pytest.mark.usefixtures("loaded_subroutine")
def test_owned_memory_is_freed_with_the_struct_and_its_last_array(get_traced_bytes):
    parent = Parent()
    allocate_storage(parent, BUFFER_BYTES // 2)
    allocate_storage(parent, BUFFER_BYTES)
    values = parent.storage[:1]
    del parent
    assert get_traced_bytes() == pytest.approx(BUFFER_BYTES, rel=0.01)
    assert values.tolist() == [2.5]
    del values
    assert get_traced_bytes() < BUFFER_BYTES / 100


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "model",
    [CARTClassifier(cv=2), RandomForestClassifier(n_estimators=4), GradientBoostingClassifier(n_estimators=3)],
    ids=["tree", "forest", "boosting"],
)
def test_a_fit_frees_its_buffers_without_the_garbage_collector(model, n_jobs):
    problem = make_problem(0, 3, False, "ignored", 20_000)
    model = clone(model).set_params(n_jobs=n_jobs)
    model.fit(problem.X, problem.y)  # loads the subroutines
    gc.disable()
    tracemalloc.start()
    try:
        clone(model).fit(problem.X, problem.y)
        retained_bytes, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert retained_bytes < peak_bytes / 50


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_pickled_feature_index_grows_the_same_tree(dtype):
    problem = make_problem(0, 3, False, "learned", n_categories=[6])
    problem = problem._replace(X=problem.X.astype(dtype))
    index = pickle.loads(pickle.dumps(problem.build_index()))
    roots = [RootSamples(np.arange(len(problem.y)), None)]
    (actual,) = grow_trees(index, problem.make_target(), problem.make_policy(), roots, Executor())
    assert_identical_trees(actual, problem.grow_tree())
