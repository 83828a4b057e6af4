"""One cluster of worker processes on the loopback interface, shared by all the tests in this directory.

Every test module must have the mark `xdist_group("cluster")`, or each xdist worker would start its own cluster.
"""

from contextlib import ExitStack
from pathlib import Path

import dask
import pytest
from distributed import Client
from distributed_support import make_training_frame, start_loopback_cluster

from triarbor import ID3Classifier

TEST_DIRECTORY = Path(__file__).parent


@pytest.fixture(scope="session")
def cluster_exit_stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def client(cluster_exit_stack):
    cluster = cluster_exit_stack.enter_context(start_loopback_cluster(n_workers=2))
    return cluster_exit_stack.enter_context(Client(cluster))


@pytest.fixture(autouse=True)
def running_cluster(request, client, cluster_exit_stack):
    """Make the cluster split small nodes too, and stop it after this directory's last test.

    pytest has no fixture scope for a directory that is not a package, and idle workers would slow down the other tests.
    """
    with dask.config.set({"triarbor.hand-off-rows": 250}):
        yield
    cluster_tests = [item for item in request.session.items if item.path.parent == TEST_DIRECTORY]
    if request.node is cluster_tests[-1]:
        cluster_exit_stack.close()


@pytest.fixture
def parquet_directory(tmp_path):
    """A directory with one small Parquet file, whose target column is "y"."""
    make_training_frame(ID3Classifier(), n_rows=50).to_parquet(tmp_path / "a.parquet")
    return tmp_path
