"""Time triarbor and its peers on synthetic data, at equal thread counts, and print the speedups as Markdown.

Usage: python benchmarks/run.py [WORD ...]    Runs only the cases whose group and name contain every WORD.
"""

import sys
import warnings
from typing import Any

import scaling
from benchmark_cases import CASE_GENERATOR_BY_GROUP, BenchmarkCase, Timer
from comparison_format import format_comparison, format_score, format_versions
from markdown_table import print_header, print_row
from measurement import Measurement, PeerUnavailableError
from threadpoolctl import threadpool_limits


def compare_with_peer(peer: str, timer: Timer, data: Any, triarbor_result: Measurement) -> str:
    try:
        return format_comparison(peer, timer(data), triarbor_result)
    except PeerUnavailableError as error:
        return f"{peer} {error}"


def run_case(case: BenchmarkCase) -> None:
    """Time triarbor and then each peer, and print one table row."""
    with threadpool_limits(case.n_threads):
        data = case.load_data()
        result = case.triarbor_timer(data)
        comparisons = [compare_with_peer(peer, timer, data, result) for peer, timer in case.timer_by_peer.items()]
    name = f"{case.name}, {case.n_threads} threads" if case.n_threads > 1 else case.name
    leaf_count = f"{result.leaf_count:,}" if result.leaf_count else ""
    print_row(name, f"{result.seconds:.3g}", leaf_count, format_score(result), "; ".join(comparisons))


def main(name_filters: list[str]) -> None:
    warnings.simplefilter("ignore")
    print(format_versions())
    for group, iter_cases in CASE_GENERATOR_BY_GROUP.items():
        # Not a list: a case may need temporary files that last only while `iter_cases` runs.
        selected_cases = (
            case for case in iter_cases() if all(name_filter in f"{group} {case.name}" for name_filter in name_filters)
        )
        for index, case in enumerate(selected_cases):
            if index == 0:
                print(f"\n### {group}")
                print_header("Work", "Seconds", "Leaves", "Test score", "Times as fast as")
            run_case(case)
    if name_filters in ([], ["Scaling"]):
        print("\n### Scaling")
        scaling.report_row_scaling()
        scaling.report_pickle_sizes()
        scaling.report_leaf_scaling()


if __name__ == "__main__":
    main(sys.argv[1:])
