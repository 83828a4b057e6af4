"""The fit of an estimator as it is pickled: the record of a model file, made of builtins and NumPy arrays.

It refers to no class or module of this package, so moving or renaming one does not invalidate a pickle.
"""

from typing import Any

import msgspec
import numpy as np

from triarbor.learn.fit_result import FitResult
from triarbor.learn.persistence.document import (
    convert_decoding_errors,
    make_document,
    require_supported_version,
    restore_fit,
)
from triarbor.learn.persistence.redaction import redact_fit
from triarbor.model.serialization.array_codec import ArrayClasses, ArrayCodec, ArrayTree
from triarbor.model.serialization.file_format import Document, FileDialect, Header
from triarbor.model.validation import require_valid

_SOURCE_NAME = "The pickled estimator"


def make_pickle_record(estimator_name: str, result: FitResult, dialect: FileDialect | None) -> dict[str, Any]:
    """Return the record of `result`, redacted as in a default model file.

    Its "parameters" are empty. The estimator pickles them as attributes, since they may be arbitrary objects, and
    need not be valid after `set_params`.
    """
    document = make_document(estimator_name, {}, redact_fit(result), dialect, ArrayCodec())
    return msgspec.to_builtins(document, builtin_types=(np.ndarray,), enc_hook=_convert_scalar)


def restore_pickle_record(record: dict[str, Any], estimator_name: str) -> tuple[FitResult, FileDialect | None]:
    """Invert `make_pickle_record`. Raise InputError unless `record` is a valid fit of `estimator_name`."""
    with convert_decoding_errors(_SOURCE_NAME):
        header = msgspec.convert(record, Header)
    require_supported_version(header, _SOURCE_NAME)
    with convert_decoding_errors(_SOURCE_NAME):
        document = msgspec.convert(record, Document[ArrayTree, ArrayClasses])
        require_valid(document.estimator_name == estimator_name, f"the estimator must be {estimator_name!r}")
        return restore_fit(document, ArrayCodec()), document.dialect


def _convert_scalar(value: Any) -> Any:
    """Return a NumPy scalar or an instance of a str subclass as a builtin. A parameter can put one in the model."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str):
        return str.__str__(value)
    raise NotImplementedError(f"A model cannot contain a value of type {type(value).__name__}.")
