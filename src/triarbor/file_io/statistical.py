"""Reader for the files of SPSS, Stata and SAS. Labelled values become categories."""

import io
from dataclasses import replace
from importlib import import_module
from typing import Any

import polars as pl

from triarbor.errors import InputError, Message, Option
from triarbor.file_io.raw_table import RawTable, ReadOptions, build_typed_table, normalize_name, require_table_size
from triarbor.model.schema import format_label

_READER_BY_EXTENSION = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
STATISTICAL_EXTENSIONS = tuple(_READER_BY_EXTENSION)


def read_statistical_file(content: bytes, path: str, extension: str, options: ReadOptions) -> RawTable:
    """Read a file of one of `STATISTICAL_EXTENSIONS`. The values that it declares as missing are missing."""
    frame, metadata = _load_frame(content, path, extension, options)
    labels_by_name = {}
    ordered_names = set()
    labelled_columns = []
    notices = []
    for name, label_by_value in metadata.variable_value_labels.items():
        if name not in frame.schema or name in options.numeric:
            continue
        values = frame[name].drop_nulls().unique().to_list()
        measure = metadata.variable_measure.get(name)
        if measure not in ("nominal", "ordinal") and not all(value in label_by_value for value in values):
            labelled_values = ", ".join(
                f"{format_label(value)} ({label_by_value[value]})"
                for value in sorted(values)
                if value in label_by_value
            )
            if labelled_values:
                description = f"Read {name!r} as numbers, since only these values have labels: {labelled_values}. Use "
                notices.append(Message(description, Option("missing_values"), " for any that means missing."))
            continue
        # Stata also labels its missing values, by letters.
        declared_values = [
            value for value in label_by_value if isinstance(value, str) == (frame[name].dtype == pl.String)
        ]
        all_labels = {
            value: label_by_value.get(value, "").strip() or format_label(value)
            for value in sorted({*values, *declared_values})
        }
        labelled_columns.append(
            frame[name].replace_strict(values, [all_labels[value] for value in values], return_dtype=pl.String)
        )
        labels_by_name[normalize_name(name)] = list(dict.fromkeys(all_labels.values()))
        if measure == "ordinal":
            ordered_names.add(normalize_name(name))
    return replace(
        build_typed_table(frame.with_columns(labelled_columns), options),
        notices=notices,
        categorical_names=frozenset(labels_by_name),
        labels_by_name=labels_by_name,
        ordered_names=frozenset(ordered_names),
    )


def _load_frame(content: bytes, path: str, extension: str, options: ReadOptions) -> tuple[pl.DataFrame, Any]:
    """Return the table and its metadata, after checking the shape that the file declares against the size limits."""
    read = getattr(import_module("pyreadstat"), _READER_BY_EXTENSION[extension])  # slow to import
    encoding = None if options.encoding in (None, "utf-8") else options.encoding  # these files declare their own
    try:
        _, metadata = read(io.BytesIO(content), metadataonly=True, encoding=encoding, output_format="dict")
        require_table_size(metadata.number_rows or 0, metadata.number_columns, len(content))
        frame, metadata = read(io.BytesIO(content), encoding=encoding, output_format="polars")
    except InputError:
        raise
    except Exception as error:  # pyreadstat propagates whatever its parsers raise
        raise InputError(
            f"{path} is not a valid {extension} file, or needs another ", Option("encoding"), f": {error}"
        ) from None
    float32_names = [name for name, type_name in metadata.readstat_variable_types.items() if type_name == "float"]
    float32_columns = [frame[name].cast(pl.Float32) for name in float32_names if frame[name].dtype == pl.Float64]
    return frame.with_columns(float32_columns).with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None)), metadata
