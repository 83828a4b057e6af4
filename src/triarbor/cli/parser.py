"""The table of commands, and the arguments of each.

So that `--help` starts quickly, nothing that this module imports may import Numba, Polars or scikit-learn.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pkgutil import resolve_name
from typing import NamedTuple

from triarbor import __version__
from triarbor.cli.arguments import (
    add_all_categories_flag,
    add_cluster_flags,
    add_cross_validation_flags,
    add_grown_tree_flag,
    add_keep_flag,
    add_model_argument,
    add_n_jobs_flag,
    add_prediction_data_arguments,
    add_report_form_flag,
    add_sampling_flag,
    add_training_data_arguments,
    add_tree_view_flags,
    make_integer_parser,
)
from triarbor.cli.export_formats import EXPORT_FORMATS
from triarbor.cli.parameter_flags import add_parameter_flags
from triarbor.learn.parameters.declaration import parse_by_class
from triarbor.learn.registry import ALGORITHMS
from triarbor.model.tree_model import TreeModel


class Command(NamedTuple):
    """A subcommand of `triarbor`."""

    description: str
    usage: str  # the main arguments, as the usage line shows them
    add_arguments: Callable[[ArgumentParser], None]
    handler_path: str  # "module:function", relative to `triarbor.cli.commands`

    def load_handler(self) -> Callable[[Namespace], None]:
        """Import the function that runs the command."""
        return resolve_name(f"triarbor.cli.commands.{self.handler_path}")


def build_parser() -> ArgumentParser:
    """Return the parser for all `COMMANDS`. It stores the name of the selected one in `command`."""
    parser = ArgumentParser(prog="triarbor", description="ID3, C4.5 and CART decision trees, forests and boosting.")
    parser.add_argument("--version", action="version", version=f"triarbor {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=command.description,
            description=command.description,
            usage=" ".join(filter(None, ("triarbor", name, command.usage, "[options]"))),
            allow_abbrev=False,
        )
        command.add_arguments(subparser)
    return parser


def _add_fit_arguments(parser: ArgumentParser) -> None:
    add_training_data_arguments(parser)
    add_sampling_flag(parser)
    parser.add_argument("--output", metavar="MODEL", help="Save the model to this file.")
    add_grown_tree_flag(parser)
    parser.add_argument("--report", metavar="FILE.html", help="Write an HTML report that works offline.")
    add_report_form_flag(parser)
    parser.add_argument("--no-score", action="store_true", help="Skip the evaluation, which takes several more fits.")
    add_all_categories_flag(parser)
    add_cluster_flags(parser)
    add_parameter_flags(parser)


def _add_predict_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add_prediction_data_arguments(parser)
    parser.add_argument("--output", metavar="FILE", help="A .csv, .tsv or .parquet file. Default: standard output.")
    add_keep_flag(parser)
    parser.add_argument(
        "--raw", action="store_true", help="Do not escape text that looks like a formula with an apostrophe."
    )
    parser.add_argument("--bom", action="store_true", help="Write a byte-order mark, so that Excel detects UTF-8.")
    add_cluster_flags(parser)
    add_n_jobs_flag(parser)


def _add_show_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument("--rules", action="store_true", help="Print a rule for each leaf.")
    parser.add_argument("--merge", action="store_true", help="With --rules: merge sibling leaves of the same class.")
    add_all_categories_flag(parser)
    add_tree_view_flags(parser)


def _add_export_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "--format", choices=tuple(EXPORT_FORMATS), help="Default: inferred from the file extension of --output."
    )
    parser.add_argument("--output", metavar="FILE", help="Default: standard output.")
    parser.add_argument(
        "--dialect", choices=("duckdb", "sqlite", "postgresql", "mysql"), help="The SQL dialect. Default: duckdb."
    )
    parser.add_argument("--table", metavar="NAME", help="The table that the SQL query reads. Default: data.")
    add_report_form_flag(parser)
    add_keep_flag(parser)
    add_tree_view_flags(parser)


def _add_explain_arguments(parser: ArgumentParser) -> None:
    add_model_argument(parser)
    add_prediction_data_arguments(parser)
    parser.add_argument(
        "--row",
        type=make_integer_parser(min_value=1),
        required=True,
        metavar="N",
        help="The row to explain. 1 is the first row below the header.",
    )


def _add_steps_arguments(parser: ArgumentParser) -> None:
    add_training_data_arguments(parser)
    parser.add_argument(
        "--nodes",
        type=make_integer_parser(min_value=1),
        default=50,
        metavar="N",
        help="The maximum number of nodes to show. Default: 50.",
    )
    tree_algorithm_names = tuple(name for name, algorithm in ALGORITHMS.items() if algorithm.model_type is TreeModel)
    add_parameter_flags(parser, tree_algorithm_names)


def _add_compare_arguments(parser: ArgumentParser) -> None:
    add_training_data_arguments(parser)
    add_sampling_flag(parser)
    add_cross_validation_flags(parser)
    parser.add_argument(
        "--repeats",
        type=make_integer_parser(min_value=1),
        metavar="N",
        help="The number of times to repeat the cross-validation. Default: 3, or 1 for 5,000 rows or more.",
    )
    parser.add_argument(
        "--class-weight", type=parse_by_class, metavar="CLASS=NUMBER,...", help="Class weights, or the word balanced."
    )
    parser.add_argument(
        "--random-state",
        type=make_integer_parser(min_value=0),
        default=0,
        metavar="N",
        help="The random seed. Default: 0.",
    )
    add_n_jobs_flag(parser)


def _add_tune_arguments(parser: ArgumentParser) -> None:
    add_training_data_arguments(parser)
    add_sampling_flag(parser)
    add_cross_validation_flags(parser)
    parser.add_argument(
        "--grid",
        action="append",
        metavar="NAME=VALUE,...",
        help="A parameter and the values to try, such as max_depth=3,5,None. Repeat the flag for more parameters.",
    )
    parser.add_argument("--output", metavar="MODEL", help="Save the best model to this file.")
    add_grown_tree_flag(parser)
    add_parameter_flags(parser)


COMMANDS = {
    "fit": Command(
        description="Train a model on a file, print it, and evaluate it on held-out rows.",
        usage="DATA --target COLUMN",
        add_arguments=_add_fit_arguments,
        handler_path="fit:run_fit",
    ),
    "predict": Command(
        description="Write a saved model's prediction for each row of a file, as CSV.",
        usage="MODEL DATA",
        add_arguments=_add_predict_arguments,
        handler_path="predict:run_predict",
    ),
    "show": Command(
        description="Print a saved model, as a tree or as rules.",
        usage="MODEL",
        add_arguments=_add_show_arguments,
        handler_path="show:run_show",
    ),
    "export": Command(
        description="Export a saved model as an image, an HTML report, SQL, Python or ONNX.",
        usage="MODEL --format FORMAT",
        add_arguments=_add_export_arguments,
        handler_path="export:run_export",
    ),
    "explain": Command(
        description="Explain a saved model's prediction for one row.",
        usage="MODEL DATA --row N",
        add_arguments=_add_explain_arguments,
        handler_path="explain:run_explain",
    ),
    "steps": Command(
        description="Show the calculation at each node: each feature's split scores, and the split selected.",
        usage="DATA --target COLUMN",
        add_arguments=_add_steps_arguments,
        handler_path="steps:run_steps",
    ),
    "compare": Command(
        description="Cross-validate the algorithms on the same folds, and recommend one.",
        usage="DATA --target COLUMN",
        add_arguments=_add_compare_arguments,
        handler_path="compare:run_compare",
    ),
    "tune": Command(
        description="Find the best parameters by grid search with cross-validation, and fit with them.",
        usage="DATA --target COLUMN",
        add_arguments=_add_tune_arguments,
        handler_path="tune:run_tune",
    ),
    "precompile": Command(
        description="Compile all code into the cache, so that no later job waits for the compiler.",
        usage="",
        add_arguments=lambda _parser: None,
        handler_path="precompile:run_precompile",
    ),
}
