"""Fitting on a Dask table reports unsupported parameters and a missing installation of Dask."""

import sys

import pytest
from distributed_support import fit_clone, make_training_frame, partition_frame

from triarbor import CARTRegressor, InputError

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.mark.parametrize(
    ("name", "value"), [("bins", 9), ("max_features", 2), ("criterion", "absolute_error"), ("cv", [([0], [1])])]
)
def test_unsupported_parameter_is_rejected_by_name(name, value):
    model = CARTRegressor(**{name: value})
    dask_frame = partition_frame(make_training_frame(model), 3)
    with pytest.raises(InputError, match=f"^{name}=.* is not supported"):
        fit_clone(model, dask_frame)


def test_missing_dependency_names_the_extra(monkeypatch):
    model = CARTRegressor()
    dask_frame = partition_frame(make_training_frame(model, n_rows=50), 1)
    monkeypatch.setitem(sys.modules, "triarbor.distributed.fitting", None)  # makes its import fail
    with pytest.raises(InputError, match=r'^A Dask table needs the package .* pip install "\.\[dask\]"'):
        fit_clone(model, dask_frame)
