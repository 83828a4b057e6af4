"""Timing default CART of another triarbor checkout, in a subprocess that runs this file.

The subprocess reads pickled requests from standard input, and writes pickled measurements to standard output.
"""

import os
import pickle
import subprocess
import sys
import warnings
from functools import cache
from pathlib import Path

from benchmark_data import BenchmarkData
from measurement import Measurement, PeerUnavailableError, wait_until_idle
from timing import time_fit
from triarbor_models import ModelSettings, make_default_cart

import triarbor


def time_baseline(source_directory: Path | None, settings: ModelSettings, data: BenchmarkData) -> Measurement:
    """Time default CART of the triarbor package in `source_directory`."""
    if source_directory is None:
        raise PeerUnavailableError("needs --baseline-source")
    process = _start_subprocess(source_directory.resolve())
    wait_until_idle()
    pickle.dump((settings, data), process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)


@cache
def _start_subprocess(source_directory: Path) -> subprocess.Popen:
    """The subprocess exits when this process does, since its standard input then ends."""
    return subprocess.Popen(
        [sys.executable, __file__, source_directory],
        env=os.environ | {"PYTHONPATH": str(source_directory)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


def _serve_requests(source_directory: Path) -> None:
    if Path(triarbor.__file__).parent.parent != source_directory:
        sys.exit(f"--baseline-source {source_directory} does not contain the triarbor package.")
    warnings.simplefilter("ignore")
    while sys.stdin.buffer.peek():
        settings, data = pickle.load(sys.stdin.buffer)
        measurement = time_fit(make_default_cart(settings), data)
        pickle.dump(measurement, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve_requests(Path(sys.argv[1]))
