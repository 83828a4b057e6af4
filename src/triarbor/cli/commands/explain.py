"""`triarbor explain`: explain a saved model's prediction for one row of a file."""

from argparse import Namespace

from triarbor.cli.output import print_notices
from triarbor.cli.read_options import make_read_options
from triarbor.data.model_input import encode_without_bins
from triarbor.errors import InputError
from triarbor.file_io.prediction_input import read_prediction_input
from triarbor.inspection.explanation import explain_encoded_rows
from triarbor.learn.persistence.model_file import read_model


def run_explain(options: Namespace) -> None:
    """Print the explanation for `--row`, which counts from 1."""
    saved_model = read_model(options.model)
    model = saved_model.fit_result.model
    prediction_input = read_prediction_input(options.data, model, saved_model.dialect, make_read_options(options))
    print_notices(*prediction_input.notices)
    row_count = len(prediction_input.X_encoded)
    if options.row > row_count:
        raise InputError(f"--row must be from 1 to {row_count:,}, the number of rows below the header.")

    print(f"Row {options.row:,} of {row_count:,}, counting from 1:")
    row_indices = [options.row - 1]
    X_encoded = prediction_input.X_encoded[row_indices]
    X_unbinned = encode_without_bins(prediction_input.table, model)[row_indices]
    print(explain_encoded_rows(model, X_encoded, X_unbinned))
