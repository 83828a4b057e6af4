"""Conversion of a fit to and from a `Document`, the versioned record that model files and pickles hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from triarbor.engine import CRITERIA
from triarbor.errors import InputError
from triarbor.learn.fit_result import FitResult
from triarbor.learn.pruning.cost_complexity import PruningPath
from triarbor.learn.pruning.result import PruningResult
from triarbor.learn.registry import ESTIMATORS
from triarbor.model.base import Model
from triarbor.model.serialization.conversion import Codec, restore_model, restore_tree, store_model, store_tree
from triarbor.model.serialization.file_format import (
    FORMAT,
    VERSION,
    ClassesRecord,
    Document,
    FileDialect,
    Header,
    StoredPruning,
    TreeRecord,
)
from triarbor.model.tree_model import TreeModel
from triarbor.model.validation import require_valid

_BOOSTING_CRITERION = "newton"  # users cannot select it, so it is not in CRITERIA


def make_document(
    estimator_name: str,
    parameters: dict[str, Any],
    result: FitResult,
    dialect: FileDialect | None,
    codec: Codec[TreeRecord, ClassesRecord],
) -> Document[TreeRecord, ClassesRecord]:
    """Return the record of `result`, which the caller has redacted."""
    return Document(
        format=FORMAT,
        version=VERSION,
        estimator_name=estimator_name,
        parameters=parameters,
        pruning_note=result.pruning_note,
        training_metrics={name: values.reshape(-1).tolist() for name, values in result.training_metrics.items()},
        dialect=dialect,
        model=store_model(result.model, codec),
        pruning=_store_pruning(result.pruning, result.model, codec) if result.pruning else None,
    )


def require_supported_version(header: Header, source_name: str) -> None:
    """Raise InputError unless this release can read the record. `source_name` is the subject of the message."""
    if header.format != FORMAT or header.version < 1:
        raise InputError(f"{source_name} is not a triarbor model file.")
    if header.version > VERSION:
        raise InputError(
            f"{source_name} has format version {header.version}, but this release of triarbor supports versions up to "
            f"{VERSION}. Upgrade triarbor."
        )


@contextmanager
def convert_decoding_errors(source_name: str) -> Iterator[None]:
    """Convert any error that a malformed record causes in the block to an InputError that starts with `source_name`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source_name}: {error}") from None
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{source_name}: The model is damaged: {error}.") from None


def restore_fit(document: Document[TreeRecord, ClassesRecord], codec: Codec[TreeRecord, ClassesRecord]) -> FitResult:
    """Return the fit in `document`. Raise InputError unless it is a valid fit of the estimator that it names."""
    estimator_name = document.estimator_name
    require_valid(estimator_name in ESTIMATORS, f"the estimator {estimator_name!r} is unknown")
    model = restore_model(document.model, codec)
    is_known_criterion = model.criterion in CRITERIA or model.criterion == _BOOSTING_CRITERION
    require_valid(is_known_criterion, f"the criterion {model.criterion!r} is unknown")

    entry = ESTIMATORS[estimator_name]
    has_expected_type = isinstance(model, entry.algorithm.model_type)
    has_expected_task = (model.classes is None) == entry.is_regression
    has_expected_pruning = (document.pruning is not None) == entry.spec.load_learner_type().has_pruning_path
    require_valid(
        has_expected_type and has_expected_task and has_expected_pruning,
        f"model and pruning do not match the estimator {estimator_name!r}",
    )
    return FitResult(
        model=model,
        pruning=_restore_pruning(document.pruning, model, codec) if document.pruning else None,
        pruning_note=document.pruning_note,
        training_metrics={name: np.array(values, float) for name, values in document.training_metrics.items()},
    )


def _store_pruning(pruning: PruningResult, model: Model, codec: Codec[TreeRecord, Any]) -> StoredPruning[TreeRecord]:
    assert isinstance(model, TreeModel)
    grown_tree = pruning.path.grown_model.tree
    is_unpruned = grown_tree.node_count == model.tree.node_count
    return StoredPruning(
        grown_tree=None if is_unpruned else store_tree(grown_tree, codec),
        penalty_name=pruning.path.penalty_name,
        selected_penalty=pruning.selected_penalty,
        table_min_penalty=pruning.table_min_penalty,
        cv_table=None if pruning.cv_table is None else pruning.cv_table.tolist(),
        n_folds=pruning.n_folds,
        min_penalties=pruning.min_penalties,
    )


def _restore_pruning(record: StoredPruning[TreeRecord], model: Model, codec: Codec[TreeRecord, Any]) -> PruningResult:
    assert isinstance(model, TreeModel)
    grown_model = model
    if record.grown_tree is not None:
        output_count = model.tree.value.shape[1]
        grown_model = replace(model, tree=restore_tree(record.grown_tree, output_count, codec))
        grown_model.validate_tree()
    return PruningResult(
        path=PruningPath(grown_model, record.penalty_name),
        selected_penalty=record.selected_penalty,
        table_min_penalty=record.table_min_penalty,
        cv_table=np.array(record.cv_table) if record.cv_table else None,
        n_folds=record.n_folds,
        min_penalties=record.min_penalties,
    )
