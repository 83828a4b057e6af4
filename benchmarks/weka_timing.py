"""Timing Weka's trees with WekaTimer.java. The time excludes JVM startup and reading the data."""

import os
import shutil
import subprocess
import tempfile
from functools import cache, lru_cache
from pathlib import Path

import pandas as pd
from benchmark_data import BenchmarkData, get_text_column_names
from measurement import Measurement, PeerUnavailableError

WEKA_JAR = Path("/usr/share/java/weka.jar")
_TIMER_SOURCE = Path(__file__).with_name("WekaTimer.java")


def time_weka(class_name: str, data: BenchmarkData) -> Measurement:
    """Time Weka's tree `class_name` with its default options. Text columns are nominal attributes."""
    if not WEKA_JAR.exists() or shutil.which("javac") is None:
        raise PeerUnavailableError("needs Debian's weka and default-jdk-headless")
    return _run_timer(class_name, *_format_arff_files(data))


@cache
def _compile_timer() -> tempfile.TemporaryDirectory:
    """Return the directory of the class file, which is deleted at exit."""
    class_directory = tempfile.TemporaryDirectory()
    subprocess.run(["javac", "-cp", WEKA_JAR, "-d", class_directory.name, _TIMER_SOURCE], check=True)
    return class_directory


@lru_cache(maxsize=1)  # Weka has one thread, so its result serves every thread count
def _run_timer(class_name: str, train_arff: str, test_arff: str) -> Measurement:
    class_path = os.pathsep.join([str(WEKA_JAR), _compile_timer().name])
    with tempfile.TemporaryDirectory() as directory:
        train_path = Path(directory, "train.arff")
        test_path = Path(directory, "test.arff")
        train_path.write_text(train_arff)
        test_path.write_text(test_arff)
        command = ["java", "-Xmx8g", "-cp", class_path, "WekaTimer", f"weka.classifiers.trees.{class_name}"]
        process = subprocess.run([*command, train_path, test_path], capture_output=True, text=True, check=True)
    seconds, leaf_count, accuracy = process.stdout.split()
    return Measurement(float(seconds), int(leaf_count) or None, float(accuracy))


def _format_arff_files(data: BenchmarkData) -> tuple[str, str]:
    """Return the training set and the test set as ARFF text. Categories are written as their ordinal codes."""
    train_frame = pd.DataFrame(data.X).assign(y=data.y.astype(str))
    test_frame = pd.DataFrame(data.X_test).assign(y=data.y_test.astype(str))
    frame = pd.concat([train_frame, test_frame], ignore_index=True)
    text_column_names = get_text_column_names(frame)
    lines = ["@relation table"]
    for index, name in enumerate(frame.columns):
        if name in text_column_names:
            codes, categories = frame[name].factorize(sort=True)
            frame[name] = pd.Series(codes, dtype="Int64").mask(codes < 0)
            attribute_type = "{" + ",".join(map(str, range(len(categories)))) + "}"
        else:
            frame[name] = frame[name].astype(float)
            attribute_type = "numeric"
        lines.append(f"@attribute x{index} {attribute_type}")
    header = "\n".join([*lines, "@data", ""])
    train_row_count = len(data.y)
    train_rows = frame[:train_row_count].to_csv(header=False, index=False, na_rep="?")
    test_rows = frame[train_row_count:].to_csv(header=False, index=False, na_rep="?")
    return header + train_rows, header + test_rows
