"""A fit survives the loss of a worker, and an unusable cluster is reported."""

import os
import signal
import sys

import pytest
from distributed_support import assert_distributed_fit_matches_local, make_training_frame, start_loopback_cluster
from support import run_cli

import triarbor
from triarbor import CARTClassifier, InputError
from triarbor.distributed import cluster as cluster_module
from triarbor.distributed.cluster import Cluster
from triarbor.distributed.growth import DistributedGrower

pytestmark = pytest.mark.xdist_group("cluster")


def test_fit_survives_killed_worker(client, monkeypatch):
    split_node = DistributedGrower._split_node
    killed_pids = []

    def kill_worker_once(self, node, batch):
        if batch.depth == 2 and not killed_pids:
            (worker_addresses,) = client.who_has(node.shards[:1]).values()
            address = worker_addresses[0]
            pid = client.run(os.getpid, workers=[address])[address]
            os.kill(pid, signal.SIGKILL)
            killed_pids.append(pid)
        return split_node(self, node, batch)

    monkeypatch.setattr(DistributedGrower, "_split_node", kill_worker_once)
    model = CARTClassifier(pruning="none")
    assert_distributed_fit_matches_local(model, make_training_frame(model), n_partitions=8)
    assert killed_pids
    client.wait_for_workers(2)


def test_scheduler_without_workers_is_reported(parquet_directory, monkeypatch):
    monkeypatch.setattr(cluster_module, "_WORKER_TIMEOUT_SECONDS", 0.2)
    with start_loopback_cluster(n_workers=0) as empty_cluster:
        address = empty_cluster.scheduler_address
        status, _, stderr = run_cli("fit", parquet_directory, "--target", "y", "--scheduler", address)
    assert status == 2
    assert "has had no workers for 0.2 seconds" in stderr


def test_scheduler_without_triarbor_is_reported(monkeypatch):
    monkeypatch.setitem(sys.modules, "triarbor", None)  # a local cluster's scheduler runs in this process
    with pytest.raises(InputError, match="The Dask scheduler cannot import triarbor"):
        Cluster()


def test_version_mismatch_is_reported(monkeypatch):
    monkeypatch.setattr(cluster_module, "__version__", "0.0.0")
    with pytest.raises(InputError, match=f"has triarbor {triarbor.__version__}. Install triarbor 0.0.0"):
        Cluster()


def test_worker_without_triarbor_is_reported(client, parquet_directory):
    worker_address = next(iter(client.nthreads()))
    hide_triarbor = "import sys, triarbor; sys.hidden_module = triarbor; sys.modules['triarbor'] = None"
    restore_triarbor = "import sys; sys.modules['triarbor'] = sys.hidden_module"
    client.run(exec, hide_triarbor, {}, workers=[worker_address])
    try:
        status, _, stderr = run_cli("fit", parquet_directory, "--target", "y", "--scheduler", client.scheduler.address)
    finally:
        client.run(exec, restore_triarbor, {}, workers=[worker_address])
    assert status == 2
    assert f"worker at {worker_address} cannot import triarbor" in stderr
