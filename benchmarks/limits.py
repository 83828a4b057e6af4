"""Time and peak memory on extreme inputs at two sizes, each in its own process with a memory limit and a timeout.

Usage: python benchmarks/limits.py [WORD ...]    Runs only the cases whose name contains every WORD. Needs Linux.
"""

import gzip
import multiprocessing
import sys
import tempfile
import time
import warnings
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markdown_table import print_header, print_row
from sklearn.datasets import make_classification

import triarbor

MAX_RESIDENT_BYTES = 2 << 30
TIMEOUT_SECONDS = 120
POLL_INTERVAL_SECONDS = 0.05
MEGABYTE = 1_000_000
CSV_LINE = b"1,2\n"
LINES_PER_MEGABYTE = MEGABYTE // len(CSV_LINE)

Operation = Callable[[], Any]


class LimitCase(NamedTuple):
    """One row of the result table, which is measured at `base_size` and at ten times that."""

    name: str  # ends with the unit of the size
    base_size: int
    prepare: Callable[[int, Path], Operation]  # takes the size and a temporary directory, and is not timed


def prepare_forest(class_count: int, directory: Path) -> Operation:
    X = np.random.default_rng(0).normal(size=(10_000, 10))
    model = triarbor.RandomForestClassifier()
    return lambda: model.fit(X, np.arange(len(X)) % class_count).predict(X[:1])


def prepare_many_classes(class_count: int, directory: Path) -> Operation:
    X = np.random.default_rng(0).normal(size=(4 * class_count, 5))
    return partial(triarbor.CARTClassifier().fit, X, np.arange(len(X)) // 4)


def prepare_wide_file(row_count: int, value_prefix: str, column_count: int, directory: Path) -> Operation:
    rng = np.random.default_rng(0)
    with (directory / "wide.csv").open("w") as file:
        print(*(f"c{index}" for index in range(column_count)), sep=",", file=file)
        for _ in range(row_count):
            print(*(f"{value_prefix}{value}" for value in rng.integers(0, 100, column_count)), sep=",", file=file)
    return partial(triarbor.read_table, directory / "wide.csv")


def prepare_long_line(megabytes: int, directory: Path) -> Operation:
    with (directory / "line.csv").open("wb") as file:
        file.writelines(b"x" * MEGABYTE for _ in range(megabytes))
    return partial(triarbor.read_table, directory / "line.csv")


def prepare_zip(megabytes: int, directory: Path) -> Operation:
    with (
        zipfile.ZipFile(directory / "rows.zip", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("rows.csv", "w", force_zip64=True) as member,
    ):
        member.writelines(CSV_LINE * LINES_PER_MEGABYTE for _ in range(megabytes))
    return partial(triarbor.read_table, directory / "rows.zip")


def prepare_gzip(megabytes: int, directory: Path) -> Operation:
    (directory / "rows.csv.gz").write_bytes(gzip.compress(CSV_LINE * LINES_PER_MEGABYTE) * megabytes)
    return partial(triarbor.read_table, directory / "rows.csv.gz")


def prepare_wide_id3(column_count: int, directory: Path) -> Operation:
    X = np.random.default_rng(0).normal(size=(100, column_count))
    return partial(triarbor.ID3Classifier().fit, X, X[:, 0] > 0)


def prepare_weighted_c45(row_count: int, directory: Path) -> Operation:
    X, y = make_classification(row_count, 20, n_informative=10, random_state=0)
    is_missing = np.random.default_rng(0).random(X.shape) < 0.6
    X[is_missing] = np.nan
    return partial(triarbor.C45Classifier().fit, X, y, sample_weight=np.full(row_count, 100))


def prepare_weighted_rules(row_count: int, directory: Path) -> Operation:
    X, y = make_classification(row_count, 8, n_informative=5, flip_y=0.3, random_state=0)
    sample_weight = np.random.default_rng(0).lognormal(mean=9, sigma=0.7, size=row_count)
    return partial(triarbor.C45RulesClassifier().fit, X, y, sample_weight=sample_weight)


def prepare_deep_text(depth: int, directory: Path) -> Operation:
    X = np.arange(depth + 1)[:, None]
    y = X[:, 0] % 2  # with alternating classes, each split separates one row
    model = triarbor.CARTClassifier(pruning="none").fit(X, y)
    return partial(triarbor.export_text, model)


def prepare_model_save(row_count: int, directory: Path) -> Operation:
    rng = np.random.default_rng(0)
    X = rng.random((row_count, 4))
    y = (X > 0.5) @ [1, 2, 4, 8] + rng.normal(0, 0.3, row_count)
    model = triarbor.CARTRegressor().fit(X, y)

    def save_model() -> str:
        triarbor.save(model, directory / "model.json")
        return f"{model.get_n_leaves()} leaves in {(directory / 'model.json').stat().st_size // 1000} kB"

    return save_model


CASES = [
    LimitCase("Default forest on 10,000 rows, fit and predict one row; classes", 20, prepare_forest),
    LimitCase("Default CART, 4 rows per class; classes", 500, prepare_many_classes),
    LimitCase("Save a default regression tree; rows", 20_000, prepare_model_save),
    LimitCase("CSV of 2 rows; columns", 1_000_002, partial(prepare_wide_file, 2, "")),
    LimitCase("CSV of one line; MB", 200, prepare_long_line),
    LimitCase("Zip of one repeated line; MB", 400, prepare_zip),
    LimitCase("Gzip of one repeated line; MB", 800, prepare_gzip),
    LimitCase("CSV of 50 rows of integers; columns", 1_000, partial(prepare_wide_file, 50, "")),
    LimitCase("CSV of 50 rows of text; columns", 1_000, partial(prepare_wide_file, 50, "k")),
    LimitCase("ID3 on 100 rows; columns", 10_000, prepare_wide_id3),
    LimitCase("C4.5, 60% missing, every weight 100; rows", 2_000, prepare_weighted_c45),
    LimitCase("C4.5 rules, noisy classes, weights near 10,000; rows", 10_000, prepare_weighted_rules),
    LimitCase("export_text; depth", 999, prepare_deep_text),
]


def read_memory_bytes(process_id: int | str, field_name: str) -> int:
    """Return a memory field of /proc/PID/status in bytes, or 0 if it is absent, as it is once the process exits."""
    lines = Path(f"/proc/{process_id}/status").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field_name}:"))


def run_case(case: LimitCase, size: int, directory: Path, result_queue: Any) -> None:
    """Run `case` in this process, and put its time, peak memory and outcome on `result_queue` as a table cell."""
    warnings.simplefilter("ignore")
    operation = case.prepare(size, directory)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak resident size, VmHWM
    start_time = time.perf_counter()
    try:
        result = operation()
        outcome = f"; {result}" if case.prepare is prepare_model_save else ""
    except triarbor.InputError:
        outcome = "; refused"
    seconds = time.perf_counter() - start_time
    peak_megabytes = read_memory_bytes("self", "VmHWM") // MEGABYTE
    result_queue.put(f"{seconds:.2f} s, {peak_megabytes:,} MB{outcome}")


def measure_in_subprocess(case: LimitCase, size: int) -> str:
    """Return the result of `run_case` in a new process, which is killed at `MAX_RESIDENT_BYTES` or the timeout."""
    context = multiprocessing.get_context("spawn")
    result_queue = context.SimpleQueue()
    with tempfile.TemporaryDirectory() as directory:
        process = context.Process(target=run_case, args=(case, size, Path(directory), result_queue))
        process.start()
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while process.is_alive():
            if time.monotonic() > deadline or read_memory_bytes(process.pid, "VmRSS") > MAX_RESIDENT_BYTES:
                process.kill()
            process.join(POLL_INTERVAL_SECONDS)
    return "**over the cap, or failed**" if result_queue.empty() else result_queue.get()


def main(name_filters: list[str]) -> None:
    print_header("Work; size in", "Size", "At that size", "At ten times")
    for case in CASES:
        if all(name_filter in case.name for name_filter in name_filters):
            measure_in_subprocess(case, case.base_size)  # fills the compile cache
            cells = [measure_in_subprocess(case, size) for size in (case.base_size, 10 * case.base_size)]
            print_row(case.name, f"{case.base_size:,}", *cells)


if __name__ == "__main__":
    main(sys.argv[1:])
