"""Writing a fit and its parameters as a JSON model file, and reading and validating one."""

import codecs
import sys
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from triarbor.errors import InputError
from triarbor.learn.class_weights import to_class_mapping
from triarbor.learn.fit_result import FitResult
from triarbor.learn.parameters.declaration import check_parameters, get_parameter_values
from triarbor.learn.parameters.trees import CommonParams
from triarbor.learn.persistence.document import (
    convert_decoding_errors,
    make_document,
    require_supported_version,
    restore_fit,
)
from triarbor.learn.persistence.redaction import get_fold_count, redact_fit
from triarbor.learn.pruning.result import PruningResult
from triarbor.learn.registry import ESTIMATORS, find_entry
from triarbor.model.base import Model
from triarbor.model.limits import MAX_FILE_BYTES
from triarbor.model.serialization.file_format import Document, FileDialect, Header, StoredClasses, StoredTree
from triarbor.model.serialization.json_codec import JSONCodec
from triarbor.model.serialization.json_values import from_json_value, to_json_value
from triarbor.utils.atomic_write import StrPath, write_atomically


class SavedModel(NamedTuple):
    """The content of a model file."""

    params: CommonParams
    fit_result: FitResult
    dialect: FileDialect | None = None  # the format of the training file, if the command line read one

    @property
    def estimator_name(self) -> str:
        """The name of the public estimator class, such as "CARTClassifier"."""
        entry = find_entry(self.params)
        assert entry
        return entry.name

    @property
    def title(self) -> str:
        """The display name of the algorithm, such as "C4.5"."""
        return ESTIMATORS[self.estimator_name].algorithm.title

    @property
    def model_(self) -> Model:
        """The fitted model. It is named as on an estimator, so that the export functions accept either."""
        return self.fit_result.model

    @property
    def parameter_values(self) -> dict[str, Any]:
        """The value of each parameter, by name."""
        return get_parameter_values(self.params)


def write_model(saved: SavedModel, path: StrPath, include_grown_tree: bool = False) -> None:
    """Write `saved` to `path` atomically. See `redact_fit` for `include_grown_tree`."""
    result = redact_fit(saved.fit_result, include_grown_tree)
    if result.pruning:
        result = replace(result, pruning=_replace_non_finite_values(result.pruning))
    parameters = {name: _store_parameter(name, value, result) for name, value in saved.parameter_values.items()}
    document = make_document(saved.estimator_name, parameters, result, saved.dialect, JSONCodec())
    try:
        content = msgspec.json.encode(document, enc_hook=to_json_value) + b"\n"  # the hook takes NumPy scalars
    except UnicodeError as error:
        raise InputError(f"The model contains a string that is not valid Unicode: {error}.") from None
    _require_size_within_limit(len(content), "The model file would take")
    write_atomically(path, content)


def read_model(path: StrPath) -> SavedModel:
    """Return the content of the model file at `path`. Raise InputError if it is unreadable or invalid."""
    content = _read_content(path)
    try:
        header = msgspec.json.decode(content, type=Header)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a triarbor model file, or is damaged or cut short: {error}.") from None
    require_supported_version(header, str(path))
    with convert_decoding_errors(str(path)):
        document = msgspec.json.decode(content, type=Document[StoredTree, StoredClasses])
        result = restore_fit(document, JSONCodec())
        params_type = ESTIMATORS[document.estimator_name].spec.params_type
        params = params_type(**{name: from_json_value(value) for name, value in document.parameters.items()})
        check_parameters(params)
    return SavedModel(params, result, document.dialect)


def _read_content(path: StrPath) -> bytes:
    """Return the bytes of the file, without a byte-order mark."""
    file_path = Path(path)
    try:
        _require_size_within_limit(file_path.stat().st_size, f"{path} takes")
        max_byte_count = None if file_path.is_file() else MAX_FILE_BYTES  # a pipe or a device reports no size
        with file_path.open("rb") as file:
            return file.read(max_byte_count).removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _require_size_within_limit(byte_count: int, message_prefix: str) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise InputError(f"{message_prefix} {byte_count:,} bytes; the limit for a model file is {MAX_FILE_BYTES:,}.")


def _store_parameter(name: str, value: Any, result: FitResult) -> Any:
    """Return the JSON value of the parameter `name`.

    A random generator or a splitter could be restored only by running code. Prediction needs neither, so they are
    replaced by None and by the number of folds.
    """
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    if name == "cv" and not isinstance(value, str | Integral):
        value = get_fold_count(result)
    elif name in ("priors", "loss") and result.model.classes is not None:
        value = to_class_mapping(value, result.model.classes)
    return to_json_value(value)


def _replace_non_finite_values(pruning: PruningResult) -> PruningResult:
    """Return `pruning` with the largest float in place of inf, and 0 in place of NaN, since JSON has neither."""
    selected_penalty = pruning.selected_penalty
    return replace(
        pruning,
        selected_penalty=None if selected_penalty is None else min(selected_penalty, sys.float_info.max),
        table_min_penalty=min(pruning.table_min_penalty, sys.float_info.max),
        cv_table=None if pruning.cv_table is None else np.nan_to_num(pruning.cv_table),
    )
