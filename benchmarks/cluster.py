"""Training on a local Dask cluster of two workers: against Spark MLlib, and on a table larger than their memory.

Usage: python benchmarks/cluster.py [speed | memory]
"""

import logging
import sys
import tempfile
import threading
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster
from markdown_table import print_header, print_row
from sklearn.datasets import make_classification

from triarbor import CARTClassifier

FEATURE_NAMES = [f"x{index}" for index in range(20)]
GENERATED_ROW_COUNT = 5_000_000
ROWS_PER_FILE = 250_000
MAX_DEPTH = 10
WORKER_COUNT = 2
WORKER_MEMORY_BYTES = 1_200_000_000
MEMORY_SAMPLE_INTERVAL_SECONDS = 0.5
GIGABYTE = 1e9


def write_training_files(directory: Path, n_rows: int) -> pd.DataFrame:
    """Write `n_rows` training rows to Parquet files in `directory`, and return a separate test set.

    After `GENERATED_ROW_COUNT` rows, the rows repeat with added noise.
    """
    feature_count = len(FEATURE_NAMES)
    X, y = make_classification(GENERATED_ROW_COUNT + ROWS_PER_FILE, feature_count, n_informative=10, random_state=0)
    rng = np.random.default_rng(0)
    for start in range(0, n_rows, ROWS_PER_FILE):
        source_start = start % GENERATED_ROW_COUNT
        row_slice = slice(source_start, source_start + ROWS_PER_FILE)
        noise = rng.normal(size=(ROWS_PER_FILE, feature_count)) / 10 if start >= GENERATED_ROW_COUNT else 0
        frame = pd.DataFrame(X[row_slice] + noise, columns=FEATURE_NAMES).assign(y=y[row_slice])
        frame.to_parquet(directory / f"{start:09}.parquet", use_dictionary=False)
    return pd.DataFrame(X[-ROWS_PER_FILE:], columns=FEATURE_NAMES).assign(y=y[-ROWS_PER_FILE:])


def make_tree() -> CARTClassifier:
    return CARTClassifier(max_depth=MAX_DEPTH, pruning="none", max_surrogates=0, n_jobs=2)


def fit_on_dask(directory: Path, memory_limit: int | str = "auto") -> tuple[CARTClassifier, float]:
    """Return a tree fitted on the files in `directory`, and the seconds taken. `memory_limit` is per worker."""
    with (
        LocalCluster(
            n_workers=WORKER_COUNT,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster),
    ):
        warm_up_table = dd.read_parquet(min(directory.iterdir())).repartition(npartitions=WORKER_COUNT)
        make_tree().fit(warm_up_table[FEATURE_NAMES], warm_up_table["y"])  # loads the compiled code

        start_time = time.perf_counter()
        table = dd.read_parquet(directory)
        model = make_tree().fit(table[FEATURE_NAMES], table["y"])
        return model, time.perf_counter() - start_time


def fit_in_memory(X: pd.DataFrame, y: pd.Series) -> tuple[CARTClassifier, float]:
    """Return a tree fitted in this process, and the seconds taken."""
    make_tree().fit(X[:1000], y[:1000])  # loads the compiled code
    start_time = time.perf_counter()
    model = make_tree().fit(X, y)
    return model, time.perf_counter() - start_time


def measure_spark(directory: Path, test_set: pd.DataFrame) -> tuple[float, float]:
    """Return the seconds that Spark MLlib takes to fit on the files in `directory`, and its accuracy on `test_set`."""
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    spark_config = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "8g",
        "spark.ui.enabled": "false",
    }
    with SparkSession.builder.master(f"local[{WORKER_COUNT}]").config(map=spark_config).getOrCreate() as spark:
        assembler = VectorAssembler(inputCols=FEATURE_NAMES, outputCol="features")
        learner = DecisionTreeClassifier(labelCol="y", maxDepth=MAX_DEPTH)
        warm_up_table = spark.read.parquet(str(min(directory.iterdir())))
        learner.fit(assembler.transform(warm_up_table))  # warms up the JVM

        start_time = time.perf_counter()
        model = learner.fit(assembler.transform(spark.read.parquet(str(directory))))
        seconds = time.perf_counter() - start_time

        predictions = model.transform(assembler.transform(spark.createDataFrame(test_set)))
        correct_count = predictions.where("prediction = y").count()
        return seconds, correct_count / len(test_set)


def report_speed(directory: Path) -> None:
    """Print the fit time and test accuracy on Dask, in memory and on Spark. The data is written to `directory`."""
    test_set = write_training_files(directory, GENERATED_ROW_COUNT)
    print_header(f"{GENERATED_ROW_COUNT:,} x {len(FEATURE_NAMES)}, depth {MAX_DEPTH}", "Seconds", "Test accuracy")

    model, seconds = fit_on_dask(directory)
    print_row("triarbor on Dask, from Parquet", f"{seconds:.1f}", f"{model.score(test_set, test_set['y']):.4f}")

    X = pd.read_parquet(directory)
    y = X.pop("y")
    model, seconds = fit_in_memory(X, y)
    print_row("triarbor in memory", f"{seconds:.1f}", f"{model.score(test_set, test_set['y']):.4f}")

    seconds, accuracy = measure_spark(directory, test_set)
    print_row("Spark MLlib, from Parquet", f"{seconds:.1f}", f"{accuracy:.4f}")


def report_memory(directory: Path) -> None:
    """Fit on twice the workers' total memory, and print this process's first and maximum resident size."""
    n_rows = 30_000_000
    test_set = write_training_files(directory, n_rows)
    resident_gigabytes = []
    fit_finished = threading.Event()

    def sample_memory() -> None:
        while not fit_finished.wait(MEMORY_SAMPLE_INTERVAL_SECONDS):
            resident_gigabytes.append(psutil.Process().memory_info().rss / GIGABYTE)

    threading.Thread(target=sample_memory, daemon=True).start()
    model, seconds = fit_on_dask(directory, memory_limit=WORKER_MEMORY_BYTES)
    fit_finished.set()

    file_gigabytes = sum(path.stat().st_size for path in directory.iterdir()) / GIGABYTE
    accuracy = model.score(test_set, test_set["y"])
    print_header(
        "Rows", "Parquet, GB", "Workers' limit, GB", "Seconds", "Test accuracy", "Client and scheduler, GB: first, most"
    )
    print_row(
        f"{n_rows:,}",
        f"{file_gigabytes:.1f}",
        WORKER_COUNT * WORKER_MEMORY_BYTES / GIGABYTE,
        f"{seconds:.0f}",
        f"{accuracy:.4f}",
        f"{resident_gigabytes[0]:.2f}, {max(resident_gigabytes):.2f}",
    )


def main(report_names: list[str]) -> None:
    report_by_name = {"speed": report_speed, "memory": report_memory}
    for name in report_names or report_by_name:
        with tempfile.TemporaryDirectory() as directory:
            report_by_name[name](Path(directory))


if __name__ == "__main__":
    main(sys.argv[1:])
