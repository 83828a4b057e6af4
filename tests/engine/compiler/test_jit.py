"""The kernel decorator, which replaces two private attributes of Numba's dispatcher."""

import numba
import pytest
from numba.core.caching import NullCache

from triarbor.engine.compiler import jit
from triarbor.utils.compile_notice import CompileNotice


@pytest.fixture(autouse=True)
def unprinted_notice(monkeypatch):
    """Forget that an earlier test has printed the compilation notice."""
    monkeypatch.setattr(jit, "COMPILE_NOTICE", CompileNotice())


def test_the_replaced_attributes_exist_in_numba():
    dispatcher = numba.njit(lambda: None)
    assert isinstance(dispatcher._cache, NullCache)
    assert callable(dispatcher._compiler.compile)


def test_a_kernel_is_saved_to_the_cache_and_loaded_without_a_notice(run_new_kernel, empty_cache, capsys):
    assert run_new_kernel().stats.cache_misses.total() == 1
    assert len(list(empty_cache.glob("*.nbc"))) == 1
    assert "compiling" in capsys.readouterr().err

    jit.COMPILE_NOTICE = CompileNotice()
    assert run_new_kernel().stats.cache_hits.total() == 1
    assert capsys.readouterr().err == ""


@pytest.mark.usefixtures("empty_cache")
def test_consecutive_compilations_get_one_notice(capsys):
    @jit.kernel
    def double_value(value):
        return 2 * value

    assert double_value(1) == 2
    assert double_value(1.5) == 3.0
    assert len(double_value.signatures) == 2
    assert capsys.readouterr().err.count("compiling") == 1
