"""`triarbor predict`: write a saved model's prediction for each row of a file."""

import codecs
from argparse import Namespace

from triarbor.cli.output import print_notices, require_writable, write_output
from triarbor.cli.read_options import make_read_options, parse_kept_names
from triarbor.errors import InputError
from triarbor.file_io.prediction_input import read_prediction_input
from triarbor.file_io.prediction_writer import build_prediction_table, serialize_csv, serialize_parquet
from triarbor.learn.inference import make_predictor
from triarbor.learn.persistence.model_file import read_model
from triarbor.utils.parallel import Executor

# These imply a format that is not written. Any extension other than these, .tsv and .parquet gets CSV.
_UNSUPPORTED_EXTENSIONS = (
    ".xlsx",
    ".xlsm",
    ".xls",
    ".ods",
    ".json",
    ".jsonl",
    ".ndjson",
    ".arff",
    ".gz",
    ".bz2",
    ".xz",
    ".zst",
    ".zip",
)


def run_predict(options: Namespace) -> None:
    """Predict in this process or on a cluster."""
    if options.workers or options.scheduler:
        from triarbor.cli.cluster import run_predict_on_cluster  # Dask is optional

        run_predict_on_cluster(options)
    else:
        _run_predict_locally(options)


def _run_predict_locally(options: Namespace) -> None:
    require_writable("--output", options.output, other_paths=[options.model, options.data])
    lowercase_path = (options.output or "").lower()
    if lowercase_path.endswith(_UNSUPPORTED_EXTENSIONS):
        raise InputError(
            f"--output: the file extension of {options.output} is not supported. Use .csv, .tsv or .parquet."
        )

    saved_model = read_model(options.model)
    model = saved_model.fit_result.model
    prediction_input = read_prediction_input(
        options.data, model, saved_model.dialect, make_read_options(options), parse_kept_names(options)
    )
    print_notices(*prediction_input.notices)
    with Executor(options.n_jobs) as executor:
        outputs = make_predictor(model).predict_outputs(prediction_input.X_encoded, executor)
    table = build_prediction_table(prediction_input.kept_columns, model, outputs)

    if lowercase_path.endswith(".parquet"):
        content = serialize_parquet(table)
    else:
        separator = "\t" if lowercase_path.endswith(".tsv") else ","
        content, has_escaped_formulas = serialize_csv(table, separator, escape_formulas=not options.raw)
        if has_escaped_formulas:
            print_notices(
                "Added an apostrophe before text that a spreadsheet would run as a formula. Pass --raw to disable this."
            )
        if options.bom:
            content = codecs.BOM_UTF8 + content
    write_output(content, options.output)
