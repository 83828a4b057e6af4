"""The arguments that several commands share, and the parsers of their values."""

import re
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, _ArgumentGroup
from collections.abc import Callable

from triarbor.learn.metrics import METRICS

_MAX_SKIPPED_LINES = 1_000_000
_LINE_RANGE_PATTERN = r"\s*(?P<first>\d{1,12})(?:-(?P<last>\d{1,12}))?\s*"


def add_training_data_arguments(parser: ArgumentParser) -> None:
    """Add DATA, the flags that define the learning task, and the flags for reading a training file."""
    parser.add_argument("--target", required=True, metavar="COLUMN", help="The column to predict.")
    parser.add_argument(
        "--task", choices=("classification", "regression"), help="Default: inferred from the target column."
    )
    parser.add_argument("--weight", metavar="COLUMN", help="A column of sample weights.")
    _add_data_argument(parser)
    group = parser.add_argument_group("input file options")
    for flag, help_text in (
        ("--categorical", "Columns to read as categories."),
        ("--numeric", "Columns to read as numbers."),
        ("--ignore", "Columns to exclude from training."),
        ("--missing-as-category", "Categorical columns in which a missing value is a category like any other."),
    ):
        group.add_argument(flag, action="append", default=[], metavar="COLUMN,...", help=help_text)
    group.add_argument(
        "--ordinal",
        action="append",
        default=[],
        metavar="COLUMN=CATEGORY,...",
        help="A column of ordered categories, lowest first, such as grade=A,B,C. Repeat the flag for each column.",
    )
    _add_file_format_flags(group)


def add_prediction_data_arguments(parser: ArgumentParser) -> None:
    """Add DATA and the flags for reading a file whose column types the model determines."""
    _add_data_argument(parser)
    group = parser.add_argument_group("input file options", "The defaults are those of the training file.")
    _add_file_format_flags(group)


def _add_data_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        help="Delimited text (optionally compressed, or - for standard input), a workbook, or a Parquet, JSON Lines, "
        "ARFF, SPSS, Stata or SAS file.",
    )


def _add_file_format_flags(group: _ArgumentGroup) -> None:
    group.add_argument(
        "--missing-values",
        action="append",
        metavar="[COLUMN=]TEXT,...",
        help="Strings to read as missing values, in the file or in one column, in addition to blank cells. "
        "Pass '' for blank cells only.",
    )
    group.add_argument(
        "--invalid-as-missing",
        action="store_true",
        help="Read the cells of a numeric, date or time column that do not parse as missing.",
    )
    group.add_argument(
        "--header",
        action=BooleanOptionalAction,
        help="Whether the file has a header. Default: judged by its first rows.",
    )
    group.add_argument("--names", metavar="NAME,...", help="The names of all columns, in place of a header.")
    group.add_argument("--encoding", help="The text encoding, such as gbk for a file from Chinese Excel, if not utf-8.")
    group.add_argument(
        "--separator",
        type=_parse_separator,
        metavar="CHARACTER",
        help="The column delimiter. Comma, semicolon, tab, pipe (|) and spaces are detected automatically.",
    )
    group.add_argument("--sheet", metavar="NAME", help="The sheet of a workbook. Default: the first.")
    group.add_argument(
        "--decimal", choices=(".", ","), metavar="MARK", help="The decimal mark, . or , if the numbers are ambiguous."
    )
    group.add_argument("--date-order", choices=("dmy", "mdy"), help="Day or month first, if the dates are ambiguous.")
    group.add_argument(
        "--skip-lines",
        type=_parse_line_numbers,
        action="extend",
        default=[],
        metavar="N,...",
        help="Lines to skip, such as 2,50-53.",
    )
    group.add_argument("--rename-duplicates", action="store_true", help="Read two columns named a as 'a' and 'a (2)'.")


def add_model_argument(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A model file written by fit --output or triarbor.save.")


def add_sampling_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--sampling",
        choices=("over", "under", "stratified"),
        help="Balance the classes by randomly resampling the training rows only. A forest resamples for each tree.",
    )


def add_cross_validation_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--folds",
        type=make_integer_parser(min_value=2),
        default=5,
        metavar="N",
        help="The number of cross-validation folds. Default: 5.",
    )
    parser.add_argument(
        "--scoring",
        choices=tuple(METRICS),
        help="The metric to select by. Default: accuracy, balanced_accuracy if a class is rare, or r2 for regression.",
    )


def add_grown_tree_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--include-grown-tree",
        action="store_true",
        help="Also save CART's unpruned tree or a forest's out-of-bag predictions, which can reveal individual rows.",
    )


def add_report_form_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--report-form",
        action="store_true",
        help="Embed the entire ensemble in the report, for its prediction form. The leaves can reveal individual rows.",
    )


def add_keep_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN,...",
        help="Input columns to copy to the output, such as an identifier.",
    )


def add_all_categories_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--all-categories", action="store_true", help="Do not shorten lists of over 20 categories.")


def add_tree_view_flags(parser: ArgumentParser) -> None:
    parse_non_negative = make_integer_parser(min_value=0)
    parser.add_argument("--max-depth", type=parse_non_negative, metavar="N", help="Omit the nodes below this depth.")
    parser.add_argument(
        "--tree", type=parse_non_negative, metavar="N", help="The index of one tree of an ensemble, counting from 0."
    )


def add_cluster_flags(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "cluster options", "On a cluster, DATA must be Parquet: a file, a directory or a quoted glob pattern."
    )
    exclusive_group = group.add_mutually_exclusive_group()
    exclusive_group.add_argument(
        "--workers", type=make_integer_parser(min_value=1), metavar="N", help="Start N Dask workers on this machine."
    )
    exclusive_group.add_argument("--scheduler", metavar="ADDRESS", help="Use the Dask scheduler at this address.")
    group.add_argument("--memory-limit", metavar="SIZE", help="The memory limit of each of the --workers, such as 4GB.")


def add_n_jobs_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--n-jobs",
        type=make_integer_parser(min_value=1),
        metavar="N",
        help="The number of threads. Default: one per CPU core.",
    )


def make_integer_parser(min_value: int) -> Callable[[str], int]:
    """Return an argparse `type` that accepts integers of at least `min_value`."""

    def parse_integer(text: str) -> int:
        error = ArgumentTypeError(f"expected an integer of at least {min_value}, not {text!r}")
        try:
            value = int(text)
        except ValueError:
            raise error from None
        if value < min_value:
            raise error
        return value

    return parse_integer


def _parse_line_numbers(text: str) -> list[int]:
    """Expand comma-separated line numbers and inclusive ranges, such as "2,50-53"."""
    error = ArgumentTypeError(f"expected up to {_MAX_SKIPPED_LINES:,} line numbers, such as 2,50-53")
    line_ranges = []
    for item in text.split(","):
        match = re.fullmatch(_LINE_RANGE_PATTERN, item)
        if match is None:
            raise error
        first_line = int(match["first"])
        last_line = int(match["last"] or first_line)
        line_ranges.append(range(first_line, last_line + 1))
    if not 0 < sum(map(len, line_ranges)) <= _MAX_SKIPPED_LINES:
        raise error
    return [line_number for line_range in line_ranges for line_number in line_range]


def _parse_separator(text: str) -> str:
    if text in ("tab", "\\t"):
        return "\t"
    if len(text.encode()) != 1 or text in '"\r\n':
        raise ArgumentTypeError("expected one ASCII character, or the word tab")
    return text
