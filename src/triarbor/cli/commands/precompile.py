"""`triarbor precompile`: fill the compile cache, so that no later job waits for the compiler."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from triarbor.data.dataset import read_dataset
from triarbor.engine import compile_subroutines, find_writable_cache
from triarbor.errors import InputError
from triarbor.inspection.shap import compute_contributions
from triarbor.learn.fitting import fit_model
from triarbor.learn.inference import make_predictor
from triarbor.learn.registry import ESTIMATORS, EstimatorEntry
from triarbor.model.rule_set import RuleSet
from triarbor.utils.arrays import Array
from triarbor.utils.compile_notice import COMPILE_NOTICE
from triarbor.utils.parallel import Executor

_ROW_COUNT = 120
_CLASS_COUNTS = (3, 20)  # a forest stores the weights of many classes in another form


def run_precompile(_options: Namespace) -> None:
    """Compile the subroutines by name, and the kernels, whose signatures follow from their callers, by using them."""
    directory = find_writable_cache()
    if directory is None:
        raise InputError("No cache directory is writable. Set NUMBA_CACHE_DIR to one that is.")
    print(f"Compiling into {directory}. This can take a minute.", flush=True)
    COMPILE_NOTICE.is_enabled = False
    with Executor() as executor:
        compile_subroutines(executor)
        for entry in ESTIMATORS.values():
            with executor.track_stage(f"compiling for {entry.name}"):
                for X, y in _iter_examples(entry.is_regression):
                    _compile_estimator(entry, X, y, executor)
    print("Done. Jobs of this installation on this kind of processor now start without compiling.")


def _iter_examples(is_regression: bool) -> Iterator[tuple[Array, Array]]:
    """Yield small tables of each float dtype, with missing values."""
    rng = np.random.default_rng(0)
    X = rng.random((_ROW_COUNT, 3))
    for class_count in _CLASS_COUNTS:
        y = (X[:, 0] * class_count).astype(int)
        for dtype in (np.float32, np.float64):
            yield np.where(rng.random(X.shape) < 0.1, np.nan, X).astype(dtype), y + 0.5 if is_regression else y


def _compile_estimator(entry: EstimatorEntry, X: Array, y: Array, executor: Executor) -> None:
    """Fit, predict and explain."""
    model = fit_model(entry.spec.params_type(), read_dataset(X, y, None, entry.is_regression), executor).model
    make_predictor(model).predict(X, executor)
    if not isinstance(model, RuleSet):
        compute_contributions(model, X[:1], executor)
