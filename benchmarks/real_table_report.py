"""Printing the results of the real-table benchmark as Markdown."""

from collections import defaultdict
from statistics import geometric_mean
from typing import NamedTuple

from comparison_format import format_score, has_different_score
from markdown_table import print_header, print_row
from measurement import Measurement
from real_table_jobs import Job

FASTEST_PEER = "fastest peer"
MIN_PARALLEL_SECONDS = 0.05  # a shorter fit is not expected to gain from a second thread


class Result(NamedTuple):
    """The measurements of one job on one table, for one input kind and thread count."""

    job: Job
    table_name: str
    input_kind: str
    n_threads: int
    triarbor_result: Measurement
    result_by_peer: dict[str, Measurement]
    skip_reason_by_peer: dict[str, str]

    def get_reported_peers(self) -> list[str]:
        if self.job.reports_fastest_peer and self.result_by_peer:
            return [min(self.result_by_peer, key=lambda peer: self.result_by_peer[peer].seconds)]
        return list(self.result_by_peer)

    def compute_speedup(self, peer: str) -> float:
        return self.result_by_peer[peer].seconds / self.triarbor_result.seconds


def print_job_header(job: Job, configurations: list[tuple[str, int]]) -> None:
    """Start the table of `job`, with a column for each pair of input kind and thread count in `configurations`."""
    print(f"\n### {job.title}")
    column_names = [f"{input_kind}, n_jobs={n_threads}" for input_kind, n_threads in configurations]
    print_header("Table", "Rows", *column_names, "Test scores", "Skipped")


def print_table_row(row_count: int, results: list[Result]) -> None:
    """Print the `results` of one job on one table, in the order of the columns."""
    result_by_input_kind: dict[str, Result] = {}
    skip_reason_by_peer: dict[str, str] = {}
    for result in results:
        result_by_input_kind.setdefault(result.input_kind, result)
        skip_reason_by_peer |= result.skip_reason_by_peer
    scores = [_format_scores(result) for result in result_by_input_kind.values()]
    print_row(
        results[0].table_name,
        f"{row_count:,}",
        *map(_format_speedups, results),
        "; ".join(filter(None, scores)),
        "; ".join(f"{peer} {reason}" for peer, reason in skip_reason_by_peer.items()),
    )


def _format_speedups(result: Result) -> str:
    speedups = [f"**{result.compute_speedup(peer):.2f}** {peer}" for peer in result.get_reported_peers()]
    return ", ".join([f"{result.triarbor_result.seconds:.3g} s", *speedups])


def _format_scores(result: Result) -> str:
    """Return triarbor's test score and each reported peer's, which is marked with (!) if it differs."""
    if result.triarbor_result.test_score is None:
        return ""
    parts = [f"{result.input_kind} {format_score(result.triarbor_result)}"]
    for peer in result.get_reported_peers():
        peer_result = result.result_by_peer[peer]
        marker = " (!)" if has_different_score(peer_result, result.triarbor_result) else ""
        parts.append(f"{peer} {format_score(peer_result)}{marker}")
    return ", ".join(parts)


def _format_worst(ratio_by_table: dict[str, float]) -> str:
    table_name = min(ratio_by_table, key=ratio_by_table.__getitem__)
    return f"{ratio_by_table[table_name]:.2f} {table_name}"


def print_speedup_summary(results: list[Result]) -> None:
    """Print the geometric mean and the minimum of the speedups, by job, input kind, thread count and peer."""
    speedups_by_group: dict[tuple, dict[str, float]] = defaultdict(dict)
    for result in results:
        for peer in result.get_reported_peers():
            peer_label = FASTEST_PEER if result.job.reports_fastest_peer else peer
            group = (result.job.title, result.input_kind, result.n_threads, peer_label)
            speedups_by_group[group][result.table_name] = result.compute_speedup(peer)
    print("\n### Summary")
    print_header("Job", "Input", "Threads", "Against", "Tables", "Geometric mean", "Worst table")
    for group, speedup_by_table in speedups_by_group.items():
        mean_speedup = geometric_mean(speedup_by_table.values())
        print_row(*group, len(speedup_by_table), f"**{mean_speedup:.2f}**", _format_worst(speedup_by_table))


def print_thread_summary(results: list[Result]) -> None:
    """Print triarbor's speedup with two threads over one, by job and input kind."""
    seconds_by_group: dict[tuple, dict[int, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for result in results:
        group = (result.job.title, result.input_kind)
        seconds_by_group[group][result.n_threads][result.table_name] = result.triarbor_result.seconds
    groups = [group for group, seconds in seconds_by_group.items() if seconds[1] and seconds[2]]
    if not groups:
        return
    print("\n### Two threads against one")
    print_header("Job", "Input", f"Tables over {MIN_PARALLEL_SECONDS} s", "Their geometric mean", "Worst of all tables")
    for group in groups:
        serial_seconds = seconds_by_group[group][1]
        parallel_seconds = seconds_by_group[group][2]
        speedup_by_table = {name: seconds / parallel_seconds[name] for name, seconds in serial_seconds.items()}
        speedups = [value for name, value in speedup_by_table.items() if serial_seconds[name] > MIN_PARALLEL_SECONDS]
        mean_speedup = f"**{geometric_mean(speedups):.2f}**" if speedups else ""
        print_row(*group, len(speedups), mean_speedup, _format_worst(speedup_by_table))
