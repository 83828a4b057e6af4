"""The jobs of the real-table benchmark: how triarbor and each peer are timed on a table."""

import math
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import peer_models
import triarbor_models
from baseline_timing import time_baseline
from benchmark_data import BenchmarkData, get_text_column_names
from command_timing import CommandName, CsvFile, time_script_command, time_triarbor_command
from measurement import Measurement
from timing import time_fit, time_predict
from triarbor_models import ModelSettings
from weka_timing import time_weka

ARRAYS = "arrays"
PANDAS = "pandas"
CSV = "CSV"
WEKA_MAX_ROW_COUNT = 50_000  # J48 takes minutes on more rows
FIT_TABLE_NAMES = ("penguins", "breast_cancer", "adult", "diamonds")
COMPARE_TABLE_NAMES = ("penguins", "breast_cancer", "adult")


class Workload(NamedTuple):
    """The input of one measurement."""

    data: BenchmarkData
    settings: ModelSettings
    repeat_limit_seconds: float = math.inf  # a fit that takes longer is not repeated


Timer = Callable[[Workload], Measurement]
ModelFactory = Callable[[ModelSettings], Any]


class Job(NamedTuple):
    """One result table."""

    title: str
    triarbor_timer: Timer
    timer_by_peer: dict[str, Timer]
    select_data: Callable[[str, BenchmarkData], BenchmarkData | None] = lambda table_name, data: data  # None skips it
    input_kinds: tuple[str, ...] = (ARRAYS, PANDAS)
    reports_fastest_peer: bool = False  # instead of each peer


def _time_fit(make_model: ModelFactory, workload: Workload) -> Measurement:
    return time_fit(make_model(workload.settings), workload.data, workload.repeat_limit_seconds)


def _time_predict(make_model: ModelFactory, workload: Workload) -> Measurement:
    return time_predict(make_model(workload.settings), None, workload.data)


def _time_command(timer: Callable[..., Measurement], command: CommandName, workload: Workload) -> Measurement:
    data = workload.data
    task = "regression" if workload.settings.is_regression else "classification"
    with tempfile.TemporaryDirectory() as directory:
        csv_file = CsvFile(Path(directory, "table.csv"), "y", task)
        data.X.assign(y=data.y).to_csv(csv_file.path, index=False)
        return timer(command, workload.settings.n_threads, csv_file)


def _select_c45_data(table_name: str, data: BenchmarkData) -> BenchmarkData | None:
    return None if data.y.dtype.kind == "f" else data.limit_training_rows(WEKA_MAX_ROW_COUNT)


def _select_id3_data(table_name: str, data: BenchmarkData) -> BenchmarkData | None:
    classification_data = _select_c45_data(table_name, data)
    return None if classification_data is None else classification_data.discretize()


def _select_text_data(table_name: str, data: BenchmarkData) -> BenchmarkData | None:
    return data if get_text_column_names(data.X) else None


def _time_weka_id3(workload: Workload) -> Measurement:
    """Id3 accepts only nominal attributes, so it gets text also where triarbor gets an array of codes."""
    return time_weka("Id3", workload.data.encode_ordinal().transform_features(lambda X: X.astype(int).astype(str)))


def _make_fit_job(title: str, make_model: ModelFactory, factory_by_peer: dict[str, ModelFactory]) -> Job:
    timer_by_peer = {peer: partial(_time_fit, factory) for peer, factory in factory_by_peer.items()}
    return Job(title, partial(_time_fit, make_model), timer_by_peer)


def _make_command_job(command: CommandName, table_names: tuple[str, ...]) -> Job:
    return Job(
        f"`triarbor {command}`",
        partial(_time_command, time_triarbor_command, command),
        {"script": partial(_time_command, time_script_command, command)},
        select_data=lambda table_name, data: data if table_name in table_names else None,
        input_kinds=(CSV,),
    )


def make_jobs(baseline_source: Path | None) -> dict[str, Job]:
    """Return the jobs by their names in `--jobs`."""
    forest_job = _make_fit_job("Forest", triarbor_models.make_forest, peer_models.FOREST_FACTORY_BY_PEER)
    boosting_job = _make_fit_job("Boosting", triarbor_models.make_booster, peer_models.BOOSTER_FACTORY_BY_PEER)
    return {
        "cart": _make_fit_job("Unpruned CART", triarbor_models.make_unpruned_cart, peer_models.TREE_FACTORY_BY_PEER),
        "default": Job(
            "Default CART",
            partial(_time_fit, triarbor_models.make_default_cart),
            {"baseline": lambda workload: time_baseline(baseline_source, workload.settings, workload.data)},
        ),
        "c45": Job(
            "C4.5",
            partial(_time_fit, triarbor_models.make_c45),
            {"Weka": lambda workload: time_weka("J48", workload.data)},
            _select_c45_data,
        ),
        "id3": Job("ID3", partial(_time_fit, triarbor_models.make_id3), {"Weka": _time_weka_id3}, _select_id3_data),
        "forest": forest_job._replace(reports_fastest_peer=True),
        "boosting": boosting_job._replace(reports_fastest_peer=True),
        "predict": Job(
            "Prediction",
            partial(_time_predict, triarbor_models.make_unpruned_cart),
            {peer_models.SKLEARN: partial(_time_predict, peer_models.make_sklearn_tree_pipeline)},
            _select_text_data,
            input_kinds=(PANDAS,),
        ),
        "fit": _make_command_job("fit", FIT_TABLE_NAMES),
        "compare": _make_command_job("compare", COMPARE_TABLE_NAMES),
    }
