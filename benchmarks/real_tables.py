"""Time triarbor and its peers on real tables, from arrays and from pandas, and print the speedups as Markdown."""

import argparse
import math
import sys
import warnings
from pathlib import Path

from benchmark_data import BenchmarkData
from comparison_format import format_versions
from measurement import Measurement, PeerUnavailableError
from real_data import HELD_OUT_TABLES, TUNING_TABLES
from real_table_jobs import ARRAYS, CSV, PANDAS, Job, Timer, Workload, make_jobs
from real_table_report import Result, print_job_header, print_speedup_summary, print_table_row, print_thread_summary
from threadpoolctl import threadpool_limits
from triarbor_models import make_settings

# These limit the duration of a complete run. The ratios are to the fastest peer's time.
SLOW_PEER_SECONDS = 0.5  # a faster fit is always repeated, and never omitted
MAX_RATIO_TO_REPEAT = 1.2
MAX_RATIO_TO_KEEP = 2.0
ALL_TABLES = TUNING_TABLES | HELD_OUT_TABLES
LEGEND = (
    "Each cell has triarbor's seconds and, in bold, a peer's seconds over triarbor's. Under 1, the peer is faster.\n"
    "The first score of each input is triarbor's accuracy or R². (!) marks a peer's score that differs."
)


def parse_arguments() -> argparse.Namespace:
    jobs = make_jobs(baseline_source=None)
    peers = sorted({peer for job in jobs.values() for peer in job.timer_by_peer})
    input_kinds = [ARRAYS, PANDAS, CSV]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data-directory", type=Path, action="append", default=[], help="A directory to search for files. Repeatable."
    )
    parser.add_argument("--baseline-source", type=Path, help="The src directory of another checkout of triarbor.")
    parser.add_argument("--jobs", nargs="+", choices=list(jobs), default=list(jobs))
    table_group = parser.add_mutually_exclusive_group()
    table_group.add_argument("--tables", nargs="+", choices=list(ALL_TABLES), default=list(ALL_TABLES))
    table_group.add_argument("--held-out", action="store_true", help="Run only the tables not used for tuning.")
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers, help="With no value, time only triarbor.")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], help="Commands use only the maximum.")
    parser.add_argument("--inputs", nargs="+", choices=input_kinds, default=input_kinds)
    return parser.parse_args()


def load_tables(table_names: list[str], data_directories: list[Path]) -> dict[str, BenchmarkData]:
    """Return the tables whose files exist, by name."""
    data_by_table = {}
    for name in table_names:
        try:
            data_by_table[name] = ALL_TABLES[name].load_data(data_directories)
        except FileNotFoundError as error:
            print(f"Skipping the table {name}: {error}.", file=sys.stderr)
    return data_by_table


def compute_slow_peer_seconds(result_by_peer: dict[str, Measurement], max_ratio: float) -> float:
    """Return the time above which a peer is over `max_ratio` times as slow as the fastest in `result_by_peer`."""
    min_seconds = min((result.seconds for result in result_by_peer.values()), default=math.inf)
    return max(SLOW_PEER_SECONDS, max_ratio * min_seconds)


def time_peers(timer_by_peer: dict[str, Timer], workload: Workload) -> tuple[dict[str, Measurement], dict[str, str]]:
    """Return the measurements of the peers that can run on `workload`, and the reasons why the others cannot."""
    result_by_peer: dict[str, Measurement] = {}
    skip_reason_by_peer = {}
    for peer, timer in timer_by_peer.items():
        repeat_limit_seconds = compute_slow_peer_seconds(result_by_peer, MAX_RATIO_TO_REPEAT)
        try:
            result_by_peer[peer] = timer(workload._replace(repeat_limit_seconds=repeat_limit_seconds))
        except PeerUnavailableError as error:
            skip_reason_by_peer[peer] = str(error)
    return result_by_peer, skip_reason_by_peer


def time_table(
    job: Job, table_name: str, frame_data: BenchmarkData, configurations: list[tuple[str, int]]
) -> list[Result]:
    """Time `job` on one table for each pair of input kind and thread count in `configurations`.

    If `job` reports only the fastest peer, a slow peer is omitted from the later configurations.
    """
    timer_by_peer = dict(job.timer_by_peer)
    results = []
    for input_kind, n_threads in configurations:
        data = frame_data.encode_ordinal() if input_kind == ARRAYS else frame_data
        workload = Workload(data, make_settings(data.X, data.y, n_threads))
        with threadpool_limits(n_threads):
            triarbor_result = job.triarbor_timer(workload)
            result_by_peer, skip_reason_by_peer = time_peers(timer_by_peer, workload)
        results.append(
            Result(job, table_name, input_kind, n_threads, triarbor_result, result_by_peer, skip_reason_by_peer)
        )
        slow_peer_seconds = compute_slow_peer_seconds(result_by_peer, MAX_RATIO_TO_KEEP)
        for peer, peer_result in result_by_peer.items():
            if job.reports_fastest_peer and peer_result.seconds > slow_peer_seconds:
                del timer_by_peer[peer]
    return results


def run_job(job: Job, data_by_table: dict[str, BenchmarkData], arguments: argparse.Namespace) -> list[Result]:
    """Time `job` with the peers, input kinds and thread counts selected in `arguments`, and print its table."""
    timer_by_peer = {peer: timer for peer, timer in job.timer_by_peer.items() if peer in arguments.peers}
    job = job._replace(timer_by_peer=timer_by_peer)
    input_kinds = [input_kind for input_kind in job.input_kinds if input_kind in arguments.inputs]
    if not input_kinds:
        return []
    thread_counts = [max(arguments.threads)] if CSV in input_kinds else arguments.threads
    configurations = [(input_kind, n_threads) for input_kind in input_kinds for n_threads in thread_counts]
    results: list[Result] = []
    for table_name, table_data in data_by_table.items():
        data = job.select_data(table_name, table_data)
        if data is None:
            continue
        if not results:
            print_job_header(job, configurations)
        table_results = time_table(job, table_name, data, configurations)
        print_table_row(len(data.y), table_results)
        results += table_results
    return results


def main() -> None:
    arguments = parse_arguments()
    warnings.simplefilter("ignore")
    table_names = list(HELD_OUT_TABLES) if arguments.held_out else arguments.tables
    data_by_table = load_tables(table_names, arguments.data_directory)
    if not data_by_table:
        sys.exit("None of the selected tables is available.")
    print(f"{format_versions()}\n\n{LEGEND}")
    jobs = make_jobs(arguments.baseline_source)
    results = []
    for job_name in arguments.jobs:
        results += run_job(jobs[job_name], data_by_table, arguments)
    print_speedup_summary(results)
    print_thread_summary(results)
    print("\nTables: " + ", ".join(f"{name} ({ALL_TABLES[name].credit})" for name in data_by_table) + ".")


if __name__ == "__main__":
    main()
