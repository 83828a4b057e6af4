"""`triarbor export`: write a saved model as an image, a report or code."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from triarbor.cli.export_formats import EXPORT_FORMATS
from triarbor.cli.output import require_writable, write_output
from triarbor.cli.read_options import parse_list_flag
from triarbor.cli.tree_selection import select_tree
from triarbor.errors import InputError
from triarbor.learn.persistence.model_file import read_model


def run_export(options: Namespace) -> None:
    """Export the model, or the tree that `--tree` selects, to `--output` or standard output."""
    format_name = options.format or _infer_format_name(options.output)
    export_format = EXPORT_FORMATS[format_name]
    require_writable("--output", options.output, other_paths=[options.model])
    if export_format.is_binary and options.output is None and sys.stdout.isatty():
        raise InputError(f"{format_name.upper()} is a binary format. Specify a file with --output.")
    exporter_arguments = _collect_exporter_arguments(options, format_name)

    saved_model = read_model(options.model)
    # The report needs the whole `SavedModel`, which includes the results of training.
    model = saved_model if options.tree is None else select_tree(saved_model.fit_result.model, options.tree)
    export_model = export_format.load_exporter()
    content = export_model(model, **exporter_arguments)
    write_output(content.encode() if isinstance(content, str) else content, options.output)


def _infer_format_name(output_path: str | None) -> str:
    """Return the name of the format that the file extension of `output_path` selects."""
    extension = Path(output_path or "").suffix.lower().removeprefix(".")
    for format_name, export_format in EXPORT_FORMATS.items():
        if extension in (format_name, export_format.extension):
            return format_name
    raise InputError(
        f"Specify --format, or an --output whose file extension identifies it: one of {', '.join(EXPORT_FORMATS)}."
    )


def _collect_exporter_arguments(options: Namespace, format_name: str) -> dict[str, Any]:
    """Return the exporter's keyword arguments for the flags that were passed. Reject a flag of another format."""
    arguments = {}
    for flag, keyword, value in (
        ("--dialect", "dialect", options.dialect),
        ("--keep", "keep", parse_list_flag(options.keep) or None),
        ("--max-depth", "max_depth", options.max_depth),
        ("--table", "table", options.table),
        ("--report-form", "include_model", options.report_form or None),
    ):
        if value is None:
            continue
        if keyword not in EXPORT_FORMATS[format_name].keywords:
            raise InputError(f"{flag} does not apply to {format_name}.")
        arguments[keyword] = value
    return arguments
