"""Timing triarbor's commands and their equivalents in sklearn_baseline.py, as whole processes."""

import math
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from measurement import Measurement, measure_min_seconds

_TRIARBOR_COMMAND = [sys.executable, "-m", "triarbor"]
_SCRIPT_COMMAND = [sys.executable, Path(__file__).with_name("sklearn_baseline.py")]
_SCRIPT_REPEAT_LIMIT_SECONDS = 10

CommandName = Literal["fit", "compare", "predict"]


class CsvFile(NamedTuple):
    """The input of a timed command. Models and predictions are written beside it."""

    path: Path
    target_name: str
    task: Literal["classification", "regression"] = "classification"


def time_triarbor_command(command: CommandName, n_threads: int, csv_file: CsvFile) -> Measurement:
    """Time `triarbor COMMAND`. "predict" loads the model that an earlier "fit" saved."""
    model_path = csv_file.path.with_name("triarbor_model")
    training_arguments = [csv_file.path, "--target", csv_file.target_name, "--task", csv_file.task]
    training_arguments += ["--n-jobs", n_threads]
    arguments_by_command = {
        "fit": [*training_arguments, "--pruning", "none", "--output", model_path],
        "compare": training_arguments,
        "predict": [model_path, csv_file.path, "--output", csv_file.path.with_name("output.csv")],
    }
    return _time_process([*_TRIARBOR_COMMAND, command, *arguments_by_command[command]])


def time_script_command(command: CommandName, n_threads: int, csv_file: CsvFile) -> Measurement:
    """Time the pandas and scikit-learn equivalent of `time_triarbor_command`."""
    model_path = csv_file.path.with_name("sklearn_model")
    training_arguments = [csv_file.path, csv_file.target_name, csv_file.task]
    arguments_by_command = {
        "fit": [*training_arguments, model_path],
        "compare": [*training_arguments, n_threads],
        "predict": [csv_file.path, model_path, csv_file.path.with_name("output.csv")],
    }
    return _time_process([*_SCRIPT_COMMAND, command, *arguments_by_command[command]], _SCRIPT_REPEAT_LIMIT_SECONDS)


def _time_process(arguments: list[Any], repeat_limit_seconds: float = math.inf) -> Measurement:
    run_process = partial(subprocess.run, list(map(str, arguments)), capture_output=True, check=True)
    return Measurement(measure_min_seconds(run_process, repeat_limit_seconds))
