"""The on-disk cache of compiled kernels."""

import shutil

import pytest
from joblib import Parallel, delayed
from numba.core.caching import NullCache
from support import PENGUINS_PATH, PROJECT_ROOT

from triarbor.engine.compiler.cache import KernelCache

TWO_NODE_SETUP = """
import sys
import numpy as np
from triarbor.engine.pruning.subtree_sums import _add_to_parents
from triarbor.model.layout import NODE_DTYPE
nodes = np.zeros(2, NODE_DTYPE)
nodes["first_child"][0] = nodes["n_children"][0] = 1
"""

SMALL_KERNEL_SCRIPT = f"""{TWO_NODE_SETUP}
sums = np.array([0.0, 1.0])
_add_to_parents(nodes, sums, 1)
print(int(sums[0]))
"""

KERNEL_VARIANT_SCRIPT = f"""{TWO_NODE_SETUP}
sums = np.array([-3, 3], sys.argv[1])
_add_to_parents(nodes, sums, 1)
print(int(sums[0]))
"""

# File permissions do not apply to root, but a file size limit does.
FORBID_WRITES = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))\n"


@pytest.fixture
def count_compilations(run_python):
    """A function that runs a small kernel in a new process, and returns the number of compilation notices."""

    def count_notices(cache_directory, setup="", **environment):
        process = run_python("-c", setup + SMALL_KERNEL_SCRIPT, NUMBA_CACHE_DIR=str(cache_directory), **environment)
        assert process.stdout == "1\n"
        return process.stderr.count("compiling")

    return count_notices


@pytest.mark.parametrize("method_name", ["load_overload", "save_overload"])
def test_numba_calls_the_override(method_name, record_calls, run_new_kernel):
    assert hasattr(NullCache, method_name)
    calls = record_calls(KernelCache, method_name)
    run_new_kernel()
    assert len(calls) == 1


def test_editing_any_compiled_source_file_invalidates_the_cache(tmp_path, count_compilations):
    package_directory = tmp_path / "triarbor"
    cache_directory = tmp_path / "cache"
    shutil.copytree(PROJECT_ROOT / "src" / "triarbor", package_directory, ignore=shutil.ignore_patterns("__pycache__"))

    def assert_compiles_once():
        assert count_compilations(cache_directory, PYTHONPATH=str(tmp_path)) == 1
        assert count_compilations(cache_directory, PYTHONPATH=str(tmp_path)) == 0
        assert len(list(cache_directory.rglob("*.nbc"))) == 1  # the outdated file is removed

    assert_compiles_once()
    for source_path in ("engine/criteria/base.py", "engine/splitting/scan.py", "model/layout.py"):
        source_file = package_directory / source_path
        source_file.write_bytes(source_file.read_bytes() + b"# an edit\n")
        assert_compiles_once()


def test_a_kernel_runs_uncached_if_the_cache_is_not_writable(tmp_path, count_compilations):
    (tmp_path / "file").touch()
    assert count_compilations(tmp_path / "file" / "cache") == 1
    assert count_compilations(tmp_path / "cache", FORBID_WRITES) == 1
    assert [path for path in (tmp_path / "cache").rglob("*") if path.is_file()] == []


def test_a_warm_cache_is_used_if_it_is_not_writable(tmp_path, count_compilations):
    assert count_compilations(tmp_path) == 1
    assert count_compilations(tmp_path, FORBID_WRITES) == 0


def test_a_corrupt_cache_file_is_recompiled(tmp_path, count_compilations):
    count_compilations(tmp_path)
    (path,) = tmp_path.rglob("*.nbc")
    content = path.read_bytes()
    truncated = content[: len(content) // 2]
    partly_zeroed = content[:1000] + bytes(1000) + content[2000:]
    for corrupt_content in (truncated, partly_zeroed):
        path.write_bytes(corrupt_content)
        assert count_compilations(tmp_path) == 1
    assert count_compilations(tmp_path) == 0


def test_concurrently_compiled_variants_of_a_kernel_never_share_a_file(tmp_path, run_python):
    def run_variant(dtype):
        return run_python("-c", KERNEL_VARIANT_SCRIPT, dtype, NUMBA_CACHE_DIR=str(tmp_path))

    dtypes = ("float64", "int64")
    Parallel(2, prefer="threads")(delayed(run_variant)(dtype) for dtype in dtypes)
    first_path, second_path = tmp_path.rglob("*.nbc")
    for dtype in dtypes:
        process = run_variant(dtype)
        assert process.stdout == "0\n"
        assert process.stderr == ""

    second_path.write_bytes(first_path.read_bytes())
    for dtype in dtypes:
        assert run_variant(dtype).stdout == "0\n"


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
def test_a_repeated_command_compiles_nothing_and_does_not_import_scikit_learn(algorithm, run_python):
    command = (
        "-X",
        "importtime",
        "-m",
        "triarbor",
        "fit",
        PENGUINS_PATH,
        "--target",
        "species",
        "--algorithm",
        algorithm,
    )
    first_process = run_python(*command)
    second_process = run_python(*command)
    assert first_process.stdout == second_process.stdout
    assert "compiling" not in second_process.stderr
    assert "sklearn" not in second_process.stderr
